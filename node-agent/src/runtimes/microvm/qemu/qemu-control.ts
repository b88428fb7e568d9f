import { chown, copyFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { z } from "zod";
import type { Channel } from "../../../guest-client/channel.ts";
import type { Host } from "../../../host/host.ts";
import { firstUid } from "../../../network/addresses.ts";
import type { Slot } from "../../../slots/slots.ts";
import { diskDirOf } from "../../../storage/layers.ts";
import type { ListedFile } from "../../../storage/manifest.ts";
import { CHANNEL_SOCKET, type DiskState } from "../../runtime.ts";
import { Qmp } from "../disks/qmp.ts";
import type { VmControl } from "../hypervisor.ts";
import { JAILED } from "../jailed.ts";
import { FILES, MAX_DEVICE_BYTES, savePages } from "../memory-files.ts";

const MAX_DRAIN_ROUNDS = 1000;

const Status = z.object({ status: z.string() });

export class QemuControl implements VmControl {
  readonly #host: Host;
  readonly #slot: Slot;
  readonly #pid: number;

  constructor(host: Host, slot: Slot, pid: number) {
    this.#host = host;
    this.#slot = slot;
    this.#pid = pid;
  }

  connect(): Promise<Duplex> {
    return this.#slot.connect(CHANNEL_SOCKET);
  }

  async suspend(): Promise<void> {
    using qmp = await Qmp.open(this.#slot);
    await this.stop(qmp);
  }

  async resume(): Promise<void> {
    using qmp = await Qmp.open(this.#slot);
    await qmp.execute("cont");
  }

  async checkDisk(): Promise<DiskState> {
    using qmp = await Qmp.open(this.#slot);
    return Status.parse(await qmp.execute("query-status")).status === "io-error" ? "waiting" : "ok";
  }

  async stop(qmp: Qmp): Promise<void> {
    await qmp.execute("stop");
  }

  async saveDevices(dir: string, qmp: Qmp, channel: Channel): Promise<void> {
    // QEMU goes on emptying the serial port of a stopped guest, which changes both its devices and its memory.
    for (let round = 0, seen = -1; seen !== channel.receivedBytes && round < MAX_DRAIN_ROUNDS; round++) {
      seen = channel.receivedBytes;
      await qmp.execute("query-status");
      await qmp.execute("query-status");
    }
    const written = join(diskDirOf(this.#slot.dir), FILES.devices);
    const uid = firstUid(this.#slot.number);
    await writeFile(written, "", { mode: 0o600 });
    await chown(written, uid, uid);
    await qmp.execute("xen-save-devices-state", { filename: join(JAILED.own, FILES.devices), live: false });
    if ((await stat(written)).size > MAX_DEVICE_BYTES) throw new Error("QEMU's device state is too large");
    await copyFile(written, join(dir, FILES.devices));
    await rm(written);
  }

  saveMemory(dir: string): Promise<ListedFile[]> {
    return savePages(this.#host, this.#slot, this.#pid, dir);
  }
}
