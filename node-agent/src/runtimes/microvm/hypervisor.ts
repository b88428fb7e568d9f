import type { Duplex } from "node:stream";
import type { RuntimeName } from "@kilnbox/model";
import type { Channel } from "../../guest-client/channel.ts";
import type { Jailed } from "../../host/launcher.ts";
import type { Slot } from "../../slots/slots.ts";
import type { ListedFile, RuntimeState } from "../../storage/manifest.ts";
import type { DiskState, InstanceHandle, SaveOptions, Source } from "../runtime.ts";
import type { Qmp } from "./disks/qmp.ts";
import type { Machine } from "./machine.ts";

// What differs from one VMM to another. MicrovmRuntime does the rest: the KVM probe, templates, and the runtime contract.

export type VmAcceleration = "kvm" | "emulated";

export interface LaunchedVm extends Jailed {
  /** What its instance is recorded with. */
  state: RuntimeState;
  /** Makes the guest run. The channel is connected first. */
  start(): Promise<void>;
}

/** Its output includes its console. */
export interface BootedVm extends Jailed {
  connect(): Promise<Duplex>;
  /** Stops it for good, completes the template in its folder, and names the files that make it up. */
  save(): Promise<string[]>;
}

/** A VMM, set up for this host. What is in a template's or a saved state's folder is its business alone. */
export interface Vmm {
  readonly version: string;
  readonly compatibility: string;
  /** Why memory that was saved with this state can't be restored here, if it can't. */
  objection(saved: RuntimeState): string | undefined;
  /** All that decides whether a template of this VMM's can be restored here. */
  templateKey(machine: Machine): unknown;
  /** Boots the kernel in the slot's jail, with its memory and disk in `templateDir`. */
  boot(slot: Slot, machine: Machine, templateDir: string): Promise<BootedVm>;
  /** Makes a private, copy-on-write copy of the source. */
  launch(slot: Slot, machine: Machine, source: Source): Promise<LaunchedVm>;
}

export interface StopOptions extends Pick<SaveOptions, "memory" | "carryOn"> {
  /** The guest agent has read all that it was sent. */
  answered: boolean;
}

/** A hold on one running VMM. `qmp` is the monitor of whatever has its disks open. */
export interface VmControl extends Pick<InstanceHandle, "connect" | "suspend" | "resume"> {
  checkDisk(): Promise<DiskState>;
  /** The steps of a save, in order. The last two are for one with memory, and each puts its files in the folder. */
  stop(qmp: Qmp, options: StopOptions): Promise<void>;
  saveDevices(dir: string, qmp: Qmp, channel: Channel): Promise<void>;
  saveMemory(dir: string): Promise<ListedFile[]>;
}

export interface Hypervisor {
  readonly name: RuntimeName;
  /** It can do without KVM. */
  readonly emulates: boolean;
  /** It can give a guest KVM of its own, and save such a guest. */
  readonly nests: boolean;
  /** The storage daemon has its disks open, and serves them to it. It also needs a guest's memory in one file to restore it. */
  readonly exportsDisks: boolean;
  /** Why this node lacks it, if it does. */
  readonly unavailable?: string;
  /** Throws if its program won't do. */
  open(acceleration: VmAcceleration): Promise<Vmm>;
  control(slot: Slot, pid: number): VmControl;
}
