import { messageOf } from "@kilnbox/errors";
import { Sandbox, type SandboxFilter, type SandboxSettings } from "@kilnbox/sdk";
import type { Command } from "commander";
import { connection } from "../connection.ts";
import { dataDirOption, jsonOption } from "../flags.ts";
import { EMULATION_NOTICE, KILNBOX_FAILED, print, printJson, printTable, say } from "../terminal.ts";
import { findSandbox, onSandbox, sandboxFrom } from "./find.ts";
import { type LifecycleFlags, lifecycleFrom, withLifecycleFlags } from "./lifecycle-flags.ts";
import { metadataOption, type SandboxFlags, settingsFrom, withSandboxFlags } from "./sandbox-flags.ts";

interface Flags {
  dataDir: string;
  json?: boolean;
}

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

  onSandbox(program, "inspect", "print all about a sandbox as JSON, with what keeps it awake").action(
    async (sandbox: string, flags: Flags) => printJson((await sandboxFrom(sandbox, flags)).info),
  );

  withLifecycleFlags(onSandbox(program, "update", "change a sandbox's labels or lifecycle"))
    .addOption(metadataOption("set a label"))
    .option("--remove-metadata <key>", "remove a label", (key, earlier: object = {}) => ({ ...earlier, [key]: null }))
    .action(
      async (
        sandbox: string,
        flags: Flags & LifecycleFlags & Pick<SandboxFlags, "metadata"> & { removeMetadata?: object },
      ) => {
        const metadata = { ...flags.removeMetadata, ...flags.metadata };
        await (await sandboxFrom(sandbox, flags)).update({ metadata, lifecycle: lifecycleFrom(flags) });
      },
    );

  program
    .command("ls")
    .description("list sandboxes")
    .option("--state <state>", "only those in this state; killed and failed ones are listed no other way")
    .option("--name <name>", "only the one with this name")
    .addOption(metadataOption("only those with this label"))
    .addOption(dataDirOption())
    .addOption(jsonOption())
    .action(async ({ dataDir, json, ...filter }: Flags & SandboxFilter) => {
      const boxes = await Sandbox.list({ ...(await connection(dataDir)), ...filter });
      if (json) return printJson(boxes);
      printTable(boxes, {
        ID: (box) => box.id,
        NAME: (box) => box.name,
        STATE: (box) => box.state,
        IMAGE: (box) => box.image,
        ISOLATION: (box) => `${box.isolation} (${box.authority.acceleration})`,
        SIZE: (box) => `${box.cpu} vCPU, ${box.memoryMb} MB, ${box.diskGb} GB`,
        CREATED: (box) => box.createdAt.replace(/\.\d+/, ""),
      });
    });

  program
    .command("rm")
    .description("delete sandboxes")
    .argument("[sandboxes...]", "ids or names")
    .addOption(metadataOption("instead, all with this label"))
    .addOption(dataDirOption())
    .action(async (sandboxes: string[], { dataDir, metadata }: Flags & SandboxFilter) => {
      if (sandboxes.length > 0 === Boolean(metadata))
        throw new Error("Name the sandboxes to delete, or give --metadata, but not both.");
      const options = await connection(dataDir);
      if (metadata) await Sandbox.killAll({ ...options, metadata });
      for (const sandbox of sandboxes) {
        try {
          await (await findSandbox(sandbox, options)).kill();
        } catch (error) {
          say(messageOf(error));
          process.exitCode = KILNBOX_FAILED;
        }
      }
    });
}
