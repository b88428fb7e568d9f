export { type BenchPart, runBench } from "./bench.ts";
export type { BenchCluster } from "./bench-cluster.ts";
export { type ChaosReport, runChaos } from "./chaos/chaos.ts";
