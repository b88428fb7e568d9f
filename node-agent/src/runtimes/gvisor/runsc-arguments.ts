import { hasHelpers } from "./program.ts";

/** Where things are in the jail. */
export const JAILED = {
  jail: "/kilnbox-jail",
  program: "/gvisor",
  bundle: "/bundle",
  rootfs: "/rootfs",
  /** The one folder beside the disk that it can write to. */
  own: "/own",
  memoryStat: "/cgroup/memory.stat",
  taskCount: "/cgroup/pids.current",
  oomKills: "/cgroup/memory.events",
  guestNetwork: "/ns/net",
} as const;

/** In the jail's own folder. */
export const OWN = { state: "state", image: "image", pid: "pid", panic: "panic.log" } as const;

/** Each jail has one sandbox, and a restore needs the name that it was saved under. */
const SANDBOX = "sandbox";

const FLAGS = [
  `--root=${JAILED.own}/${OWN.state}`,
  `--panic-log=${JAILED.own}/${OWN.panic}`,
  "--platform=systrap",
  "--host-settings=ignore",
  // The limits are on the slot's cgroup, and the guest agent divides up the one that gVisor shows it.
  "--ignore-cgroups",
  "--in-sandbox-cgroup=v2",
  // The disk is the host's overlay. gVisor's own would keep every file's metadata in memory, and be lost with the sandbox.
  "--overlay2=none",
  "--network=sandbox",
  "--gofer-network-namespace=host",
  // The host forgets a sandbox's connections with its slot, so a program that waited on one after a restore would wait for ever.
  "--allow-live-tcp-migration=false",
  // For sudo and ping.
  "--allow-suid",
  "--net-raw",
];

/** `programDir` is the folder of the cache that is bound at `JAILED.program`. */
export function runsc(programDir: string, ...command: string[]): string[] {
  const fallback = hasHelpers(programDir) ? [] : ["--sidecar-usage-policy=LEGACY_DEPRECATED_SLOW_EMBEDDED_FALLBACK"];
  return [`${JAILED.program}/runsc`, ...FLAGS, ...fallback, ...command, SANDBOX];
}
