import type { Duplex } from "node:stream";
import type { Acceleration, FailureKind, RuntimeName, SandboxSpec, Start } from "@kilnbox/model";
import type { Guest, Setup } from "../guest-client/guest.ts";
import type { Image } from "../host/image-files.ts";
import type { InstanceRecord, Slot, SlotLimits } from "../slots/slots.ts";
import type { Layers } from "../storage/layers.ts";
import type { Basis, Manifest } from "../storage/manifest.ts";
import type { LocalState } from "../storage/saved-states.ts";

// The contract between the agent and a runtime. A runtime runs guests. The agent owns all else: the slot, the link to the network,
// egress rules, the guest protocol, sealing, upload and the journal. contract.suite.ts tests what this file promises.

/** The socket in a slot's folder at which its guest agent answers. */
export const CHANNEL_SOCKET = "channel";

/** What a runtime can do. The rest of the agent, and the tests, ask these and never ask for a runtime's name. */
export interface Capabilities {
  /** Its guests have a kernel of their own, and don't call the host's. */
  ownKernel: boolean;
  /** That kernel is Linux, so it can mount volumes, and run an image's init and Docker. */
  bootsLinux: boolean;
  /** It can save a guest's memory. Without this, a pause keeps memory by freezing the guest where it is. */
  savesMemory: boolean;
  /** A full host disk only stops its guests. Without this, a full disk breaks a guest's file system. */
  waitsForSpace: boolean;
  /** Its guests are behind a link of their own, and their network namespace routes for them. Without this, they are in the namespace itself. */
  routed: boolean;
}

/** Whether a runtime can be used on this host. The fields are explained in events.proto, since heartbeats carry them. */
export type Fingerprint =
  | {
      usable: true;
      version: string;
      acceleration: Acceleration;
      compatibility?: string;
      nestedVirtualization?: boolean;
    }
  | { usable: false; reason: string };

/** What a guest is given to run on. */
export type Hardware = Pick<SandboxSpec, "shape" | "volumes" | "runtime">;

/** All that a runtime has made ahead for one image and size. */
export interface Template {
  basis: Basis;
  /** How a sandbox starts from it, for the request that prepared it. */
  start: Exclude<Start, "pool">;
  /** It was saved with the image's own programs running, and frozen. */
  programsRunning: boolean;
}

/** What a guest starts from. A saved state without memory is booted. */
export type Source = { kind: "template"; template: Template; volumes?: Layers } | ({ kind: "saved" } & LocalState);

export const basisOf = (source: Source): Basis =>
  source.kind === "template" ? source.template.basis : source.manifest.basis;

export interface CreateRequest {
  hardware: Hardware;
  image: Image;
  source: Source;
  hostname: string;
}

/** A guest whose process and network namespace exist, and which has run none of a tenant's code. */
export interface Created {
  handle: InstanceHandle;
  /** Call it once, after the first `connect`. */
  start(): Promise<void>;
  /** For a guest that boots: what its agent must be told before anything else. */
  setup?: { request: Setup; timeoutMs?: number };
}

/** What is left of a slot whose guest has ended. Its cgroup is gone if the host has restarted. */
export type DeadSlot = Pick<Slot, "dir" | "cgroup">;

export interface Death {
  kind: FailureKind;
  /** In words for its user. */
  reason: string;
  /** What its guest's kernel printed, of any length. */
  console: string;
}

export interface Runtime {
  readonly name: RuntimeName;
  readonly capabilities: Capabilities;
  /** It may start a guest to find out. All but `recover`, `collect` and `uninstall` need a runtime that is usable. */
  fingerprint(): Promise<Fingerprint>;
  /** For the slot's cgroup: the sandbox's own, plus what the runtime needs around it. */
  limitsFor(hardware: Hardware): SlotLimits;
  /** Variables for every command, under the image's. */
  envFor(hardware: Hardware): Record<string, string>;
  /** If it has to boot a guest for this, it first waits for `queueForBoot`. */
  prepare(hardware: Hardware, image: Image, queueForBoot: () => Promise<Disposable | undefined>): Promise<Template>;
  canRestore(manifest: Manifest): Promise<{ ok: true } | { ok: false; reason: string }>;
  /** All that it starts must be in the slot's cgroup and folder, since releasing the slot is the only undo. */
  create(slot: Slot, request: CreateRequest): Promise<Created>;
  /** Takes up a guest that another agent created. It throws `GuestGone` only if that is certain, and destroys nothing. */
  recover(slot: Slot, hardware: Hardware, record: InstanceRecord): Promise<InstanceHandle>;
  /** Why a guest has ended, if the runtime can tell. Ask before its cgroup is removed. */
  explainDeath?(slot: DeadSlot): Promise<Death>;
  /** Rearranges an unsealed saved state so that this many clones share its memory, if that is worth the work. */
  shareMemory?(unsealed: LocalState, clones: number): Promise<Manifest>;
  /** Lets go of what has been removed from the cache. */
  collect?(): Promise<void>;
  /** Removes all that it has on the host outside slots, for a node that has stopped. */
  uninstall?(): Promise<void>;
}

export interface SaveOptions {
  /** Only with the capability `savesMemory`. */
  memory: boolean;
  /** The guest will run again afterwards, so what is saved must not be what it writes to. */
  carryOn: boolean;
  /** Its disk has failed, and is to be saved as it is. */
  salvage?: boolean;
}

/** A disk is `waiting` if its guest has stopped until the host has room, and `failed` if it takes no more writes. */
export type DiskState = "ok" | "waiting" | "failed";

/** A runtime's hold on one guest. It keeps nothing that `recover` couldn't find again from the slot and the record. */
export interface InstanceHandle {
  /** The agent journals this. */
  readonly record: InstanceRecord;
  /** The byte stream to the guest agent. */
  connect(): Promise<Duplex>;
  suspend(): Promise<void>;
  /** Safe to repeat, and undoes a save that was cut short at any step. */
  resume(): Promise<void>;
  /** What it takes of the host's. */
  stats(): Promise<{ diskBytes: number; memoryBytes: number }>;
  /** Waits until the guest has ended, and gives the last that its program printed, if that is known. */
  exited(signal: AbortSignal): Promise<string>;
  /** Bounds what a guest can write to the host outside its disks. Call it every few seconds. */
  trimConsole?(): Promise<void>;
  /** With `flush`, what the host has cached for the guest is first written out. */
  checkDisk(options: { flush: boolean }): Promise<DiskState>;
  /** About how much more of the host's disk a save would take. */
  bytesToSave(options: SaveOptions): Promise<number>;
  /** Fills the folder, and leaves the guest suspended. It does what it can while the guest runs, and says when it stopped that. */
  save(guest: Guest, dir: string, options: SaveOptions): Promise<{ manifest: Manifest; suspendedAtMs: number }>;
  /** Suspends it for good, with all that it has written on its disks. */
  finish(guest: Guest): Promise<void>;
}
