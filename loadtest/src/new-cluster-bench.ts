import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Isolation } from "@kilnbox/sdk";
import { runcRunMs } from "./baselines.ts";
import { type BenchOptions, untilPoolsAreFull } from "./bench-cluster.ts";
import { cgroupOf, pidsIn } from "./chaos/observer.ts";
import { cpuMsOf, proportionalMib } from "./host-use.ts";
import { PlainApi } from "./plain-api.ts";
import { against, baseline, memory, type Row } from "./report.ts";
import { plainly, type Timed, timeStart } from "./start-bench.ts";
import { median, repeat } from "./statistics.ts";

/** The pools that `kilnbox up` keeps unless it is told otherwise. */
const DEFAULT_POOLS = { shared: 2, dedicated: 2, hardened: 1 };
const [STARTS, EVERY_MS] = [20, 1000];
const [SETTLE_MS, IDLE_MS] = [30_000, 30_000];

/** Each sandbox is deleted before the next is made, and nothing is thrown away. */
async function firstStarts({ startCluster, signal }: BenchOptions, isolation: Isolation): Promise<Timed[]> {
  await using cluster = await startCluster(DEFAULT_POOLS);
  const api = new PlainApi(cluster);
  await untilPoolsAreFull(cluster, signal);
  return await repeat(STARTS, 1, signal, async () => {
    const turn = sleep(EVERY_MS);
    const timed = await timeStart(plainly(api, isolation, undefined));
    await api.delete(timed.id);
    await turn;
    return timed;
  });
}

/** The supervisor, its services, and all that the node has started. */
function processesOf(dataDir: string): number[] {
  const read = (name: string): string => readFileSync(join(dataDir, "run", name), "utf8");
  const services = readdirSync(join(dataDir, "run")).flatMap((name) =>
    name.endsWith(".pid") ? Number(read(name)) : [],
  );
  const guests = pidsIn(cgroupOf({ dir: join(dataDir, "nodes/1") }) ?? "");
  return [...new Set([JSON.parse(read("supervisor.json")).pid, ...services, ...guests])];
}

export async function benchIdle({ startCluster, say, signal }: BenchOptions): Promise<Row[]> {
  say("Watching an idle cluster...");
  await using cluster = await startCluster(DEFAULT_POOLS);
  await untilPoolsAreFull(cluster, signal);
  await sleep(SETTLE_MS, undefined, { signal });
  const pids = processesOf(cluster.dir);
  const before = pids.map((pid) => cpuMsOf(pid));
  await sleep(IDLE_MS, undefined, { signal });
  const value = (100 * pids.reduce((sum, pid, n) => sum + cpuMsOf(pid) - (before[n] ?? 0), 0)) / IDLE_MS;
  return [
    { name: "an idle cluster's CPU", value, unit: "% of a core", target: 2, met: value < 2 },
    memory(
      "its memory",
      pids.reduce((sum, pid) => sum + proportionalMib(pid), 0),
    ),
  ];
}

/** What someone meets who has just run `kilnbox up`. */
export async function benchNewCluster(options: BenchOptions): Promise<Row[]> {
  const { assets, samples, say } = options;
  say("Timing runc, and the first starts of two new clusters...");
  const runc = baseline("runc run /bin/true", median(await runcRunMs(assets, samples)));
  const [microvm, shared] = [await firstStarts(options, "dedicated"), await firstStarts(options, "shared")];
  return [
    runc,
    against(runc, 1 / 6, "microVM create, new cluster", median(microvm.map(({ createMs }) => createMs))),
    against(runc, 1 / 3, "shared create + command, new cluster", median(shared.map(({ readyMs }) => readyMs))),
  ];
}
