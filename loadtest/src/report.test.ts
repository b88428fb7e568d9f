import { expect, test } from "vitest";
import { acrossRuns, against, baseline, memory, reaching } from "./report.ts";

test("several runs give the median of each figure and of each run's own ratio, with their spread", () => {
  const run = (base, ours) => {
    const row = baseline("bare", base);
    return [against(row, 0.5, "time", ours), reaching(row, 0.5, "rate", ours), memory("memory", ours, 5)];
  };
  expect(acrossRuns([run(10, 6), run(100, 9), run(10, 4)])).toMatchObject([
    { value: 6, spread: [4, 9], ratio: 0.4, ratioSpread: [0.09, 0.6], met: true },
    { ratio: 0.4, met: false },
    { value: 6, met: false },
  ]);
});
