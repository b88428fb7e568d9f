import { setTimeout as sleep } from "node:timers/promises";
import type { Account, SandboxMetrics } from "@kilnbox/sdk";
import { type Command, Option } from "commander";
import { durationMs } from "../flags.ts";
import { print, printJson, printTable } from "../terminal.ts";
import { type AccountFlags, accountCommand, accountFor, adminFor } from "./account.ts";
import { metadataOption } from "./sandbox-flags.ts";

const CLEAR_SCREEN = "\x1b[H\x1b[2J";
/** The two headings, the gap, the line that counts the rest, and the cursor's. */
const OTHER_LINES = 5;

const AMOUNTS = {
  cpu: (each: SandboxMetrics): number => each.cpuUsed ?? 0,
  memory: (each: SandboxMetrics): number => each.memoryUsedBytes ?? 0,
  disk: (each: SandboxMetrics): number => each.diskUsedBytes ?? 0,
  network: (each: SandboxMetrics): number => (each.sentBytesPerSecond ?? 0) + (each.receivedBytesPerSecond ?? 0),
};

interface Flags extends AccountFlags {
  sort: keyof typeof AMOUNTS;
  interval?: number;
  once?: boolean;
  allOrgs?: boolean;
  metadata?: Record<string, string>;
}

type Row = SandboxMetrics & { org?: string };

/** Of some sandboxes together. A dash stands for what none of them has said. */
function total(rows: Row[], field: keyof Row, unit: number, digits: number): string {
  const known = rows.map((row) => row[field]).filter((value) => typeof value === "number");
  return known.length > 0 ? (known.reduce((sum, value) => sum + value) / unit).toFixed(digits) : "-";
}

const USE: Record<string, (rows: Row[]) => string> = {
  VCPU: (rows) => `${total(rows, "cpuUsed", 1, 2)}/${Number(total(rows, "cpu", 1, 3))}`,
  "MEMORY MB": (rows) => `${total(rows, "memoryUsedBytes", 2 ** 20, 0)}/${total(rows, "memoryMb", 1, 0)}`,
  "DISK GB": (rows) => `${total(rows, "diskUsedBytes", 2 ** 30, 1)}/${total(rows, "diskGb", 1, 0)}`,
  "SENT KB/S": (rows) => total(rows, "sentBytesPerSecond", 1024, 0),
  "RECEIVED KB/S": (rows) => total(rows, "receivedBytesPerSecond", 1024, 0),
};

function show(rows: Row[], height: number): void {
  const nodes = [...new Set(rows.map(({ node }) => node))].map((id) => rows.filter(({ node }) => node === id));
  printTable(nodes, { NODE: ([first]) => first?.node, SANDBOXES: ({ length }) => length, ...USE });
  print("");
  const shown = rows.slice(0, Math.max(1, height - nodes.length - OTHER_LINES));
  printTable<Row[]>(
    shown.map((row) => [row]),
    {
      SANDBOX: ([row]) => row?.name ?? row?.id,
      ...(rows[0]?.org && { ORG: ([row]) => row?.org }),
      NODE: ([row]) => row?.node,
      ...USE,
    },
  );
  if (shown.length < rows.length) print(`and ${rows.length - shown.length} more`);
}

async function accountsFor(flags: Flags): Promise<{ org?: string; account: Account }[]> {
  if (!flags.allOrgs) return [{ account: await accountFor(flags) }];
  const admin = await adminFor(flags);
  return (await admin.organizations()).map(({ id, name }) => ({ org: name, account: admin.account(id) }));
}

export function addTopCommand(program: Command): void {
  accountCommand(program, "top", "show what is using CPU, memory, disk and network now, by node and by sandbox")
    .addOption(new Option("--all-orgs", "for every organization, with the admin key").conflicts("org"))
    .addOption(metadataOption("only those with this label"))
    .addOption(new Option("--sort <by>", "what comes first").choices(Object.keys(AMOUNTS)).default("cpu"))
    .option("--interval <duration>", "between two looks (default: 2s)", durationMs)
    .option("--once", "look once, as it does when stdout isn't a terminal")
    .action(async (flags: Flags) => {
      const [accounts, amount, { metadata }] = [await accountsFor(flags), AMOUNTS[flags.sort], flags];
      for (;;) {
        const rows: Row[] = [];
        for (const { org, account } of accounts)
          for (const each of await account.metrics({ metadata })) rows.push({ ...each, org });
        rows.sort((a, b) => amount(b) - amount(a));
        if (flags.json) return printJson(rows);
        if (flags.once || !process.stdout.isTTY) return show(rows, Number.POSITIVE_INFINITY);
        process.stdout.write(CLEAR_SCREEN);
        show(rows, process.stdout.rows || 24);
        await sleep(flags.interval ?? 2000);
      }
    });
}
