import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { ServiceError } from "@kilnbox/errors";
import type { Host } from "../../../host/host.ts";
import type { Slot } from "../../../slots/slots.ts";
import type { ListedFile } from "../../../storage/manifest.ts";
import type { DiskState } from "../../runtime.ts";
import type { StopOptions, VmControl } from "../hypervisor.ts";
import { FILES, listed, savePages } from "../memory-files.ts";
import type { Driver, Monitor } from "./driver.ts";
import { connectToVmm } from "./run-folder.ts";
import { LIFELINE_SOCKET } from "./storage-daemon.ts";
import { VSOCK_SOCKET, VsockStream } from "./vsock-stream.ts";

const HANG_UP_TIMEOUT_MS = 30_000;

/** The file in a slot to which a VMM writes the memory of a guest that didn't boot on a mapped file. */
export const WRITTEN_MEMORY = "written-memory";

export class RustVmmControl implements VmControl {
  readonly #host: Host;
  readonly #slot: Slot;
  readonly #pid: number;
  readonly #monitor: Monitor;
  #stream: VsockStream | undefined;

  constructor(host: Host, driver: Driver, slot: Slot, pid: number) {
    this.#host = host;
    this.#slot = slot;
    this.#pid = pid;
    this.#monitor = driver.monitor(slot);
  }

  async connect(): Promise<Duplex> {
    const slot = this.#slot;
    this.#stream = new VsockStream(() => connectToVmm(slot, VSOCK_SOCKET), await slot.connect(LIFELINE_SOCKET));
    return this.#stream;
  }

  /** Not by the VMM's own pause, which Firecracker can't end without dropping the channel. */
  suspend(): Promise<void> {
    return this.#signal("SIGSTOP");
  }

  async resume(): Promise<void> {
    await this.#signal("SIGCONT");
    await this.#monitor.resume();
  }

  /** The host keeps no write of the storage daemon's that it has no room for, and only the guest hears of one that it refuses. */
  async checkDisk(): Promise<DiskState> {
    await this.#slot.requireProcess(this.#pid);
    return "ok";
  }

  async stop(_qmp: unknown, { memory, carryOn, answered }: StopOptions): Promise<void> {
    if (!memory) return this.suspend();
    const hungUp = answered && (await this.#stream?.hangUp(AbortSignal.timeout(HANG_UP_TIMEOUT_MS)));
    // A pause goes ahead, since its next channel starts afresh.
    if (!hungUp && carryOn)
      throw new ServiceError(
        "sandbox_unresponsive",
        "The sandbox is too busy to be copied. Retry shortly, or pause it first.",
      );
    await this.#monitor.pause();
  }

  async saveDevices(dir: string): Promise<void> {
    await writeFile(join(dir, FILES.devices), await this.#monitor.saveDevices());
  }

  async saveMemory(dir: string): Promise<ListedFile[]> {
    const { assets, launcher } = this.#host;
    const written = join(this.#slot.dir, WRITTEN_MEMORY);
    if (!existsSync(written)) return savePages(this.#host, this.#slot, this.#pid, dir);
    await launcher.run([assets.jail, "copy", written, join(dir, FILES.memory)]);
    return [listed("memory")];
  }

  async #signal(name: NodeJS.Signals): Promise<void> {
    await this.#slot.requireProcess(this.#pid);
    process.kill(this.#pid, name);
  }
}
