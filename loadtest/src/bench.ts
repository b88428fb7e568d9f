import { availableParallelism, cpus, release, totalmem } from "node:os";
import { rememberedKvm } from "@kilnbox/node-agent/host";
import type { BenchOptions } from "./bench-cluster.ts";
import type { Row } from "./report.ts";
import { benchStarts } from "./start-bench.ts";
import { benchWork } from "./work-bench.ts";

export interface BenchReport {
  host: { cpu: string; cores: number; memoryGb: number; kernel: string; acceleration: string };
  rows: Row[];
}

export async function runBench(options: BenchOptions, only: "start" | "work" | undefined): Promise<BenchReport> {
  const rows = [
    ...(only === "work" ? [] : await benchStarts(options)),
    ...(only === "start" ? [] : await benchWork(options)),
  ];
  const acceleration = (await rememberedKvm(options.assets))?.works ? "kvm" : "emulated";
  return {
    host: {
      cpu: cpus()[0]?.model ?? "unknown",
      cores: availableParallelism(),
      memoryGb: Math.round(totalmem() / 2 ** 30),
      kernel: release(),
      acceleration,
    },
    rows,
  };
}
