import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { promisify } from "node:util";
import { Sandbox } from "@kilnbox/sdk";
import { started } from "./baselines.ts";
import type { BenchOptions } from "./bench-cluster.ts";
import { type Row, reaching } from "./report.ts";
import { compare, timeMs } from "./statistics.ts";

const ROUNDS = 5;
const CONNECTIONS = 16;
const LOAD_MS = 2000;
const [APP_PORT, PROXY_PORT, SINK_PORT] = [3000, 3001, 9];
/** Set aside for documentation, and in a namespace of the benchmark's own. */
const [NEAR, FAR] = ["203.0.113.1", "203.0.113.2"];
const SENT_MIB = 4096;

const APP = `require("http").createServer((_, answer) => answer.end("hello")).listen(${APP_PORT}, "127.0.0.1", () => console.log("up"))`;
const BARE_PROXY = `const http = require("http"), agent = new http.Agent({ keepAlive: true });
  http.createServer((asked, answer) => asked.pipe(http.request({ host: "127.0.0.1", port: ${APP_PORT}, agent, path: asked.url, method: asked.method, headers: asked.headers },
    (reply) => reply.pipe(answer.writeHead(reply.statusCode, reply.headers))))).listen(${PROXY_PORT}, "127.0.0.1", () => console.log("up"))`;
const SINK = `$| = 1; $s = IO::Socket::INET->new(LocalPort => ${SINK_PORT}, Listen => 9); print "up"; while ($c = $s->accept) { 1 while sysread($c, $b, 1 << 20); close $c }`;
const SEND = `dd if=/dev/zero bs=1M count=${SENT_MIB} status=none >/dev/tcp/${FAR}/${SINK_PORT}`;

/** Each connection asks again as soon as it has its answer. It is kept this plain so that it takes little of the CPU. */
async function requestsPerSecond(port: number, headers: string): Promise<number> {
  const [request, startedMs] = [`GET / HTTP/1.1\r\n${headers}\r\n\r\n`, performance.now()];
  let answered = 0;
  const ask = async (): Promise<void> => {
    const socket = connect({ host: "127.0.0.1", port, noDelay: true }).setEncoding("latin1");
    let text = "";
    socket.write(request);
    for await (const chunk of socket) {
      text += chunk;
      if (!text.startsWith("HTTP/1.1 200")) break;
      if (!text.endsWith("hello")) continue;
      [text, answered] = ["", answered + 1];
      if (performance.now() - startedMs > LOAD_MS) return;
      socket.write(request);
    }
    throw new Error(`A measured request gave the wrong answer: ${text}`);
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, ask));
  return (1000 * answered) / (performance.now() - startedMs);
}

async function previews(box: Sandbox, signal: AbortSignal): Promise<Row[]> {
  using _app = await started(process.execPath, ["-e", APP]);
  using _proxy = await started(process.execPath, ["-e", BARE_PROXY]);
  await box.commands.start(["node", "-e", APP]);
  await box.ports.waitFor(APP_PORT);
  const { url, token } = await box.previewUrl(APP_PORT);
  const { host, port } = new URL(url);
  const headers = `Host: ${host}\r\nX-Kilnbox-Token: ${token}`;
  const [bare, ours] = await compare(
    ROUNDS,
    signal,
    () => requestsPerSecond(PROXY_PORT, headers),
    () => requestsPerSecond(Number(port), headers),
  );
  const base: Row = { name: "bare Node proxy", value: bare, unit: "requests/s" };
  return [base, reaching(base, 1 / 1.5, "preview on shared", ours)];
}

async function egress(box: Sandbox, signal: AbortSignal): Promise<Row[]> {
  const bash = (script: string): Promise<unknown> => promisify(execFile)("bash", ["-ec", script], { signal });
  using sink = await started("unshare", ["--net", "perl", "-MIO::Socket::INET", "-e", SINK]);
  await bash(`ip link add far type veth peer name near netns ${sink.pid}; ip address add ${NEAR}/24 dev far; ip link set far up
    nsenter --target ${sink.pid} --net bash -ec 'ip address add ${FAR}/24 dev near; ip link set near up'`);
  const rate = async (send: () => Promise<boolean>): Promise<number> => (1000 * SENT_MIB) / (await timeMs(send));
  const [bare, ours] = await compare(
    ROUNDS,
    signal,
    () => rate(() => bash(SEND).then(() => true)),
    () => rate(async () => (await box.commands.run(SEND, { signal })).exitCode === 0),
  );
  const base: Row = { name: "plain veth pair", value: bare, unit: "MiB/s" };
  return [base, reaching(base, 0.8, "open egress on shared", ours)];
}

export async function benchNetwork({ startCluster, say, signal }: BenchOptions): Promise<Row[]> {
  if (/^\S+\t00000000\t/m.test(readFileSync("/proc/self/net/route", "utf8")))
    throw new Error("The benchmark must run in a network namespace of its own.");
  await using cluster = await startCluster({});
  await using box = await Sandbox.create({ url: cluster.url, apiKey: cluster.apiKey, isolation: "shared", cpu: 2 });
  say("Loading a preview, and sending data out...");
  return [...(await previews(box, signal)), ...(await egress(box, signal))];
}
