export { type BenchCluster, runBench } from "./bench.ts";
