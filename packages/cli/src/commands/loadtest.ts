import { type Command, Option } from "commander";
import type { BenchFlags } from "../bench.ts";
import type { ChaosFlags } from "../chaos.ts";
import { jsonOption, wholeNumber } from "../flags.ts";

export function addLoadtestCommands(program: Command): void {
  const loadtest = program.command("loadtest").description("measure Kilnbox, and put it to the test");
  const onItsOwn = (name: string, description: string): Command =>
    loadtest
      .command(name)
      .description(description)
      .addOption(jsonOption())
      .addOption(new Option("--isolated").hideHelp());

  onItsOwn("bench", "measure speed and memory against their baselines, on a cluster of its own")
    .option("--samples <n>", "how many times to take each quick measure", wholeNumber(3, 10_000), 40)
    .addOption(
      new Option("--only <part>", "only one part").choices(["start", "work", "pause", "network", "meter", "tracing"]),
    )
    .action(async (flags: BenchFlags) => (await import("../bench.ts")).bench(flags));

  onItsOwn("chaos", "kill and cut off the parts of a fleet of its own, under load, and check that nothing is lost")
    .option("--seed <n>", "the first seed", wholeNumber(0, 1e9), 1)
    .option("--seeds <n>", "how many to run, each on a new fleet", wholeNumber(1, 10_000), 1)
    .option(
      "--rounds <n>",
      "how many times each goes through the faults before it loses a node",
      wholeNumber(0, 100),
      1,
    )
    .option("--without-fencing", "have nodes ignore their leases, which the checks must catch")
    .action(async (flags: ChaosFlags) => (await import("../chaos.ts")).chaos(flags));
}
