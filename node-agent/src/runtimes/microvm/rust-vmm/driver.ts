import type { Assets } from "../../../host/assets.ts";
import type { JailSpec } from "../../../host/launcher.ts";
import type { Slot } from "../../../slots/slots.ts";
import type { Machine } from "../machine.ts";

// Firecracker and Cloud Hypervisor are both built on the rust-vmm crates, and are run alike: the operator's program, with an HTTP API,
// a vsock for the channel, and raw disks that the storage daemon serves. A driver has what differs between them.

export type RustVmmName = "firecracker" | "cloud-hypervisor";

/** One VMM to start. `start` is called once the jail has been built. */
export interface Launch {
  args: string[];
  binds: JailSpec["binds"];
  start(): Promise<void>;
}

export interface BootRequest {
  slot: Slot;
  machine: Machine;
  /** An empty file of the memory's size. */
  memoryFile: string;
  /** A template's console is kept, and its memory must end up in that file. */
  isTemplate: boolean;
}

/** The part of a driver that acts on one running VMM. */
export interface Monitor {
  pause(): Promise<void>;
  /** For a paused guest. */
  saveDevices(): Promise<Buffer>;
  /** Does nothing to a guest that isn't paused. */
  resume(): Promise<void>;
  /** Tells the guest that a disk's file has another size than when it was saved. */
  announceSize(device: string, bytes: number): Promise<void>;
}

export interface Driver {
  readonly name: RustVmmName;
  /** Its makers' name for it. */
  readonly title: string;
  /** The release that Kilnbox is tested with. An older series is refused. */
  readonly testedVersion: string;
  /** Finds the version in what `--version` prints. */
  readonly versionPattern: RegExp;
  /** It can save a guest that runs guests of its own. */
  readonly nests: boolean;
  readonly opensTapByName: boolean;
  /** A packet that a guest sent before its tap was up would end its network for good, and its next pause would never finish. */
  readonly needsTapUp: boolean;
  /** A booted guest's memory is a private mapping of `memoryFile`. Otherwise each save writes the memory to that file. */
  readonly bootsOnMappedFile: boolean;
  /** For a VMM that can be built without a seccomp filter. */
  hasSeccomp?(program: string): Promise<boolean>;
  kernel(assets: Assets): string;
  /** All that a template and its clones must agree on. */
  hardware(machine: Machine): unknown;
  boot(request: BootRequest): Promise<Launch>;
  /** Its memory is at JAILED.memory, whole. */
  restore(slot: Slot, devicesFile: string): Promise<Launch>;
  monitor(slot: Slot): Monitor;
}
