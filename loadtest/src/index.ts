export { type BenchPart, runBench } from "./bench.ts";
export type { BenchCluster, BenchOptions } from "./bench-cluster.ts";
export { type ChaosReport, runChaos } from "./chaos/chaos.ts";
export { reportPage } from "./load/page.ts";
export { caveats, LoadReport, mergeReports, summarize } from "./load/report.ts";
export { Run, type Scenario } from "./load/run.ts";
export { breaches, readLimits, type Thresholds } from "./load/thresholds.ts";
export { SimulatedFleet } from "./simulated/fleet.ts";
