import { type ChaosReport, runChaos } from "@kilnbox/loadtest";
import { SELF } from "./installation.ts";
import { interruption, isolate } from "./isolate.ts";
import { provideAssets, provideImage, provideRunsc } from "./setup.ts";
import { print, printJson } from "./terminal.ts";

export interface ChaosFlags {
  seed: number;
  seeds: number;
  rounds: number;
  withoutFencing?: boolean;
  runtime?: string;
  json?: boolean;
  isolated?: boolean;
}

function describe({ seed, seconds, sandboxes, calls, faults, problems, logs }: ChaosReport): string {
  const counts = `${faults.length} faults, ${sandboxes} sandboxes, ${calls.answered} calls answered and ${calls.refused} refused, the slowest in ${(calls.slowestMs / 1000).toFixed(1)} s`;
  if (problems.length === 0) return `Seed ${seed} passed in ${seconds} s: ${counts}.`;
  const story = faults.map(({ atMs, what }) => `  at ${(atMs / 1000).toFixed(1)} s: ${what}`);
  return [
    `Seed ${seed} FAILED in ${seconds} s: ${counts}.`,
    ...story,
    ...problems,
    ...(logs ? [`The logs are in ${logs}.`] : []),
  ].join("\n");
}

export async function chaos({
  seed,
  seeds,
  rounds,
  withoutFencing = false,
  runtime,
  json,
  isolated,
}: ChaosFlags): Promise<void> {
  const assets = await provideAssets();
  const postgresRoot = await provideImage("postgres");
  if (runtime === "gvisor") await provideRunsc();
  if (!isolated) return isolate();
  const options = { assets, postgresRoot, self: SELF, rounds, withoutFencing, runtime, signal: interruption() };
  const reports: ChaosReport[] = [];
  for (let next = seed; next < seed + seeds; next++) {
    const report = await runChaos(next, options);
    reports.push(report);
    if (!json) print(describe(report));
  }
  if (json) printJson(reports);
  const failed = reports.filter(({ problems }) => problems.length > 0).map((report) => report.seed);
  if (failed.length > 0) throw new Error(`These seeds failed: ${failed.join(", ")}.`);
}
