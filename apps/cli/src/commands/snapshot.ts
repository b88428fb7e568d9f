import { LIMITS } from "@kilnbox/model/limits";
import { Snapshots } from "@kilnbox/sdk";
import type { Command } from "commander";
import { connection } from "../connection.ts";
import { dataDirOption, jsonOption, wholeNumber } from "../flags.ts";
import { print, printJson, printTable, say } from "../terminal.ts";
import { onSandbox, sandboxFrom, type Where } from "./find.ts";

interface Flags extends Where {
  json?: boolean;
}

const poolSize = wholeNumber(0, LIMITS.maxSnapshotPoolSize);
const snapshotsAt = async ({ dataDir }: Where): Promise<Snapshots> => new Snapshots(await connection(dataDir));

export function addSnapshotCommands(program: Command): void {
  const group = program.command("snapshot").description("save sandboxes, to start from or go back to");

  onSandbox(group, "create", "save a sandbox as it is now, and print the snapshot's id")
    .option("--name <name>", "a name for the snapshot")
    .option("--move-name", "take that name from any snapshot that has it")
    .option("--pool <n>", "how many sandboxes of it to keep ready", poolSize)
    .addOption(jsonOption())
    .action(async (sandbox: string, flags: Flags & { name?: string; moveName?: boolean; pool?: number }) => {
      const { name, moveName, pool } = flags;
      const snapshot = await (await sandboxFrom(sandbox, flags)).snapshot({ name, moveName, poolSize: pool });
      if (flags.json) return printJson(snapshot);
      if (!snapshot.memory) say("The snapshot has the sandbox's disk, and not its memory or its processes.");
      print(snapshot.id);
    });

  group
    .command("ls")
    .description("list snapshots")
    .addOption(dataDirOption())
    .addOption(jsonOption())
    .action(async (flags: Flags) => {
      const snapshots = await (await snapshotsAt(flags)).list();
      if (flags.json) return printJson(snapshots);
      printTable(snapshots, {
        ID: (each) => each.id,
        NAME: (each) => each.name,
        KIND: (each) => each.kind,
        SANDBOX: (each) => each.sandboxId,
        MEMORY: (each) => (each.memory ? "yes" : "no"),
        SIZE: (each) => `${Math.ceil(each.sizeBytes / 2 ** 20)} MB`,
        POOL: (each) => each.poolSize,
        CREATED: (each) => each.createdAt.replace(/\.\d+/, ""),
      });
    });

  onSandbox(group, "revert", "discard a sandbox's memory and disk for a snapshot's")
    .argument("<snapshot>", "its id or name")
    .option("--no-memory", "boot from the snapshot's disk alone")
    .action(async (sandbox: string, snapshot: string, flags: Where & { memory: boolean }) => {
      await (await sandboxFrom(sandbox, flags)).revert(snapshot, { memory: flags.memory });
    });

  group
    .command("pool")
    .description("set how many sandboxes of a snapshot to keep ready")
    .argument("<snapshot>", "its id or name")
    .argument("<n>", "how many", poolSize)
    .addOption(dataDirOption())
    .action(async (snapshot: string, size: number, flags: Where) => {
      await (await snapshotsAt(flags)).update(snapshot, { poolSize: size });
    });

  group
    .command("rm")
    .description("delete snapshots")
    .argument("<snapshots...>", "ids or names")
    .addOption(dataDirOption())
    .action(async (names: string[], flags: Where) => {
      const snapshots = await snapshotsAt(flags);
      for (const name of names) await snapshots.delete(name);
    });
}
