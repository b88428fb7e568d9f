import { statSync } from "node:fs";
import { resolve } from "node:path";
import { InvalidArgumentError, type Option } from "commander";
import { setting } from "./flags.ts";

/** What can serve the dedicated and hardened tiers in this release. */
export const NODE_RUNTIMES = ["qemu", "firecracker", "cloud-hypervisor", "gvisor"] as const;
export type NodeRuntime = (typeof NODE_RUNTIMES)[number];
export type RuntimeList = "auto" | NodeRuntime[];

/** The paths of the operator's own programs. */
export interface ProgramFlags {
  runsc?: string;
  firecracker?: string;
  cloudHypervisor?: string;
  unsafeWithoutSeccomp?: boolean;
}

export interface RuntimeFlags extends ProgramFlags {
  runtime?: RuntimeList;
}

/** The VMMs that only the operator can supply, in order of preference, each with its key in the flags. */
const VMM_FLAGS = [
  ["firecracker", "firecracker"],
  ["cloud-hypervisor", "cloudHypervisor"],
] as const;

export function runtimeList(text: string): RuntimeList {
  if (text === "auto") return text;
  const names = text.split(",").map((given) => NODE_RUNTIMES.find((name) => name === given.trim()));
  if (names.every((name) => name !== undefined)) return [...new Set(names)];
  throw new InvalidArgumentError(
    `Give auto, or any of ${NODE_RUNTIMES.join(", ")} in order of preference, with commas between them. The shared tier always runs on runc.`,
  );
}

const programPath =
  (what: string) =>
  (text: string): string => {
    if (statSync(text, { throwIfNoEntry: false })?.isFile()) return resolve(text);
    throw new InvalidArgumentError(`There is no such file. Give the path of ${what}.`);
  };

export const programOptions = (): Option[] => [
  setting("--runsc <path>", "the runsc of a gVisor release (default: one that Kilnbox compiles)").argParser(
    programPath("runsc in an unpacked release of gVisor"),
  ),
  setting("--firecracker <path>", "the program of a Firecracker release, to run microVMs on").argParser(
    programPath("the program in an unpacked release of Firecracker"),
  ),
  setting("--cloud-hypervisor <path>", "the program of a Cloud Hypervisor release, to run microVMs on").argParser(
    programPath("the program of a release of Cloud Hypervisor"),
  ),
  setting("--unsafe-without-seccomp", "accept a Firecracker that was built without a seccomp filter"),
];

export const runtimeOptions = (): Option[] => [
  setting(
    "--runtime <list>",
    `what runs the dedicated and hardened tiers: ${NODE_RUNTIMES.join(", ")}, several in order of preference, or auto (default: any VMM whose program is given, and qemu)`,
  ).argParser(runtimeList),
  ...programOptions(),
];

/** Of any flags, those of these that were given. */
export function runtimeFlagsIn(flags: RuntimeFlags): RuntimeFlags {
  const { runtime, runsc, firecracker, cloudHypervisor, unsafeWithoutSeccomp } = flags;
  const all = Object.entries({ runtime, runsc, firecracker, cloudHypervisor, unsafeWithoutSeccomp });
  return Object.fromEntries(all.filter(([, value]) => value !== undefined));
}

/** Of the programs that were given, those that these runtimes use. */
export const programsFor = (runtimes: NodeRuntime[], flags: ProgramFlags): ProgramFlags => ({
  ...(runtimes.includes("gvisor") && { runsc: flags.runsc }),
  ...(runtimes.includes("firecracker") && {
    firecracker: flags.firecracker,
    unsafeWithoutSeccomp: flags.unsafeWithoutSeccomp,
  }),
  ...(runtimes.includes("cloud-hypervisor") && { cloudHypervisor: flags.cloudHypervisor }),
});

/** Only QEMU can emulate. Beside a VMM that can't, it must use KVM too, or the comparison says nothing. */
export const accelerationToCompare = (runtimes: NodeRuntime[]): "auto" | "kvm" =>
  runtimes.includes("firecracker") || runtimes.includes("cloud-hypervisor") ? "kvm" : "auto";

/** As a node takes them. */
export const vmmsIn = (
  flags: ProgramFlags,
): { paths: Record<string, string | undefined>; withoutSeccomp?: boolean } => ({
  paths: Object.fromEntries(VMM_FLAGS.map(([name, key]) => [name, flags[key]])),
  withoutSeccomp: flags.unsafeWithoutSeccomp,
});

export const givenVmms = (flags: ProgramFlags): NodeRuntime[] =>
  VMM_FLAGS.flatMap(([name, key]) => (flags[key] ? name : []));

/** QEMU stays in the default list, since sandboxes may be paused on it. */
export const wantedRuntimes = (flags: RuntimeFlags): RuntimeList => flags.runtime ?? [...givenVmms(flags), "qemu"];

/** Refuses a program that nothing would use, and a VMM that has no program. */
export function requireFittingPrograms(flags: RuntimeFlags): void {
  const wanted = wantedRuntimes(flags);
  if (flags.unsafeWithoutSeccomp && !flags.firecracker)
    throw new Error(
      "--unsafe-without-seccomp is for the program that --firecracker names. Give that too, or leave it out.",
    );
  if (wanted === "auto") return;
  const programs = [
    ["gvisor", "runsc", flags.runsc] as const,
    ...VMM_FLAGS.map(([name, key]) => [name, name, flags[key]] as const),
  ];
  for (const [name, flag, path] of programs) {
    if (path && !wanted.includes(name))
      throw new Error(
        `--${flag} is for the runtime ${name}, which --runtime doesn't name. Name ${name} there, or leave --${flag} out. \`kilnbox up --reset ${flag}\` drops a saved one.`,
      );
    if (!path && name === flag && wanted.includes(name))
      throw new Error(
        `The runtime ${name} needs its makers' program, which Kilnbox doesn't fetch. Give its path with --${flag}.`,
      );
  }
}
