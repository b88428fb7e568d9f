import { hasCode, messageOf } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model/limits";
import { type Command, Option } from "commander";
import { jsonOption, positive, TIERS, wholeNumber } from "../flags.ts";
import { print, printJson, say } from "../terminal.ts";
import { eachSandbox, onSandbox, onSandboxes, printEach, type Several, sandboxFrom } from "./find.ts";
import { type LifecycleFlags, lifecycleFrom, withLifecycleFlags } from "./lifecycle-flags.ts";
import { envFileOption, envOption, metadataOption, type SandboxFlags } from "./sandbox-flags.ts";

interface Flags extends Several {
  json?: boolean;
  memory: boolean;
}

async function change(how: "pause" | "resume", named: string[], flags: Flags): Promise<void> {
  const { json, memory } = flags;
  const infos = await eachSandbox(named, flags, (box) => box[how]({ memory }));
  if (json) return printEach(named, infos);
  for (const info of infos) {
    const tell = (text: string): void => say(infos.length > 1 ? `${info.name ?? info.id}: ${text}` : text);
    if (info.frozen)
      tell("It is a container, so it is frozen: its memory stays on the host, and only its disk outlasts that.");
    else if (memory && info.memory === false) tell("Its disk was kept, and not its memory or its processes.");
  }
}

export function addLifecycleCommands(program: Command): void {
  onSandboxes(program, "pause", "save sandboxes, and free their CPU and memory")
    .option("--no-memory", "keep the disk alone")
    .addOption(jsonOption())
    .action((named: string[], flags: Flags) => change("pause", named, flags));

  onSandboxes(program, "resume", "wake paused sandboxes")
    .option("--no-memory", "boot from the disk alone")
    .addOption(jsonOption())
    .action((named: string[], flags: Flags) => change("resume", named, flags));

  onSandboxes(program, "resize", "change sandboxes' CPU, memory or disk")
    .option("--cpu <n>", "vCPUs, which may be a fraction", positive)
    .option("--memory-mb <n>", "memory", positive)
    .option("--disk-gb <n>", "writable disk, which can only grow", positive)
    .option("--restart", "boot from the disk, which ends its processes, if it can't be changed while it runs")
    .addOption(jsonOption())
    .action(async (named: string[], flags: Flags & SandboxFlags & { restart?: boolean }) => {
      const { cpu, memoryMb, diskGb, restart } = flags;
      if (!(cpu ?? memoryMb ?? diskGb)) throw new Error("Give --cpu, --memory-mb or --disk-gb.");
      const infos = await eachSandbox(named, flags, (box) =>
        box.resize({ cpu, memoryMb, diskGb, restart }).catch((error: unknown) => {
          throw hasCode(error, "restart_required")
            ? new Error(messageOf(error).replace("restart: true", "--restart"))
            : error;
        }),
      );
      if (flags.json) printEach(named, infos);
    });

  onSandboxes(program, "recover", "boot failed sandboxes from their disks")
    .option("--name <name>", "a new name, if another sandbox has taken its own")
    .addOption(jsonOption())
    .action(async (named: string[], flags: Flags & { name?: string }) => {
      const infos = await eachSandbox(named, { ...flags, state: "failed" }, (box) => box.recover({ name: flags.name }));
      if (flags.json) printEach(named, infos);
    });

  withLifecycleFlags(onSandbox(program, "fork", "copy a sandbox as it is now, and print the children's ids"))
    .option("-n, --count <n>", "how many children", wholeNumber(1, LIMITS.maxForkChildren), 1)
    .option("--name <name>", "the child's name; several get -1, -2 and so on after it")
    .addOption(new Option("--isolation <tier>", "a stronger tier than its parent's").choices(TIERS))
    .addOption(envOption())
    .addOption(envFileOption())
    .addOption(metadataOption("a label, over its parent's"))
    .addOption(jsonOption())
    .action(async (sandbox: string, flags: Flags & SandboxFlags & LifecycleFlags & { count: number }) => {
      const { count, name, isolation, metadata } = flags;
      const common = { isolation, metadata, env: { ...flags.envFile, ...flags.env }, lifecycle: lifecycleFrom(flags) };
      const children = Array.from({ length: count }, (_, index) => ({
        ...common,
        name: name && count > 1 ? `${name}-${index + 1}` : name,
      }));
      const infos = (await (await sandboxFrom(sandbox, flags)).fork({ children })).map(({ info }) => info);
      if (flags.json) return printJson(infos);
      if (infos.some(({ memory }) => !memory))
        say("The children have their parent's disk, and not its memory or its processes.");
      for (const { id } of infos) print(id);
    });
}
