import { statSync } from "node:fs";
import { isIP } from "node:net";
import { resolve } from "node:path";
import { InvalidArgumentError, Option } from "commander";
import {
  commaSeparated,
  durationMs,
  ipv4Range,
  keyValue,
  overcommit,
  type Pools,
  poolSize,
  wholeNumber,
} from "./flags.ts";

export const DEFAULT_OVERCOMMIT = { cpu: 16, memory: 4, disk: 10 };

export const DEFAULT_DISK_WRITE_LIMIT = 250;

export const DEFAULT_QUEUE_TIMEOUT_MS = 60_000;

/** What can serve the dedicated and hardened tiers in this release. */
export const NODE_RUNTIMES = ["qemu", "gvisor"] as const;
export type RuntimeList = "auto" | (typeof NODE_RUNTIMES)[number][];

export function runtimeList(text: string): RuntimeList {
  if (text === "auto") return text;
  const names = text.split(",").map((given) => NODE_RUNTIMES.find((name) => name === given.trim()));
  if (names.every((name) => name !== undefined)) return [...new Set(names)];
  throw new InvalidArgumentError(
    `Give auto, or any of ${NODE_RUNTIMES.join(" and ")} in order of preference, with commas between them. The shared tier always runs on runc.`,
  );
}

function programPath(text: string): string {
  if (statSync(text, { throwIfNoEntry: false })?.isFile()) return resolve(text);
  throw new InvalidArgumentError("There is no such file. Give the path of runsc in an unpacked release of gVisor.");
}

export function requireUseOfRunsc({ runtime, runsc }: Pick<NodeFlags, "runtime" | "runsc">): void {
  if (runsc && runtime !== "auto" && !runtime?.includes("gvisor"))
    throw new Error(
      "--runsc is for gVisor, which --runtime doesn't name. Name gvisor there, or leave --runsc out. `kilnbox up --reset runsc` drops a saved one.",
    );
}

export const runtimeOptions = (): Option[] => [
  setting(
    "--runtime <list>",
    `what runs the dedicated and hardened tiers: ${NODE_RUNTIMES.join(", ")}, several in order of preference, or auto (default: qemu)`,
  ).argParser(runtimeList),
  setting("--runsc <path>", "the runsc of a gVisor release (default: one that Kilnbox compiles)").argParser(
    programPath,
  ),
];

/** The flags that `up` hands on to its nodes. */
export interface NodeFlags {
  pool?: Pools;
  acceleration: "auto" | "kvm" | "emulated";
  runtime?: RuntimeList;
  runsc?: string;
  overcommit?: Partial<typeof DEFAULT_OVERCOMMIT>;
  allowPrivate?: string[];
  nameserver?: string[];
  queueTimeout?: number;
  diskWriteLimit?: number;
  region?: string;
  label?: Record<string, string>;
}

function address(text: string, earlier: string[] = []): string[] {
  if (!isIP(text)) throw new InvalidArgumentError("Give an IP address.");
  return [...earlier, text];
}

/** A flag that can also be given as KILNBOX_ and its name. */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`KILNBOX_${option.name().toUpperCase().replaceAll("-", "_")}`);
}

export function outboundOptions(): Option[] {
  return [
    setting("--allow-private <cidr>", "a private range that sandboxes and webhooks may reach").argParser(
      commaSeparated(ipv4Range),
    ),
    setting("--nameserver <ip>", "where their DNS queries go (default: the host's)").argParser(commaSeparated(address)),
  ];
}

export function nodeOptions(acceleration: NodeFlags["acceleration"]): Option[] {
  const factors = Object.entries(DEFAULT_OVERCOMMIT)
    .map((pair) => pair.join("="))
    .join(",");
  return [
    setting("--pool <[image/]tier=n>", "sandboxes of the default size to keep ready, on each node").argParser(
      commaSeparated(poolSize),
    ),
    ...runtimeOptions(),
    setting("--acceleration <kind>", "auto emulates where KVM doesn't work; kvm refuses to")
      .choices(["auto", "kvm", "emulated"])
      .default(acceleration),
    setting(
      "--overcommit <resource=n>",
      `how many times the host's resources to hand out (default: ${factors})`,
    ).argParser(commaSeparated(overcommit)),
    ...outboundOptions(),
    setting(
      "--queue-timeout <duration>",
      "how long a start that no pool can serve waits for its turn (default: 60s)",
    ).argParser(durationMs),
    setting(
      "--disk-write-limit <MB/s>",
      `how fast each sandbox may write to its disks, or 0 for no limit (default: ${DEFAULT_DISK_WRITE_LIMIT})`,
    ).argParser(wholeNumber(0, 100_000)),
    setting("--region <name>", "for placement"),
    setting("--label <key=value>", "for placement").argParser(commaSeparated(keyValue)),
  ];
}

export function nodeArguments(flags: NodeFlags): string[] {
  const pairs = (record: object = {}): string[] => Object.entries(record).map((pair) => pair.join("="));
  const lists = {
    pool: pairs(flags.pool),
    acceleration: [flags.acceleration],
    runtime: flags.runtime ? [String(flags.runtime)] : [],
    runsc: flags.runsc ? [flags.runsc] : [],
    overcommit: pairs(flags.overcommit),
    "allow-private": flags.allowPrivate ?? [],
    nameserver: flags.nameserver ?? [],
    "queue-timeout": flags.queueTimeout ? [`${flags.queueTimeout}ms`] : [],
    "disk-write-limit": flags.diskWriteLimit === undefined ? [] : [String(flags.diskWriteLimit)],
    region: flags.region ? [flags.region] : [],
    label: pairs(flags.label),
  };
  return Object.entries(lists).flatMap(([name, values]) => values.map((value) => `--${name}=${value}`));
}
