import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { type BenchCluster, runBench } from "@kilnbox/loadtest";
import { down } from "./cluster/down.ts";
import { LocalCluster } from "./cluster/local-cluster.ts";
import { UpFlags } from "./cluster/settings.ts";
import { up } from "./cluster/up.ts";
import type { Pools } from "./flags.ts";
import { provideAssets } from "./setup.ts";
import { print, printJson, printTable, say } from "./terminal.ts";

async function startCluster(pool: Pools): Promise<BenchCluster> {
  const dir = await mkdtemp(join("/var/tmp", "kilnbox-bench-"));
  const stop = (): Promise<void> => down(dir, true);
  try {
    // What is measured is what idle sandboxes really cost, so admission must not stop a small host from making them.
    await up(dir, UpFlags.parse({ port: 0, pool, overcommit: { cpu: 100, memory: 100, disk: 100 } }), true);
    return { ...(await new LocalCluster(dir).access()), [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export async function bench(samples: number, json: boolean): Promise<void> {
  const assets = await provideAssets();
  const interrupt = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"])
    process.on(name, () => interrupt.abort(new Error("The benchmark was interrupted.")));
  const report = await runBench({ assets, samples, startCluster, say, signal: interrupt.signal });
  if (json) return printJson(report);
  const { cpu, cores, memoryGb, kernel, acceleration } = report.host;
  print(`${cpu}, ${cores} cores, ${memoryGb} GB, Linux ${kernel}; microVMs: ${acceleration}\n`);
  printTable(report.rows, {
    MEASURE: (row) => row.name,
    MEDIAN: (row) => `${row.value.toFixed(1)} ${row.unit}`,
    BASELINE: (row) => row.baseline,
    RATIO: (row) => row.ratio && `1/${(1 / row.ratio).toFixed(1)}`,
    "AT MOST": (row) => row.target,
    MET: (row) => (row.met === undefined ? undefined : row.met ? "yes" : "NO"),
  });
}
