import type { Shape } from "@kilnbox/model";
import { GUEST_AGENT } from "./program.ts";
import { JAILED } from "./runsc-arguments.ts";

const AGENT_IN_GUEST = "/dev/.kilnbox-guest";

/** These are powers over gVisor's kernel, and not over the host's, so root has them all. */
const CAPABILITIES =
  `AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER
  FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE MAC_ADMIN MAC_OVERRIDE MKNOD NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW
  PERFMON SETFCAP SETGID SETPCAP SETUID SYSLOG SYS_ADMIN SYS_BOOT SYS_CHROOT SYS_MODULE SYS_NICE SYS_PACCT SYS_PTRACE SYS_RAWIO
  SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG WAKE_ALARM`
    .split(/\s+/)
    .map((name) => `CAP_${name}`);

/**
 * runsc's config.json. A restore refuses one that differs from the saved sandbox's, so a saved state carries its own, and
 * nothing here may depend on the slot.
 */
export function ociConfig({ memoryMb }: Shape): object {
  return {
    ociVersion: "1.0.2",
    root: { path: JAILED.rootfs },
    process: {
      user: { uid: 0, gid: 0 },
      cwd: "/",
      args: [AGENT_IN_GUEST, "gvisor"],
      env: ["HOME=/"],
      capabilities: { bounding: CAPABILITIES, effective: CAPABILITIES, permitted: CAPABILITIES },
      rlimits: [
        { type: "RLIMIT_NOFILE", soft: 65_536, hard: 65_536 },
        { type: "RLIMIT_CORE", soft: 0, hard: 0 },
      ],
    },
    mounts: [
      {
        type: "tmpfs",
        source: "tmpfs",
        destination: "/dev/shm",
        // No process owns these pages, so if they could fill the sandbox's memory, no command could run to remove them.
        options: ["mode=1777", `size=${Math.floor(memoryMb / 2)}m`],
      },
      { type: "cgroup", source: "cgroup", destination: "/sys/fs/cgroup" },
      {
        type: "bind",
        source: `${JAILED.program}/${GUEST_AGENT}`,
        destination: AGENT_IN_GUEST,
        options: ["bind", "ro", "nosuid", "nodev"],
      },
    ],
    linux: { namespaces: [{ type: "network", path: JAILED.guestNetwork }] },
  };
}
