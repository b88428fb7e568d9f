export { type BenchPart, runBench } from "./bench.ts";
export type { BenchCluster } from "./bench-cluster.ts";
