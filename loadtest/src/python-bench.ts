import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Sandbox } from "@kilnbox/sdk";
import { type BenchCluster, type BenchOptions, untilPoolsAreFull } from "./bench-cluster.ts";
import { PlainApi } from "./plain-api.ts";
import CLIENT from "./python_client.py?raw";
import { against, baseline, type Row } from "./report.ts";
import { compare, repeat, timeMs } from "./statistics.ts";

const [ROLLOUTS, AT_ONCE, TARGET] = [1000, 50, 1.3];

/** The host's python3, with the SDK that is installed in it. */
function startPython({ url, apiKey }: BenchCluster): { measure(line: string): Promise<number> } & Disposable {
  const env = { ...process.env, KILNBOX_URL: url, KILNBOX_API_KEY: apiKey };
  const child = spawn("python3", ["-c", CLIENT], { env, stdio: ["pipe", "pipe", "inherit"] }).on("error", () => {});
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  child.stdin.on("error", () => {});
  return {
    async measure(line) {
      child.stdin.write(`${line}\n`);
      const { done, value } = await lines.next();
      if (done) throw new Error("The Python client ended. It needs python3, with the SDK: pip install ./sdks/python");
      return Number(value);
    },
    [Symbol.dispose]: () => void child.kill(),
  };
}

/** The two clients take turns on one cluster. */
export async function benchPython({ startCluster, samples, signal, say }: BenchOptions): Promise<Row[]> {
  await using cluster = await startCluster({ shared: 4 });
  using python = startPython(cluster);
  const { url, apiKey } = cluster;
  const fromFullPool = (measure: () => Promise<number>) => async (): Promise<number> => {
    await untilPoolsAreFull(cluster, signal);
    return measure();
  };
  async function inTypeScript(): Promise<number> {
    const startedMs = performance.now();
    await using box = await Sandbox.create({ url, apiKey, isolation: "shared" });
    const { exitCode } = await box.commands.run(["/bin/true"]);
    if (box.info.start !== "pool" || exitCode !== 0) throw new Error("A measured call gave the wrong answer.");
    return performance.now() - startedMs;
  }
  say("Creating sandboxes through each SDK...");
  const [theirs, ours] = await compare(
    samples,
    signal,
    fromFullPool(inTypeScript),
    fromFullPool(() => python.measure("")),
  );

  say(`Running ${ROLLOUTS} rollouts through each client...`);
  const api = new PlainApi(cluster);
  async function rollout(number: number): Promise<void> {
    const id = await api.create({ isolation: "shared" });
    await api.run(id, ["echo", String(number)], String(number));
    await api.delete(id);
  }
  const plainMs = await timeMs(async () => (await repeat(ROLLOUTS, AT_ONCE, signal, rollout)).length === ROLLOUTS);
  const pythonMs = await python.measure(`${ROLLOUTS} ${AT_ONCE}`);

  const one = baseline("pooled create and command, TypeScript SDK", theirs);
  const many = baseline(`${ROLLOUTS} rollouts, ${AT_ONCE} at once, plain HTTP`, plainMs);
  return [
    one,
    against(one, TARGET, "pooled create and command, Python SDK", ours),
    many,
    against(many, TARGET, `${ROLLOUTS} rollouts, ${AT_ONCE} at once, Python SDK`, pythonMs),
  ];
}
