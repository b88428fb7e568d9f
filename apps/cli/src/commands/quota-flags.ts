import type { Quota, QuotaStanding } from "@kilnbox/sdk";
import type { Command } from "commander";
import { positive, wholeNumber } from "../flags.ts";

/** Commander would turn a parser's null into "". */
const NONE = "none";

export const orNone =
  <T>(parse: (text: string) => T) =>
  (text: string): T | typeof NONE =>
    text === NONE ? NONE : parse(text);

const amount = (text: string): number => (text === "0" ? 0 : positive(text));

export function withQuotaOptions(command: Command): Command {
  return command
    .option("--max-sandboxes <n>", "sandboxes at once, or none for no limit", orNone(wholeNumber(0, 1e9)))
    .option("--max-cpu <n>", "their vCPUs in all", orNone(amount))
    .option("--max-memory-mb <n>", "their memory in all", orNone(wholeNumber(0, 1e12)))
    .option("--max-disk-gb <n>", "their disks in all", orNone(wholeNumber(0, 1e9)))
    .option("--max-storage-gb <n>", "snapshots in all", orNone(amount))
    .option("--max-spend <amount>", "spend in a calendar month");
}

/** The flags that are limits or Stripe's settings, with null for `none`. */
export function limitsIn(flags: object): Partial<Quota> {
  const given = Object.entries(flags).filter(([name]) => /^(max|stripe)[A-Z]/.test(name));
  return Object.fromEntries(given.map(([name, value]) => [name, value === NONE ? null : value]));
}

/** What has a quota: its heading, its limit, and how much of it is held. */
export const QUOTAS: [string, (row: Quota) => unknown, (row: QuotaStanding) => unknown][] = [
  ["SANDBOXES", (row) => row.maxSandboxes, (row) => row.sandboxes],
  ["VCPU", (row) => row.maxCpu, (row) => row.cpu],
  ["MEMORY MB", (row) => row.maxMemoryMb, (row) => row.memoryMb],
  ["DISK GB", (row) => row.maxDiskGb, (row) => row.diskGb],
  ["STORAGE GB", (row) => row.maxStorageGb, (row) => Number((row.storedBytes / 2 ** 30).toFixed(3))],
];

export const LIMIT_COLUMNS: Record<string, (row: Quota) => unknown> = {
  ...Object.fromEntries(QUOTAS.map(([heading, limit]) => [`MAX ${heading}`, limit])),
  "MAX SPEND": (row) => row.maxSpend,
};
