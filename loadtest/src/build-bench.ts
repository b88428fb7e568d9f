import { Images } from "@kilnbox/sdk";
import type { BenchOptions } from "./bench-cluster.ts";
import { against, baseline, type Row } from "./report.ts";

/** In this order, on one cluster. Each has its name, what its one step prints, and its target. */
const BUILDS = [
  ["a cluster's first build from base", "one", undefined],
  ["a build from base, with one RUN echo", "two", 1 / 5],
  ["the same again, from the cache", "two", 1 / 20],
] as const;

async function timeBuilds({ startCluster, signal }: BenchOptions, launcher?: string): Promise<number[]> {
  await using cluster = await startCluster({}, { launcher });
  const images = new Images({ url: cluster.url, apiKey: cluster.apiKey });
  // This one may have to boot the builder's template.
  await images.build({ name: "empty", dockerfile: "FROM scratch\nENV A=1", signal });
  const times: number[] = [];
  for (const [, word] of BUILDS) {
    const startedMs = performance.now();
    await images.build({ name: "bench", dockerfile: `FROM kilnbox.local/base\nRUN echo ${word} >/said`, signal });
    times.push(performance.now() - startedMs);
  }
  return times;
}

/** Each build is timed from its request until its image has its name, here and under another release's `kilnbox` program. */
export async function benchBuilds(options: BenchOptions, launcher: string): Promise<Row[]> {
  options.say("Timing builds under both releases...");
  const [ours, other] = [await timeBuilds(options), await timeBuilds(options, launcher)];
  return BUILDS.map(([name, , target], index) => {
    const [ms = 0, base = 0] = [ours[index], other[index]];
    return against(baseline(`the other release, ${(base / 1000).toFixed(1)} s`, base), target, name, ms);
  });
}
