import { Account, type ConnectionOptions, Sandbox, type SandboxFilter, type SandboxInfo } from "@kilnbox/sdk";
import { type Command, Option } from "commander";
import { connection } from "../connection.ts";
import { print, printJson, printTable } from "../terminal.ts";
import { jsonCommand } from "./account.ts";
import type { Where } from "./find.ts";
import { metadataOption } from "./sandbox-flags.ts";

type Columns = Record<string, (box: SandboxInfo) => unknown>;
type Flags = Where & SandboxFilter & Partial<Record<"json" | "all" | "quiet" | "labels" | "cost", boolean>>;

const COLUMNS: Columns = {
  ID: (box) => box.id,
  NAME: (box) => box.name,
  STATE: (box) => box.state,
  IMAGE: (box) => box.image,
  ISOLATION: (box) => `${box.isolation} (${box.authority.acceleration})`,
  SIZE: (box) => `${box.cpu} vCPU, ${box.memoryMb} MB, ${box.diskGb} GB`,
  CREATED: (box) => box.createdAt.replace(/\.\d+/, ""),
};

const labelsOf = ({ metadata }: SandboxInfo): string | undefined =>
  Object.entries(metadata)
    .map((pair) => pair.join("="))
    .join(",") || undefined;

async function listAll(options: ConnectionOptions & SandboxFilter): Promise<SandboxInfo[]> {
  // In this order, so that one which ends meanwhile is listed as it ended.
  const found = new Map<string, SandboxInfo>();
  for (const state of [undefined, "killed", "failed"] as const)
    for (const box of await Sandbox.list({ ...options, state })) found.set(box.id, box);
  return [...found.values()].sort((a, b) => b.createdAt.localeCompare(a.createdAt));
}

/** What each has cost since it was made. */
async function costColumn(options: ConnectionOptions, boxes: SandboxInfo[]): Promise<Columns> {
  const from = boxes.at(-1)?.createdAt ?? new Date();
  const { items, currency } = await new Account(options).usage({ from, groupBy: ["sandbox"] });
  const costs = new Map(items.map(({ sandboxId, cost }) => [sandboxId, cost]));
  return { [currency]: ({ id }) => costs.get(id) ?? "0" };
}

export function addListCommand(program: Command): void {
  jsonCommand(program, "ls", "list sandboxes")
    .addOption(new Option("-a, --all", "also those that have ended in the last hour").conflicts("state"))
    .option("--state <state>", "only those in this state")
    .option("--name <name>", "only the one with this name")
    .addOption(metadataOption("only those with this label"))
    .addOption(new Option("-q, --quiet", "print ids alone").conflicts(["json", "labels", "cost"]))
    .option("--labels", "show their labels")
    .addOption(new Option("--cost", "show what each has cost so far").conflicts("json"))
    .action(async ({ dataDir, json, all, quiet, labels, cost, ...filter }: Flags) => {
      const options = await connection(dataDir);
      const boxes = await (all ? listAll({ ...options, ...filter }) : Sandbox.list({ ...options, ...filter }));
      if (json) printJson(boxes);
      else if (quiet) for (const { id } of boxes) print(id);
      else
        printTable(boxes, {
          ...COLUMNS,
          ...(cost && (await costColumn(options, boxes))),
          ...(labels && { LABELS: labelsOf }),
          ...(boxes.some(({ reason }) => reason) && { REASON: ({ reason }) => reason }),
        });
    });
}
