import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { Sandbox } from "@kilnbox/sdk";
import { mountedImage, scratch, started } from "./baselines.ts";
import type { BenchCluster, BenchOptions } from "./bench-cluster.ts";
import { type Row, reaching } from "./report.ts";
import { compare, timeMs } from "./statistics.ts";

const [CPU_ROUNDS, FILE_ROUNDS] = [15, 5];
const FILE_MIB = 256;
const PORT = 3000;
/** It times itself, so that neither side's start is counted. */
const LOOP = [
  "/usr/bin/perl",
  "-e",
  "use Time::HiRes 'time'; $t = time; $x += $_ * $_ % 7 for 1 .. 1e7; print 1e7 / (time - $t)",
];
const BARE_SERVER = `const fs = require("fs"), path = process.argv[1];
  require("http").createServer((asked, answer) => asked.method === "GET" ? fs.createReadStream(path).pipe(answer)
    : asked.pipe(fs.createWriteStream(path)).on("close", () => answer.end())).listen(${PORT}, "127.0.0.1", () => console.log("up"))`;

async function cpuBound(box: Sandbox, { assets, signal }: BenchOptions): Promise<Row[]> {
  await using image = await mountedImage(assets);
  const [bare, ours] = await compare(
    CPU_ROUNDS,
    signal,
    async () => Number((await promisify(execFile)("chroot", [image.dir, ...LOOP])).stdout),
    async () => Number((await box.commands.run(LOOP)).stdout),
  );
  const base: Row = { name: "loops a second, on the host", value: bare, unit: "count" };
  return [base, reaching(base, 0.97, "the same, on shared", ours)];
}

async function files(box: Sandbox, { url, apiKey }: BenchCluster, { assets, signal }: BenchOptions): Promise<Row[]> {
  await using work = await scratch(assets);
  using _server = await started(process.execPath, ["-e", BARE_SERVER, join(work.dir, "file")]);
  const block = randomBytes(2 ** 20);
  const move = async (method: string, target: string): Promise<boolean> => {
    const asking = request(target, { method, headers: { authorization: `Bearer ${apiKey}` } });
    const [[answer]] = await Promise.all([
      once(asking, "response"),
      pipeline(Array(method === "PUT" ? FILE_MIB : 0).fill(block), asking),
    ]);
    let bytes = 0;
    await once(
      answer.on("data", ({ length }: Buffer) => (bytes += length)),
      "end",
    );
    return answer.statusCode < 300 && bytes === (method === "PUT" ? 0 : FILE_MIB * block.length);
  };
  const rows: Row[] = [];
  for (const [name, method] of [
    ["upload", "PUT"],
    ["download", "GET"],
  ] as const) {
    const rate = (target: string) => async (): Promise<number> =>
      (1000 * FILE_MIB) / (await timeMs(() => move(method, target)));
    const [bare, ours] = await compare(
      FILE_ROUNDS,
      signal,
      rate(`http://127.0.0.1:${PORT}`),
      rate(`${url}/v1/sandboxes/${box.id}/files?path=file`),
    );
    const base: Row = { name: `${name}, bare Node server`, value: bare, unit: "MiB/s" };
    rows.push(base, reaching(base, 1 / 1.5, `${name} on shared`, ours));
  }
  return rows;
}

export async function benchThroughput(options: BenchOptions): Promise<Row[]> {
  await using cluster = await options.startCluster({});
  await using box = await Sandbox.create({ url: cluster.url, apiKey: cluster.apiKey, isolation: "shared" });
  options.say("Computing, and moving a file...");
  return [...(await cpuBound(box, options)), ...(await files(box, cluster, options))];
}
