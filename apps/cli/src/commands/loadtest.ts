import { SCENARIOS } from "@kilnbox/loadtest/scenarios";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { BenchFlags } from "../bench.ts";
import type { ChaosFlags } from "../chaos.ts";
import { dataDirOption, durationMs, instant, jsonOption, positive, TIERS, wholeNumber } from "../flags.ts";
import type { LoadFlags, ResultFlags } from "../load.ts";
import { programOptions, runtimeList } from "../runtime-flags.ts";
import type { SimulateFlags } from "../simulate.ts";

const BENCH_PARTS = [
  "new-cluster",
  "idle",
  "start",
  "burst",
  "work",
  "throughput",
  "ssh",
  "python",
  "pause",
  "memory",
  "gvisor",
  "network",
  "meter",
  "postgres",
  "tracing",
  "scale",
  "density",
  "cycles",
  "build",
  "move",
  "desktop",
];

function upTo(most: number, unit: string, parse: (text: string) => number): (text: string) => number {
  return (text) => {
    if (parse(text) <= most) return parse(text);
    throw new InvalidArgumentError(`Give at most ${most} ${unit}.`);
  };
}

function limit(text: string, earlier: Record<string, number> = {}): Record<string, number> {
  const [name, value] = text.split("=");
  if (name && value) return { ...earlier, [name]: durationMs(value) };
  throw new InvalidArgumentError("Give it as MEASURE.PERCENTILE=DURATION, such as ready.p99=200ms.");
}

function percentage(text: string): number {
  if (/^\d*\.?\d+%$/.test(text) && Number.parseFloat(text) <= 100) return Number.parseFloat(text) / 100;
  throw new InvalidArgumentError("Give a percentage, such as 0.1%.");
}

function share(text: string): [number, number] {
  const [own = 0, all = 0] = /^(\d{1,4})\/(\d{1,4})$/.exec(text)?.slice(1).map(Number) ?? [];
  if (own >= 1 && own <= all) return [own, all];
  throw new InvalidArgumentError("Give this generator's number and how many there are, such as 2/4.");
}

function startTime(text: string): number {
  const ms = Date.parse(instant(1)(text));
  if (ms > Date.now() && ms < Date.now() + 3_000_000) return ms;
  throw new InvalidArgumentError("Give a time in the next 50 minutes, such as 2030-01-01T12:00:00Z.");
}

const judged = (command: Command): Command =>
  command
    .option("--limit <measure.percentile=duration>", "fail if it is over this, such as ready.p99=200ms", limit)
    .option("--max-failures <percentage>", "fail if more of any measure's calls do (default: 0%)", percentage)
    .option("--out <file>", "write the results as JSON")
    .option("--html <file>", "write a report with plots")
    .addOption(jsonOption());

function addScenarios(loadtest: Command): void {
  for (const [name, scenario] of Object.entries(SCENARIOS)) {
    const { summary, size, defaults, measures } = scenario;
    const command = loadtest
      .command(name)
      .summary(summary)
      .description(`${summary}; it measures ${measures.join(", ")}`)
      .option(
        "--rate <n>",
        "arrivals a second, over all generators",
        upTo(100_000, "a second", positive),
        defaults.rate,
      );
    if (defaults.durationMs)
      command.option(
        "--duration <duration>",
        `for how long they come (default: ${defaults.durationMs / 1000}s)`,
        upTo(604_800_000, "ms, a week", durationMs),
      );
    if (size) command.option("--size <n>", `how many ${size}`, wholeNumber(1, 1_000_000), defaults.size);
    judged(command)
      .addOption(new Option("--isolation <tier>").choices(TIERS))
      .option("--image <name>", "what the sandboxes start from", defaults.image)
      .option(
        "--timeout <duration>",
        "after which a call has failed (default: 60s)",
        upTo(3_600_000, "ms, an hour", durationMs),
      )
      .option("--run <name>", "the run's name, and its sandboxes' `loadtest` label")
      .option("--share <k/n>", "be one of several generators", share)
      .option("--start-at <time>", "when the first arrival is due", startTime)
      .addOption(dataDirOption())
      .action(async (flags: LoadFlags) => (await import("../load.ts")).load(name, scenario, flags));
  }
  judged(loadtest.command("merge").description("join the results of a run's generators").argument("<files...>")).action(
    async (files: string[], flags: ResultFlags) => (await import("../load.ts")).merge(files, flags),
  );
}

export function addLoadtestCommands(program: Command): void {
  const loadtest = program.command("loadtest").description("measure Kilnbox, and put it to the test");
  addScenarios(loadtest);

  loadtest
    .command("nodes")
    .description("join simulated nodes to a fleet, with the admin key, until Ctrl-C")
    .option("--count <n>", "how many", wholeNumber(1, 5000), 10)
    .option("--sandboxes <n>", "how many each has from the start", wholeNumber(0, 2000), 0)
    .option("--org <id>", "whose those are", "default")
    .option("--listen <address>", "the address at which gateways reach them", "127.0.0.1")
    .option("--no-usage", "send the meter nothing")
    .addOption(dataDirOption())
    .action(async (flags: SimulateFlags) => (await import("../simulate.ts")).simulate(flags));

  const onItsOwn = (name: string, description: string): Command =>
    loadtest
      .command(name)
      .description(description)
      .addOption(jsonOption())
      .addOption(new Option("--isolated").hideHelp());

  const bench = onItsOwn("bench", "measure speed and memory against their baselines, on a cluster of its own")
    .option("--samples <n>", "how many times to take each quick measure", wholeNumber(3, 10_000), 40)
    .option("--runs <n>", "do it all so many times, and give each median with its spread", wholeNumber(1, 100), 1)
    .option("--cycles <n>", "how many sandboxes the part `cycles` goes through", wholeNumber(1000, 1e7), 10_000)
    .addOption(new Option("--only <part>", "only one part").choices(BENCH_PARTS))
    .option(
      "--against <program>",
      "only compare starts, builds, moves and CPU with those of another release's `kilnbox`",
    )
    .option("--runtime <list>", "only compare these runtimes, each against the first", runtimeList)
    .action(async (flags: BenchFlags) => (await import("../bench.ts")).bench(flags));
  for (const option of programOptions()) bench.addOption(option);

  onItsOwn("chaos", "kill and cut off the parts of a fleet of its own, under load, and check that nothing is lost")
    .option("--seed <n>", "the first seed", wholeNumber(0, 1e9), 1)
    .option("--seeds <n>", "how many to run, each on a new fleet", wholeNumber(1, 10_000), 1)
    .option(
      "--rounds <n>",
      "how many times each goes through the faults before it loses a node",
      wholeNumber(0, 100),
      1,
    )
    .addOption(
      new Option("--runtime <name>", "what runs the dedicated tier (default: qemu)").choices(["qemu", "gvisor"]),
    )
    .option("--without-fencing", "have nodes ignore their leases, which the checks must catch")
    .action(async (flags: ChaosFlags) => (await import("../chaos.ts")).chaos(flags));
}
