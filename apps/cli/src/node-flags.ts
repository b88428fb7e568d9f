import { isIP } from "node:net";
import { InvalidArgumentError, type Option } from "commander";
import {
  commaSeparated,
  durationMs,
  ipv4Range,
  keyValue,
  overcommit,
  type Pools,
  poolSize,
  setting,
  wholeNumber,
} from "./flags.ts";
import { type RuntimeFlags, runtimeOptions } from "./runtime-flags.ts";

export const DEFAULT_OVERCOMMIT = { cpu: 16, memory: 4, disk: 10 };

export const DEFAULT_DISK_WRITE_LIMIT = 250;

export const DEFAULT_POOL_SIZES = 4;

export const DEFAULT_QUEUE_TIMEOUT_MS = 60_000;

/** The flags that `up` hands on to its nodes. */
export interface NodeFlags extends RuntimeFlags {
  pool?: Pools;
  poolSizes?: number;
  acceleration: "auto" | "kvm" | "emulated";
  allowNestedVirtualization?: boolean;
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
    setting(
      "--pool-sizes <n>",
      `how many other sizes get a pool when creates ask for them, on each node (default: ${DEFAULT_POOL_SIZES})`,
    ).argParser(wholeNumber(0, 100)),
    ...runtimeOptions(),
    setting("--acceleration <kind>", "auto emulates where KVM doesn't work; kvm refuses to")
      .choices(["auto", "kvm", "emulated"])
      .default(acceleration),
    setting(
      "--allow-nested-virtualization",
      "let a sandbox ask for /dev/kvm, which exposes more of the host's KVM to it",
    ),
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
    "pool-sizes": flags.poolSizes === undefined ? [] : [String(flags.poolSizes)],
    acceleration: [flags.acceleration],
    runtime: flags.runtime ? [String(flags.runtime)] : [],
    runsc: flags.runsc ? [flags.runsc] : [],
    firecracker: flags.firecracker ? [flags.firecracker] : [],
    "cloud-hypervisor": flags.cloudHypervisor ? [flags.cloudHypervisor] : [],
    overcommit: pairs(flags.overcommit),
    "allow-private": flags.allowPrivate ?? [],
    nameserver: flags.nameserver ?? [],
    "queue-timeout": flags.queueTimeout ? [`${flags.queueTimeout}ms`] : [],
    "disk-write-limit": flags.diskWriteLimit === undefined ? [] : [String(flags.diskWriteLimit)],
    region: flags.region ? [flags.region] : [],
    label: pairs(flags.label),
  };
  const switches = {
    "unsafe-without-seccomp": flags.unsafeWithoutSeccomp,
    "allow-nested-virtualization": flags.allowNestedVirtualization,
  };
  return [
    ...Object.entries(lists).flatMap(([name, values]) => values.map((value) => `--${name}=${value}`)),
    ...Object.entries(switches).flatMap(([name, on]) => (on ? `--${name}` : [])),
  ];
}
