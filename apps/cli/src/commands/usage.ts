import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { hasCode } from "@kilnbox/errors";
import type { ExportFormat, MetricsSample, UsageDimension, UsageItem } from "@kilnbox/sdk";
import { type Command, Option } from "commander";
import { bar } from "../chart.ts";
import { commaSeparated, instant, jsonOption, keyValue, listed } from "../flags.ts";
import { printJson, printTable, say } from "../terminal.ts";
import { type AccountFlags, accountCommand, accountFor } from "./account.ts";
import { onSandbox, sandboxFrom } from "./find.ts";
import { addStripeCommands } from "./stripe.ts";

const DAY_MS = 86_400_000;
const BAR_WIDTH = 24;

interface Flags extends AccountFlags {
  from?: string;
  to?: string;
  sandbox?: string;
  key?: string;
  metadata?: Record<string, string>;
  groupBy?: UsageDimension[];
  export?: ExportFormat;
  complete?: boolean;
}

function nameOf(item: UsageItem, dimension: UsageDimension): unknown {
  if (dimension === "hour") return item.from?.slice(0, 16).replace("T", " ");
  if (dimension === "day") return item.from?.slice(0, 10);
  if (dimension.startsWith("sandbox")) return item.sandboxId ?? item.snapshotId;
  return dimension.startsWith("key") ? item.keyId : item.metadata?.[dimension.slice("metadata.".length)];
}

async function showUsage(flags: Flags): Promise<void> {
  const account = await accountFor(flags);
  const { to, sandbox: sandboxId, key: keyId, metadata, complete } = flags;
  const filter = { from: flags.from, to, sandboxId, keyId, metadata, complete };
  if (flags.export) {
    const lines = Readable.from(await account.exportUsage({ ...filter, format: flags.export }));
    return pipeline(lines, process.stdout, { end: false }).catch((error: unknown) => {
      if (!hasCode(error, "EPIPE")) throw new Error("The export was cut short. Run it again.", { cause: error });
    });
  }
  const endMs = Date.parse(to ?? "") || Date.now();
  const from = flags.from ?? new Date(endMs - DAY_MS).toISOString();
  const groupBy = flags.groupBy ?? [endMs - Date.parse(from) > 2 * DAY_MS ? "day" : "hour"];
  const usage = await account.usage({ ...filter, from, groupBy });
  if (flags.json) return printJson(usage);
  const { items, currency, completeThrough } = usage;
  if (items.length === 0) return say(`Nothing was used since ${from}.`);

  const priced = items.some(({ cost }) => cost !== "0");
  const size = ({ cost, seconds }: UsageItem): number => (priced ? Number(cost) : seconds);
  const most = Math.max(...items.map(size));
  printTable<UsageItem>(items, {
    ...Object.fromEntries(
      groupBy.map((dimension) => [dimension.toUpperCase(), (item: UsageItem) => nameOf(item, dimension)]),
    ),
    SECONDS: (item) => item.seconds.toFixed(1),
    "VCPU SECONDS": (item) => item.provisionedCpuSeconds.toFixed(1),
    USED: (item) => item.usedCpuSeconds.toFixed(1),
    "EGRESS MB": (item) => (item.egressBytes / 2 ** 20).toFixed(1),
    [currency]: (item) => item.cost,
    "": (item) => bar(size(item), most, BAR_WIDTH),
  });
  say(`Bars are ${priced ? "cost" : "seconds"}, and times are UTC. Complete through ${completeThrough}.`);
}

const scaled = (bytes: number | null, unit: number): string => (bytes === null ? "-" : (bytes / unit).toFixed(1));

const printHistory = (samples: MetricsSample[]): void =>
  printTable(samples, {
    AT: ({ at }) => at.replace(/\.\d+/, ""),
    VCPU: (each) => each.cpuUsed,
    "MEMORY MB": (each) => scaled(each.memoryUsedBytes, 2 ** 20),
    "DISK GB": (each) => scaled(each.diskUsedBytes, 2 ** 30),
    "SENT MB": (each) => scaled(each.sentBytes, 2 ** 20),
    "RECEIVED MB": (each) => scaled(each.receivedBytes, 2 ** 20),
  });

export function addUsageCommands(program: Command): void {
  accountCommand(program, "usage", "chart usage and its cost, or export it")
    .option("--from <time>", "since this time, or this long ago (default: a day, or all for an export)", instant(-1))
    .option("--to <time>", "until this time, or this long ago", instant(-1))
    .option("--sandbox <sandbox>", "only this one's, by its id or name")
    .option("--key <id>", "only of what this key made")
    .option("--metadata <key=value>", "only what had this label", keyValue)
    .option(
      "--group-by <what>",
      "sandbox, key, metadata.KEY, hour or day (default: hour or day)",
      commaSeparated(listed),
    )
    .option("--complete", "only what will never change")
    .addOption(
      new Option("--export <format>", "stream every line")
        .choices(["csv", "jsonl", "focus", "cloudevents"])
        .conflicts(["groupBy", "json"]),
    )
    .action(showUsage);
  addStripeCommands(program);

  onSandbox(program, "stats", "show the CPU, memory and disk that a sandbox uses now")
    .option("--history", "instead, every 10 seconds of the last hour that it ran")
    .addOption(jsonOption())
    .action(async (sandbox: string, flags: AccountFlags & { history?: boolean }) => {
      const box = await sandboxFrom(sandbox, flags);
      if (flags.history) return (flags.json ? printJson : printHistory)(await box.metricsHistory());
      const metrics = await box.metrics();
      if (flags.json) return printJson(metrics);
      printTable([metrics], {
        VCPU: ({ cpuUsed, cpu }) => `${cpuUsed ?? "-"}/${cpu}`,
        "MEMORY MB": ({ memoryUsedBytes, memoryMb }) => `${scaled(memoryUsedBytes, 2 ** 20)}/${memoryMb}`,
        "DISK GB": ({ diskUsedBytes, diskGb }) => `${scaled(diskUsedBytes, 2 ** 30)}/${diskGb}`,
      });
    });
}
