import type { Duplex } from "node:stream";
import type { Exit } from "../../host/launcher.ts";
import type { Plot } from "../../plots.ts";

export interface Machine {
  vcpus: number;
  memoryMb: number;
  diskGb: number;
  /** The read-only file system that the guest sees as its `image` disk. */
  imageFile: string;
}

export interface Vm {
  pid: number;
  /** The byte stream to the guest agent, once the guest runs. */
  ready: Promise<Duplex>;
  /** A booted VM's output includes its console. */
  exited: Promise<Exit>;
}

export interface BootedVm extends Vm {
  /** Stops it for good, completes the template in its folder, and names the files that make it up. */
  save(): Promise<string[]>;
}

/** A VMM. What is in a template's folder, the disk's format included, is its business alone. */
export interface Hypervisor {
  readonly acceleration: "kvm" | "emulated";
  /** All that decides whether a template of this VMM's can be restored here. */
  compatibility(machine: Machine): unknown;
  /** Boots the kernel in the plot's jail, with its memory and disk in `templateDir`. */
  boot(plot: Plot, machine: Machine, templateDir: string): Promise<BootedVm>;
  /** Resumes a private, copy-on-write copy of a template. */
  clone(plot: Plot, machine: Machine, templateDir: string): Promise<Vm>;
}
