import type { Isolation, SandboxSettings, ScreenSize } from "@kilnbox/sdk";
import { type Command, InvalidArgumentError, Option } from "commander";
import { readEnvFile } from "../env-file.ts";
import {
  commaSeparated,
  durationMs,
  keyValue,
  listed,
  type Mounts,
  mount,
  positive,
  TIERS,
  variable,
} from "../flags.ts";

export interface SandboxFlags {
  name?: string;
  image?: string;
  fromSnapshot?: string;
  diskOnly?: boolean;
  isolation?: Isolation;
  cpu?: number;
  memoryMb?: number;
  diskGb?: number;
  env?: Record<string, string>;
  envFile?: Record<string, string>;
  metadata?: Record<string, string>;
  requireKvm?: boolean;
  wait?: number;
  nestedVirtualization?: boolean;
  ephemeral?: boolean;
  desktop?: ScreenSize;
  allow?: string[];
  secret?: string[];
  volume?: Mounts;
}

export const envOption = (): Option =>
  new Option("-e, --env <name=value>", "set a variable; a name alone passes ours on").argParser(variable);
export const envFileOption = (): Option =>
  new Option("--env-file <file>", "set the variables in a .env file; --env goes over them").argParser(
    (file, earlier: object = {}) => ({ ...earlier, ...readEnvFile(file) }),
  );
export const metadataOption = (description: string): Option =>
  new Option("--metadata <key=value>", description).argParser(keyValue);

function screenSize(text: string): ScreenSize {
  const [, width, height] = /^(\d+)x(\d+)$/i.exec(text) ?? [];
  if (width && height) return { width: Number(width), height: Number(height) };
  throw new InvalidArgumentError("Give it as WIDTHxHEIGHT, such as 1920x1080.");
}

export function withSandboxFlags(command: Command): Command {
  return command
    .option("--name <name>", "a name for the sandbox")
    .option(
      "--image <image>",
      "base (the default), code-interpreter, docker, desktop, browser, agents, or one of `kilnbox image ls`",
    )
    .option("--from-snapshot <snapshot>", "start from this snapshot, and with its settings")
    .option("--disk-only", "with --from-snapshot, boot from its disk alone, at any size")
    .addOption(new Option("--isolation <tier>", "its tier (default: dedicated)").choices(TIERS))
    .option("--cpu <n>", "vCPUs, which may be a fraction (default: 1)", positive)
    .option("--memory-mb <n>", "memory (default: 2048)", positive)
    .option("--disk-gb <n>", "writable disk (default: 20)", positive)
    .addOption(envOption())
    .addOption(envFileOption())
    .addOption(metadataOption("a label, by which to find it"))
    .option("--allow <rule>", "a host or range that it may reach, and then nothing else", commaSeparated(listed))
    .option("--secret <name>", "a secret to add to its HTTPS requests", commaSeparated(listed))
    .option("-v, --volume <name:path[:ro]>", "mount a volume", mount)
    .option("--desktop <WxH>", "the size of its screen, if its image has one (default: 1280x800)", screenSize)
    .option("--nested-virtualization", "give it /dev/kvm, where the operator allows that")
    .option("--ephemeral", "keep none of its data: no snapshots, no store, and nothing left when it ends")
    .option("--wait <duration>", "wait this long, in order, for quota or capacity", durationMs)
    .option("--require-kvm", "fail rather than be emulated");
}

export function settingsFrom({
  name,
  image,
  fromSnapshot,
  diskOnly,
  isolation,
  cpu,
  memoryMb,
  diskGb,
  env,
  envFile,
  metadata,
  requireKvm,
  wait,
  nestedVirtualization,
  ephemeral,
  desktop,
  allow,
  secret,
  volume,
}: SandboxFlags): SandboxSettings {
  return {
    name,
    image,
    fromSnapshot,
    memory: diskOnly ? false : undefined,
    isolation,
    cpu,
    memoryMb,
    diskGb,
    env: { ...envFile, ...env },
    metadata,
    egress: allow && { allow },
    secrets: secret?.map((each) => ({ name: each })),
    volumes: volume,
    nestedVirtualization,
    ephemeral,
    desktop,
    placement: { requireKvm },
    waitMs: wait,
  };
}
