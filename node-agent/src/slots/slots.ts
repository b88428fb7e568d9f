import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { newId, RuntimeName } from "@kilnbox/model";
import { z } from "zod";
import { Cgroup } from "../host/cgroup.ts";
import { bootId } from "../host/cpu.ts";
import { readJson, writeJson } from "../host/json-file.ts";
import { pollUntil, retryBriefly } from "../host/retry.ts";
import type { SlotNumber, SlotNumbers } from "../network/addresses.ts";
import type { Network } from "../network/network.ts";
import type { Journal } from "../storage/journal.ts";
import { type Basis, pinnedIn, type RuntimeState } from "../storage/manifest.ts";
import { ifTorn } from "../storage/record-folder.ts";
import { FORMAT, type SlotRecord } from "../storage/records.ts";

const INSTANCE_FILE = "origin.json";
/** Format 1 keeps the runtime's state inside `basis`. The first release didn't name the runtime. */
const InstanceFile = z.object({
  format: z.literal(FORMAT),
  runtime: RuntimeName.optional(),
  pid: z.int(),
  /** Of the host, when the guest was started. */
  bootId: z.string().optional(),
  basis: z.object({ image: z.string(), template: z.string().optional(), vmm: z.looseObject({}).optional() }),
});

/** What the journal keeps of a guest, so that another agent can take it up. */
export interface InstanceRecord {
  /** A process in the slot's cgroup that lives as long as the guest, and is in the guest's network namespace. */
  pid: number;
  basis: Basis;
  state?: RuntimeState;
}

export interface SlotLimits {
  memoryMb: number;
  tasks: number;
}

/** A guest has certainly ended. No other error says that. */
export class GuestGone extends Error {}

export function ifGone(error: unknown): undefined {
  if (!(error instanceof GuestGone)) throw error;
}

/** The piece of the host that one guest lives on: a folder, a cgroup, and a number that gives its address and uids. */
export interface Slot extends AsyncDisposable {
  readonly id: string;
  readonly dir: string;
  readonly number: SlotNumber;
  readonly cgroup: Cgroup;
  /** Connects to a socket in its folder. The connection ends with the slot at the latest. */
  connect(name: string): Promise<Socket>;
  /** Does nothing for a slot that is offline, whose namespace then has no link to anywhere. */
  attachNetwork(pid: number, options: { router: boolean }): Promise<void>;
  /** Whether a microVM may have a TCP connection open. */
  hasConnections(pid: number): Promise<boolean>;
  recordInstance(runtime: RuntimeName, record: InstanceRecord): Promise<void>;
  /** These two throw `GuestGone` if the guest has ended. */
  readInstance(): Promise<InstanceRecord & { runtime: RuntimeName | undefined }>;
  requireProcess(pid: number): Promise<void>;
  whenEnded(pid: number, signal: AbortSignal): Promise<void>;
  /** For what must be undone before its number is another's. */
  onRelease(undo: () => void): void;
  /** Kills all that runs there and gives everything back. Safe to repeat, and to call on a slot that is half made. */
  release(): Promise<void>;
}

export type SlotRemains = Pick<Slot, "dir" | "cgroup"> & { basis: Basis; hostRestarted: boolean };

export class Slots {
  readonly #journal: Journal;
  readonly #network: Network;
  readonly #numbers: SlotNumbers;
  readonly #dirFd: number;
  readonly #cgroupOf: (id: string) => Cgroup;

  constructor(
    journal: Journal,
    network: Network,
    numbers: SlotNumbers,
    cgroupOf = (id: string): Cgroup => new Cgroup(journal.cgroupRoot, id),
  ) {
    this.#cgroupOf = cgroupOf;
    this.#journal = journal;
    this.#network = network;
    this.#numbers = numbers;
    this.#dirFd = openSync(journal.slotDir(""), "r");
  }

  async acquire({ limits, online }: { limits: SlotLimits; online: boolean }): Promise<Slot> {
    const record = { slot: this.#numbers.acquire(), online };
    const slot = this.adopt(newId("g"), record);
    try {
      await this.#journal.recordSlot(slot.id, record);
      await slot.cgroup.create(limits);
      return slot;
    } catch (error) {
      await slot.release();
      throw error;
    }
  }

  /** Takes charge of a slot that the journal records. */
  adopt(id: string, { slot: number, online }: SlotRecord): Slot {
    this.#numbers.hold(number);
    const cgroup = this.#cgroupOf(id);
    const sockets = new Set<Socket>();
    const undos: (() => void)[] = [];
    let released: Promise<void> | undefined;

    const gone = (): GuestGone => new GuestGone(`The guest of slot ${id} is gone`);
    const requireProcess = async (pid: number): Promise<void> => {
      if (!(await cgroup.holds(pid))) throw gone();
    };
    const giveBack = async (): Promise<void> => {
      for (const socket of sockets) socket.destroy();
      for (const undo of undos) undo();
      await retryBriefly(() => cgroup.remove());
      if (online) await retryBriefly(() => this.#network.detach(number));
      await retryBriefly(() => this.#journal.eraseSlot(id));
      this.#numbers.release(number);
    };
    const release = (): Promise<void> => {
      released ??= giveBack();
      return released;
    };
    return {
      id,
      dir: this.#journal.slotDir(id),
      number,
      cgroup,
      connect: async (name) => {
        // A socket's path may be only 107 bytes long, and the data folder's can be any length.
        const socket = connect(`/proc/self/fd/${this.#dirFd}/${id}/${name}`).on("error", () => {});
        sockets.add(socket.on("close", () => sockets.delete(socket)));
        await once(socket, "connect");
        return socket;
      },
      attachNetwork: async (pid, { router }) => {
        if (online) await this.#network.attach({ number, pid, cgroup: id, router });
      },
      hasConnections: async (pid) => online && this.#network.hasConnections(pid, id),
      recordInstance: (runtime, { pid, basis, state }) =>
        writeJson(this.#instanceFile(id), {
          format: FORMAT,
          runtime,
          pid,
          bootId: bootId(),
          basis: { ...basis, vmm: state },
        }),
      readInstance: async () => {
        // Only a crash of the host tears the file.
        const file = await readJson(this.#instanceFile(id), InstanceFile).catch(ifTorn);
        if (!file) throw gone();
        await requireProcess(file.pid);
        const { vmm: state, ...basis } = file.basis;
        return { runtime: file.runtime, pid: file.pid, basis, state };
      },
      requireProcess,
      whenEnded: async (pid, signal) => {
        await pollUntil(async () => !(await cgroup.holds(pid)), { signal, maxWaitMs: 200 });
        signal.throwIfAborted();
      },
      onRelease: (undo) => (released ? undo() : void undos.push(undo)),
      release,
      [Symbol.asyncDispose]: release,
    };
  }

  /** What is known of a slot's guest, which may have ended. Gives nothing if a crash of the host has torn the record. */
  async remainsOf(id: string): Promise<SlotRemains | undefined> {
    const file = await readJson(this.#instanceFile(id), InstanceFile).catch(ifTorn);
    if (!file) return undefined;
    const [{ image, template }, hostRestarted] = [file.basis, (file.bootId ?? bootId()) !== bootId()];
    return { dir: this.#journal.slotDir(id), cgroup: this.#cgroupOf(id), basis: { image, template }, hostRestarted };
  }

  /** For a folder whose record is missing or torn, so that its number isn't known. */
  async sweep(id: string): Promise<void> {
    await this.#cgroupOf(id).remove();
    await this.#journal.eraseSlot(id);
  }

  async pinned(): Promise<string[]> {
    const ids = await readdir(this.#journal.slotDir(""));
    const files = await Promise.all(ids.map((id) => readJson(this.#instanceFile(id), InstanceFile)));
    return files.flatMap((file) => (file ? pinnedIn(file.basis) : []));
  }

  #instanceFile(id: string): string {
    return join(this.#journal.slotDir(id), INSTANCE_FILE);
  }

  close(): void {
    closeSync(this.#dirFd);
  }
}
