import { volumeDevicesOf } from "./disks/block-nodes.ts";
import type { Machine } from "./machine.ts";

/** What a guest agent must know of its VMM. The fields are explained in guest/boot_options.go. */
export interface VmmOptions {
  vsock?: boolean;
  disks?: string[];
}

/** The guest kernel's command line, a word each. */
export function kernelArguments(machine: Machine, vmm: VmmOptions = {}): string[] {
  const kernel = ["console=ttyS0", "quiet", "loglevel=3", "panic=-1", "reboot=t"];
  // A huge page would make a clone copy 2 MiB for each byte that it touches.
  kernel.push("transparent_hugepage=never");
  // Book-keeping that no one reads, and that wakes an idle guest.
  kernel.push("audit=0", "psi=0", "nowatchdog", "noautogroup");
  // The other security modules are asked at every system call, and only an init or a container engine would give them a policy.
  if (!machine.boot.engines && !machine.boot.init) kernel.push("lsm=landlock,yama");
  const options = { ...machine.boot, slots: volumeDevicesOf(machine), ...vmm };
  return [...kernel, `kilnbox=${Buffer.from(JSON.stringify(options)).toString("base64url")}`];
}
