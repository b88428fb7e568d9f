import type { Duplex } from "node:stream";
import type { Guest } from "../../guest-client/guest.ts";
import type { Host } from "../../host/host.ts";
import type { InstanceRecord, Slot } from "../../slots/slots.ts";
import { OverlayDisk } from "../overlay/overlay-disk.ts";
import { CHANNEL_SOCKET, type DiskState, type InstanceHandle, type SaveOptions } from "../runtime.ts";

/** A container. Its memory can't be saved, only frozen where it is. */
export class RuncInstance implements InstanceHandle {
  readonly record: InstanceRecord;
  readonly #slot: Slot;
  readonly #disk: OverlayDisk;

  constructor(host: Host, slot: Slot, record: InstanceRecord) {
    this.record = record;
    this.#slot = slot;
    this.#disk = new OverlayDisk(host, slot, { pid: record.pid, at: "/" });
  }

  connect(): Promise<Duplex> {
    return this.#slot.connect(CHANNEL_SOCKET);
  }

  suspend(): Promise<void> {
    return this.#slot.cgroup.freeze();
  }

  resume(): Promise<void> {
    return this.#slot.cgroup.thaw();
  }

  async stats(): ReturnType<InstanceHandle["stats"]> {
    return { diskBytes: await this.#disk.sizeBytes(), memoryBytes: await this.#slot.cgroup.usedMemoryBytes() };
  }

  async exited(signal: AbortSignal): Promise<string> {
    await this.#slot.whenEnded(this.record.pid, signal);
    return "";
  }

  checkDisk(options: { flush: boolean }): Promise<DiskState> {
    return this.#disk.check(options);
  }

  async bytesToSave({ carryOn }: SaveOptions): Promise<number> {
    return carryOn ? this.#disk.sizeBytes() : 0;
  }

  async save(_guest: Guest, dir: string, options: SaveOptions): ReturnType<InstanceHandle["save"]> {
    if (options.carryOn) await this.#disk.sync(options);
    const suspendedAtMs = performance.now();
    await this.suspend();
    const files = await this.#disk.saveInto(dir, options);
    return { manifest: { runtime: "runc", basis: this.record.basis, files }, suspendedAtMs };
  }

  finish(): Promise<void> {
    return this.suspend();
  }
}
