import { Sandbox, type SandboxSettings } from "@kilnbox/sdk";
import type { Command } from "commander";
import { connection } from "../connection.ts";
import { dataDirOption, jsonOption, keyValue } from "../flags.ts";
import { EMULATION_NOTICE, print, printJson, say } from "../terminal.ts";
import { eachSandbox, onSandboxes, printEach, type Several } from "./find.ts";
import { type LifecycleFlags, lifecycleFrom, withLifecycleFlags } from "./lifecycle-flags.ts";
import { addListCommand } from "./ls.ts";
import {
  envFileOption,
  envOption,
  metadataOption,
  type SandboxFlags,
  settingsFrom,
  withSandboxFlags,
} from "./sandbox-flags.ts";

interface Flags {
  dataDir: string;
  json?: boolean;
}

interface UpdateFlags extends Several, LifecycleFlags, Pick<SandboxFlags, "env" | "envFile"> {
  where?: Record<string, string>;
  name?: string | false;
  removeMetadata?: Record<string, null>;
  removeEnv?: Record<string, null>;
}

const removal = (key: string, earlier: Record<string, null> = {}): Record<string, null> => ({
  ...earlier,
  [key]: null,
});

export function addSandboxCommands(program: Command): void {
  withLifecycleFlags(withSandboxFlags(program.command("create").description("create a sandbox, and print its id")))
    .option("--runtime <name>", "the runtime that it must have, such as gvisor or qemu")
    .option("--or-get", "if a sandbox has the --name, print that one's id instead")
    .addOption(dataDirOption())
    .addOption(jsonOption())
    .action(
      async (flags: Flags & SandboxFlags & LifecycleFlags & { orGet?: boolean } & Pick<SandboxSettings, "runtime">) => {
        const options = {
          ...(await connection(flags.dataDir)),
          ...settingsFrom(flags),
          lifecycle: lifecycleFrom(flags),
        };
        const { name, runtime } = flags;
        if (flags.orGet && !name) throw new Error("--or-get looks for a name. Give one with --name.");
        const { info } = await (flags.orGet && name
          ? Sandbox.getOrCreate({ ...options, name, runtime })
          : Sandbox.create({ ...options, runtime }));
        if (info.authority.acceleration === "emulated") say(EMULATION_NOTICE);
        if (flags.json) printJson(info);
        else print(info.id);
      },
    );

  onSandboxes(program, "inspect", "print all about sandboxes as JSON, with what keeps them awake").action(
    async (named: string[], flags: Several) =>
      printEach(named, await eachSandbox(named, flags, async ({ info }) => info)),
  );

  withLifecycleFlags(program.command("update").description("change sandboxes' name, labels, variables or lifecycle"))
    .argument("[sandboxes...]", "ids or names")
    .option("--where <key=value>", "instead, all with this label", keyValue)
    .addOption(metadataOption("set a label"))
    .option("--remove-metadata <key>", "remove a label", removal)
    .option("--name <name>", "rename it")
    .option("--no-name", "remove its name")
    .addOption(envOption())
    .addOption(envFileOption())
    .option("--remove-env <name>", "remove a variable", removal)
    .addOption(dataDirOption())
    .action(async (named: string[], flags: UpdateFlags) => {
      if (named.length > 0 === Boolean(flags.where))
        throw new Error("Name the sandboxes, or give --where, but not both.");
      const env = { ...flags.removeEnv, ...flags.envFile, ...flags.env };
      const changes = {
        name: flags.name === false ? null : flags.name,
        env: Object.keys(env).length > 0 ? env : undefined,
        metadata: { ...flags.removeMetadata, ...flags.metadata },
        lifecycle: lifecycleFrom(flags),
      };
      await eachSandbox(named, { ...flags, metadata: flags.where }, (box) => box.update(changes));
    });

  addListCommand(program);

  onSandboxes(program, "rm", "delete sandboxes").action(async (named: string[], flags: Several) => {
    const { dataDir, metadata } = flags;
    if (metadata && named.length === 0) {
      const count = await Sandbox.killAll({ ...(await connection(dataDir)), metadata });
      say(`Deleted ${count} ${count === 1 ? "sandbox" : "sandboxes"}.`);
    } else await eachSandbox(named, flags, (box) => box.kill());
  });
}
