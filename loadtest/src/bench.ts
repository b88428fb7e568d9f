import { availableParallelism, cpus, release, totalmem } from "node:os";
import { rememberedKvm } from "@kilnbox/node-agent/host";
import type { BenchOptions, RuntimeList } from "./bench-cluster.ts";
import { benchBuilds } from "./build-bench.ts";
import { benchCycles, benchDensity } from "./density-bench.ts";
import { benchDesktops } from "./desktop/desktop-bench.ts";
import { benchGvisor } from "./gvisor-bench.ts";
import { benchMemory } from "./memory-bench.ts";
import { benchMeter, benchMeterOnPostgres } from "./meter-bench.ts";
import { benchMoves } from "./move-bench.ts";
import { benchNetwork } from "./network-bench.ts";
import { benchIdle, benchNewCluster } from "./new-cluster-bench.ts";
import { benchPauses } from "./pause-bench.ts";
import { benchPython } from "./python-bench.ts";
import { benchAgainstRelease } from "./release-bench.ts";
import { acrossRuns, type Row } from "./report.ts";
import { benchRuntimes } from "./runtimes-bench.ts";
import { benchScale, benchScaleAgainstRelease } from "./scale-bench.ts";
import { benchSsh } from "./ssh-bench.ts";
import { benchBurst, benchStarts } from "./start-bench.ts";
import { benchThroughput } from "./throughput-bench.ts";
import { benchTracing } from "./tracing-bench.ts";
import { benchWork } from "./work-bench.ts";

export interface BenchReport {
  host: { cpu: string; cores: number; memoryGb: number; kernel: string; acceleration: string };
  rows: Row[];
}

const PARTS = {
  "new-cluster": benchNewCluster,
  idle: benchIdle,
  start: benchStarts,
  burst: benchBurst,
  work: benchWork,
  throughput: benchThroughput,
  ssh: benchSsh,
  pause: benchPauses,
  memory: benchMemory,
  gvisor: benchGvisor,
  network: benchNetwork,
  meter: benchMeter,
  postgres: benchMeterOnPostgres,
  tracing: benchTracing,
  scale: benchScale,
  density: benchDensity,
  cycles: benchCycles,
};
const AGAINST_A_RELEASE = {
  start: benchAgainstRelease,
  build: benchBuilds,
  move: benchMoves,
  scale: benchScaleAgainstRelease,
};
/** The last two need clients, and so run only when they are asked for. */
export type BenchPart = keyof typeof PARTS | keyof typeof AGAINST_A_RELEASE | "desktop" | "python";

interface Choice {
  only?: BenchPart;
  against?: string;
  runtimes?: RuntimeList;
}

async function runOnce(options: BenchOptions, { only, against, runtimes }: Choice): Promise<Row[]> {
  const rows: Row[] = [];
  if (runtimes) rows.push(...(await benchRuntimes(options, runtimes)));
  else if (only === "desktop") rows.push(...(await benchDesktops(options)));
  else if (only === "python") rows.push(...(await benchPython(options)));
  else if (against) {
    for (const [name, part] of Object.entries(AGAINST_A_RELEASE))
      if (name === (only ?? name)) rows.push(...(await part(options, against)));
  } else
    for (const [name, part] of Object.entries(PARTS)) if (name === (only ?? name)) rows.push(...(await part(options)));
  return rows;
}

export async function runBench(options: BenchOptions, choice: Choice & { runs: number }): Promise<BenchReport> {
  const runs: Row[][] = [];
  while (runs.length < choice.runs) runs.push(await runOnce(options, choice));
  const acceleration = (await rememberedKvm(options.assets))?.works ? "kvm" : "emulated";
  return {
    host: {
      cpu: cpus()[0]?.model ?? "unknown",
      cores: availableParallelism(),
      memoryGb: Math.round(totalmem() / 2 ** 30),
      kernel: release(),
      acceleration,
    },
    rows: acrossRuns(runs),
  };
}
