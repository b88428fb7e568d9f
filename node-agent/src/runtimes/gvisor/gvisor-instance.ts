import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { z } from "zod";
import type { Guest } from "../../guest-client/guest.ts";
import type { Host } from "../../host/host.ts";
import type { Exit } from "../../host/launcher.ts";
import type { InstanceRecord, Slot } from "../../slots/slots.ts";
import { OverlayDisk } from "../overlay/overlay-disk.ts";
import type { DiskState, InstanceHandle, SaveOptions } from "../runtime.ts";
import { GvisorState, IMAGE_PATH, removeImage, takeImage } from "./checkpoint.ts";
import { MAX_DELETED_BYTES } from "./limits.ts";
import { openPipes } from "./pipes.ts";
import { JAILED, runsc } from "./runsc-arguments.ts";
import { runInJail } from "./supervisor.ts";

/** This file is in the slot's folder for as long as gVisor's kernel may be paused, so that the next agent knows too. */
const PAUSED_MARK = "paused";

const State = z.object({ status: z.string() });

export class GvisorInstance implements InstanceHandle {
  readonly record: InstanceRecord;
  readonly #slot: Slot;
  readonly #disk: OverlayDisk;
  readonly #state: GvisorState;
  readonly #programDir: string;
  readonly #exit: Promise<Exit> | undefined;

  /** `exit` is known only to the agent that launched it. */
  constructor(host: Host, slot: Slot, record: InstanceRecord, exit?: Promise<Exit>) {
    this.record = record;
    this.#slot = slot;
    this.#disk = new OverlayDisk(host, slot, { pid: record.pid, at: JAILED.rootfs });
    this.#state = GvisorState.parse(record.state);
    this.#programDir = host.cache.dirOf(this.#state.runtime);
    this.#exit = exit;
  }

  async connect(): Promise<Duplex> {
    const stream = openPipes(this.#slot);
    // A pipe that has had no writer since it was opened never ends, so a guest that had just died would go unnoticed.
    await this.#slot.requireProcess(this.record.pid).catch(() => stream.destroy());
    return stream;
  }

  suspend(): Promise<void> {
    return this.#slot.cgroup.freeze();
  }

  async resume(): Promise<void> {
    await this.#slot.cgroup.thaw();
    const mark = join(this.#slot.dir, PAUSED_MARK);
    if (!existsSync(mark)) return;
    await this.#runsc("resume").catch(async (error: unknown) => {
      if (State.parse(JSON.parse(await this.#runsc("state"))).status !== "running") throw error;
    });
    await removeImage(this.#slot);
    await rm(mark, { force: true });
  }

  async stats(): ReturnType<InstanceHandle["stats"]> {
    return { diskBytes: await this.#disk.sizeBytes(), memoryBytes: await this.#slot.cgroup.usedMemoryBytes() };
  }

  async exited(signal: AbortSignal): Promise<string> {
    await this.#slot.whenEnded(this.record.pid, signal);
    return (await this.#exit)?.output.slice(-2000) ?? "";
  }

  checkDisk(options: { flush: boolean }): Promise<DiskState> {
    return this.#disk.check(options);
  }

  async bytesToSave({ memory, carryOn }: SaveOptions): Promise<number> {
    const { diskBytes, memoryBytes } = await this.stats();
    return (carryOn ? diskBytes : 0) + (memory ? memoryBytes : 0);
  }

  async save(guest: Guest, dir: string, options: SaveOptions): ReturnType<InstanceHandle["save"]> {
    const { basis } = this.record;
    // Most of the writing out is then done while it runs, and a failed disk is found before any memory is saved.
    if (options.carryOn || options.memory) await this.#disk.sync(options);
    const suspendedAtMs = performance.now();
    const unfinished = options.memory ? await this.#checkpoint(guest) : undefined;
    if (!unfinished) await this.suspend();
    const files = await this.#disk.saveInto(dir, options);
    if (!unfinished) return { manifest: { runtime: "gvisor", basis, files }, suspendedAtMs };
    const state = this.#state;
    const memory = { compatibility: state.cpu, program: state.runtime, unfinished, state };
    files.push(...(await takeImage(this.#slot, dir)));
    return { manifest: { runtime: "gvisor", basis, files, memory }, suspendedAtMs };
  }

  finish(): Promise<void> {
    return this.suspend();
  }

  /** Leaves gVisor's kernel paused, so that the disk stays as the saved memory knows it. */
  async #checkpoint(guest: Guest): Promise<{ connections: boolean; frame: boolean }> {
    const { answered } = await guest.freeze({ sync: false });
    await writeFile(join(this.#slot.dir, PAUSED_MARK), "");
    await this.#runsc("pause");
    // Without --direct, the pages would be cached inside the sandbox's own memory limit, which is ten times slower.
    const checkpoint = ["checkpoint", "--leave-running", "--compression=none", "--direct", IMAGE_PATH];
    await runInJail(this.#slot, { argv: runsc(this.#programDir, ...checkpoint), maxDeletedBytes: MAX_DELETED_BYTES });
    // gVisor itself ends a restored sandbox's connections to the world.
    return { connections: false, frame: !answered };
  }

  #runsc(command: string): Promise<string> {
    return runInJail(this.#slot, { argv: runsc(this.#programDir, command) });
  }
}
