import type { PoolShape } from "@kilnbox/sdk";
import { type Command, Option } from "commander";
import { dataDirOption, positive, TIERS, wholeNumber } from "../flags.ts";
import { printJson, printTable } from "../terminal.ts";
import { type AccountFlags, adminFor, jsonCommand } from "./account.ts";

const shapeIn = ({ image, isolation, cpu, memoryMb, diskGb }: PoolShape): PoolShape => ({
  image,
  isolation,
  cpu,
  memoryMb,
  diskGb,
});

export function addPoolCommands(program: Command): void {
  const group = program.command("pool").description("manage the fleet's warm pools, with the admin key");
  const onPool = (name: string, description: string): Command =>
    group
      .command(name)
      .description(description)
      .addOption(dataDirOption())
      .option("--image <name>", "this and the rest are a sandbox's defaults unless given")
      .addOption(new Option("--isolation <tier>").choices(TIERS))
      .option("--cpu <n>", "virtual CPUs", positive)
      .option("--memory-mb <n>", "memory, in MiB", positive)
      .option("--disk-gb <n>", "disk, in GiB", positive);

  onPool("set", "have every node keep warm instances of an image and size")
    .requiredOption("--min <n>", "at least so many on each", wholeNumber(0, 1000))
    .option("--max <n>", "and up to so many, as demand has it (default: the same)", wholeNumber(0, 1000))
    .action(async (flags: AccountFlags & PoolShape & { min: number; max?: number }) =>
      (await adminFor(flags)).setPool({ ...shapeIn(flags), min: flags.min, max: flags.max }),
    );

  onPool("rm", "remove a pool").action(async (flags: AccountFlags & PoolShape) =>
    (await adminFor(flags)).deletePool(shapeIn(flags)),
  );

  jsonCommand(group, "ls", "list the pools that have been set, and those of nodes' --pool flags").action(
    async (flags: AccountFlags) => {
      const pools = await (await adminFor(flags)).pools({ all: true });
      if (flags.json) return printJson(pools);
      printTable(pools, {
        IMAGE: (each) => each.image,
        ISOLATION: (each) => each.isolation,
        SIZE: ({ cpu, memoryMb, diskGb }) => `${cpu} vCPU, ${memoryMb} MB, ${diskGb} GB`,
        "ON EACH NODE": ({ min, max }) => `${min} to ${max}`,
        "SET BY": ({ source }) => (source === "flag" ? "--pool" : "pool set"),
        READY: ({ ready, target }) => `${ready}/${target}`,
      });
    },
  );
}
