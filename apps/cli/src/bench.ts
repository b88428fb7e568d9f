import { execFile } from "node:child_process";
import { mkdtemp, readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { type BenchCluster, type BenchOptions, type BenchPart, runBench } from "@kilnbox/loadtest";
import { down } from "./cluster/down.ts";
import { LocalCluster } from "./cluster/local-cluster.ts";
import { UpFlags } from "./cluster/settings.ts";
import { up } from "./cluster/up.ts";
import type { Pools } from "./flags.ts";
import { interruption, isolate } from "./isolate.ts";
import {
  accelerationToCompare,
  type ProgramFlags,
  programsFor,
  type RuntimeFlags,
  requireFittingPrograms,
  runtimeFlagsIn,
} from "./runtime-flags.ts";
import { provideAssets, provideDesktopClients, provideImage, provideRunsc } from "./setup.ts";
import { print, printJson, printTable, say } from "./terminal.ts";

export interface BenchFlags extends RuntimeFlags {
  samples: number;
  runs: number;
  cycles: number;
  only?: BenchPart;
  against?: string;
  json?: boolean;
  /** It has been started again in a network namespace of its own. */
  isolated?: boolean;
}

const times = (ratio: number): string =>
  ratio <= 0.5 ? `1/${Number((1 / ratio).toFixed(1))}` : `${Number(ratio.toFixed(2))}x`;

const range = (spread: number[] | undefined, show: (value: number) => string): string =>
  spread ? ` (${spread.map(show).join(" to ")})` : "";

const pairs = (values: object): string =>
  Object.entries(values)
    .map((pair) => pair.join("="))
    .join(",");

async function startCluster(
  wanted: Pools,
  { variables = {}, launcher, runtime, nodes = 1, databaseUrl }: Parameters<BenchOptions["startCluster"]>[1] = {},
  programs: ProgramFlags = {},
  acceleration: UpFlags["acceleration"] = "auto",
): Promise<BenchCluster> {
  const pool = { shared: 0, dedicated: 0, hardened: 0, ...wanted };
  const dir = await mkdtemp(join("/var/tmp", "kilnbox-bench-"));
  const run = async (program: string, ...args: string[]): Promise<void> =>
    void (await promisify(execFile)(program, [...args, `--data-dir=${dir}`]));
  const stop = (): Promise<void> => (launcher ? run(launcher, "down", "--purge") : down(dir, true));
  // What is measured is what idle sandboxes really cost, so admission must not stop a small host from making them.
  const overcommit = { cpu: 1000, memory: 1000, disk: 1000 };
  Object.assign(process.env, variables);
  try {
    if (launcher)
      await run(
        launcher,
        "up",
        "--detach",
        "--port=0",
        `--nodes=${nodes}`,
        `--pool=${pairs(pool)}`,
        `--overcommit=${pairs(overcommit)}`,
      );
    else
      await up(
        dir,
        UpFlags.parse({
          port: 0,
          nodes,
          pool,
          overcommit,
          runtime,
          acceleration,
          databaseUrl,
          ...programsFor(runtime ?? [], programs),
        }),
        {
          detach: true,
        },
      );
    const cluster = new LocalCluster(dir);
    const pid = async (name: string): Promise<number> =>
      Number(await readFile(cluster.path(`run/${name}.pid`), "utf8"));
    return {
      ...(await cluster.access()),
      dir,
      pids: {
        gateway: await pid("gateway"),
        agent: await pid("node-1"),
        meter: await pid("meter"),
        controller: await pid("controller"),
        redis: await pid("redis"),
      },
      [Symbol.asyncDispose]: stop,
    };
  } catch (error) {
    await stop();
    throw error;
  } finally {
    for (const name of Object.keys(variables)) delete process.env[name];
  }
}

export async function bench({
  samples,
  runs,
  cycles,
  only,
  against,
  json,
  isolated,
  ...flags
}: BenchFlags): Promise<void> {
  const { runtime: runtimes, ...programs } = runtimeFlagsIn(flags);
  if (runtimes === "auto" || (runtimes ? only || against : Object.keys(programs).length > 0))
    throw new Error("To compare runtimes, name them with --runtime, and leave --only and --against out.");
  requireFittingPrograms(flags);
  if (against ? !["start", "scale", "build", "move", undefined].includes(only) : only === "build" || only === "move")
    throw new Error(
      "--against goes with --only start, scale, build or move, and the last two need it. Change one of them.",
    );
  const assets = await provideAssets();
  // While there is still a way to fetch them.
  if (against && (only ?? "build") === "build") await provideImage("builder");
  if (!against && !runtimes && (only ?? "work") === "work") await provideImage("code-interpreter");
  const runsc = async (): Promise<string> => join(await provideRunsc(), "runsc");
  if (
    runtimes
      ? runtimes.includes("gvisor") && !programs.runsc
      : !against && ["gvisor", "memory", "cycles", "desktop", undefined].includes(only)
  )
    await runsc();
  const postgres = (): Promise<string> => provideImage("postgres");
  if (!against && !runtimes && (only ?? "postgres") === "postgres") await postgres();
  if (only === "desktop") await Promise.all([provideImage("desktop"), provideDesktopClients()]);
  if (!isolated) return isolate();

  const report = await runBench(
    {
      assets,
      samples,
      cycles,
      postgres,
      startCluster: (pools, options) => startCluster(pools, options, programs, accelerationToCompare(runtimes ?? [])),
      runsc,
      desktopClients: provideDesktopClients,
      say,
      signal: interruption(),
    },
    { only, against, runtimes, runs },
  );
  if (json) return printJson(report);
  const { cpu, cores, memoryGb, kernel, acceleration } = report.host;
  print(`${cpu}, ${cores} cores, ${memoryGb} GB, Linux ${kernel}; microVMs: ${acceleration}\n`);
  printTable(report.rows, {
    MEASURE: (row) => row.name,
    VALUE: ({ value, unit, spread }) => {
      const show = (each: number): string => each.toFixed(unit === "count" ? 0 : value < 3 ? 2 : 1);
      return `${show(value)}${unit === "count" ? "" : ` ${unit}`}${range(spread, show)}`;
    },
    BASELINE: (row) => row.baseline,
    RATIO: (row) => row.ratio && `${times(row.ratio)}${range(row.ratioSpread, times)}`,
    TARGET: (row) =>
      row.target &&
      `at ${row.floor ? "least" : "most"} ${row.baseline ? times(row.target) : `${row.target} ${row.unit}`}`,
    MET: (row) => (row.met === undefined ? undefined : row.met ? "yes" : "NO"),
  });
}
