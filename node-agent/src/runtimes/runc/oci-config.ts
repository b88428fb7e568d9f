import type { Shape } from "@kilnbox/model";
import { CONTAINER_CGROUP } from "../../host/cgroup.ts";

export const AGENT_IN_JAIL = "/kilnbox-guest";
const ROOT = "/rootfs";
/** On a tmpfs, so that the sandbox's disk holds only what its user put there. */
const AGENT_IN_CONTAINER = "/dev/.kilnbox-guest";

/** Enough for apt, sudo and servers on low ports. None of them gives power over mounts, the network or the agent. */
const CAPABILITIES = [
  "AUDIT_WRITE",
  "CHOWN",
  "DAC_OVERRIDE",
  "FOWNER",
  "FSETID",
  "KILL",
  "NET_BIND_SERVICE",
  "SETFCAP",
  "SETGID",
  "SETPCAP",
  "SETUID",
  "SYS_CHROOT",
].map((name) => `CAP_${name}`);

const INERT = ["nosuid", "noexec", "nodev"];

const MASKED = [
  ...[
    "acpi",
    "asound",
    "cmdline",
    "diskstats",
    "fs",
    "interrupts",
    "kallsyms",
    "kcore",
    "key-users",
    "keys",
    "latency_stats",
  ],
  ...["mdstat", "modules", "partitions", "sched_debug", "scsi", "swaps", "timer_list"],
].map((name) => `/proc/${name}`);
const MASKED_SYSFS = [
  "block",
  "class/block",
  "devices/virtual/block",
  "devices/virtual/dmi",
  "devices/virtual/powercap",
  "firmware",
  "fs/ext4",
].map((name) => `/sys/${name}`);

export interface ContainerOptions {
  hostname: string;
  uid: number;
  shape: Shape;
  hierarchies: string[];
  seccomp: object;
}

/** runc's config.json. Limits aren't here, since they are on the slot's cgroup. */
export function ociConfig({ hostname, uid, shape, hierarchies, seccomp }: ContainerOptions): object {
  const ids = [{ containerID: 0, hostID: uid, size: 65_536 }];
  const size = [shape.memoryMb * 2 ** 20, Math.ceil(shape.cpu)].map(String);
  const mount = (type: string, destination: string, ...options: string[]): object => ({
    type,
    source: type,
    destination,
    options,
  });
  return {
    ociVersion: "1.0.2",
    hostname,
    root: { path: ROOT },
    process: {
      user: { uid: 0, gid: 0 },
      cwd: "/",
      args: [AGENT_IN_CONTAINER, "container", ...hierarchies],
      capabilities: { bounding: CAPABILITIES, effective: CAPABILITIES, permitted: CAPABILITIES },
      rlimits: [
        { type: "RLIMIT_NOFILE", soft: 16_384, hard: 16_384 },
        { type: "RLIMIT_CORE", soft: 0, hard: 0 },
      ],
    },
    mounts: [
      mount("proc", "/proc", ...INERT),
      mount("tmpfs", "/dev", "nosuid", "mode=755", "size=1m"),
      mount("devpts", "/dev/pts", "nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5", "max=128"),
      // No process owns these pages, so if they could fill the sandbox's memory, no command could start to remove them.
      mount("tmpfs", "/dev/shm", "nosuid", "nodev", "mode=1777", `size=${Math.floor(shape.memoryMb / 2)}m`),
      mount("mqueue", "/dev/mqueue", ...INERT),
      mount("sysfs", "/sys", ...INERT, "ro"),
      mount("cgroup", "/sys/fs/cgroup", ...INERT, "ro"),
      {
        type: "bind",
        source: AGENT_IN_JAIL,
        destination: AGENT_IN_CONTAINER,
        options: ["bind", "ro", "nosuid", "nodev"],
      },
    ],
    // It forbids nested user namespaces, and shows the sandbox's size in place of the host's. See guest/container_size.go.
    hooks: { createContainer: [{ path: AGENT_IN_JAIL, args: [AGENT_IN_JAIL, "prepare", ROOT, ...size] }] },
    linux: {
      namespaces: ["user", "mount", "pid", "network", "ipc", "uts", "cgroup"].map((type) => ({ type })),
      uidMappings: ids,
      gidMappings: ids,
      cgroupsPath: `/${CONTAINER_CGROUP}`,
      resources: { devices: [{ allow: false, access: "rwm" }] },
      sysctl: { "net.ipv4.ping_group_range": "0 65535" },
      maskedPaths: [...MASKED, ...MASKED_SYSFS],
      readonlyPaths: ["/proc/bus", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"],
      seccomp,
    },
  };
}
