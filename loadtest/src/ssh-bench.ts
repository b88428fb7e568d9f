import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { writeFile } from "node:fs/promises";
import { request } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { Sandbox } from "@kilnbox/sdk";
import { scratch } from "./baselines.ts";
import type { BenchOptions } from "./bench-cluster.ts";
import { type Row, reaching } from "./report.ts";
import { compare, timeMs } from "./statistics.ts";

const ROUNDS = 5;
const FILE_MIB = 256;

function transfer(url: string, apiKey: string, from: string | undefined, to: string): Promise<boolean> {
  return new Promise((done, fail) => {
    const options = { method: from ? "PUT" : "GET", headers: { authorization: `Bearer ${apiKey}` } };
    const asking = request(url, options, (answer) =>
      pipeline(answer, createWriteStream(to)).then(() => done(Number(answer.statusCode) < 300), fail),
    );
    pipeline(from ? createReadStream(from) : [], asking).catch(fail);
  });
}

/** Both move the same file between this host's disk and a sandbox. `scp`'s time includes its sign-in. */
export async function benchSsh({ startCluster, assets, signal, say }: BenchOptions): Promise<Row[]> {
  await using cluster = await startCluster({});
  const { url, apiKey } = cluster;
  await using box = await Sandbox.create({ url, apiKey, isolation: "shared" });
  await using work = await scratch(assets);
  say("Moving a file by scp...");
  const [sent, received, known] = [join(work.dir, "sent"), join(work.dir, "received"), join(work.dir, "known")];
  const { host, port, user, hostKey } = await box.ssh();
  await writeFile(known, `[${host}]:${port} ${hostKey}\n`);
  await writeFile(sent, Array(FILE_MIB).fill(randomBytes(2 ** 20)));
  const [remote, route] = [`${user}@${host}:file`, `${url}/v1/sandboxes/${box.id}/files?path=file`];
  const scp = async (...ends: string[]): Promise<boolean> =>
    Boolean(await promisify(execFile)("scp", ["-F/dev/null", `-oUserKnownHostsFile=${known}`, `-P${port}`, ...ends]));
  const rate = (move: () => Promise<boolean>) => async (): Promise<number> => (1000 * FILE_MIB) / (await timeMs(move));

  const rows: Row[] = [];
  for (const [name, from, ends] of [
    ["upload", sent, [sent, remote]],
    ["download", undefined, [remote, received]],
  ] as const) {
    const byApi = rate(() => transfer(route, apiKey, from, received));
    const [theirs, ours] = await compare(
      ROUNDS,
      signal,
      byApi,
      rate(() => scp(...ends)),
    );
    const base: Row = { name: `${name} by the files API`, value: theirs, unit: "MiB/s" };
    rows.push(base, reaching(base, 1 / 2, `${name} by scp`, ours));
  }
  return rows;
}
