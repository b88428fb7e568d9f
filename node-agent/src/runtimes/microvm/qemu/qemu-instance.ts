import { existsSync } from "node:fs";
import { chown, copyFile, link, readdir, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { writesToVolumes } from "@kilnbox/model";
import { z } from "zod";
import type { Channel } from "../../../guest-client/channel.ts";
import type { Guest } from "../../../guest-client/guest.ts";
import { allocatedBytes } from "../../../host/file-facts.ts";
import type { Host } from "../../../host/host.ts";
import { syncPath } from "../../../host/json-file.ts";
import type { Exit } from "../../../host/launcher.ts";
import { firstUid } from "../../../network/addresses.ts";
import type { InstanceRecord, Slot } from "../../../slots/slots.ts";
import { diskDirOf } from "../../../storage/layers.ts";
import { diskFiles, type ListedFile } from "../../../storage/manifest.ts";
import { CHANNEL_SOCKET, type DiskState, type InstanceHandle, type SaveOptions } from "../../runtime.ts";
import { SHOWN_OUTPUT_CHARS } from "../boot.ts";
import { nodeOf } from "../disks/block-nodes.ts";
import { DiskChain } from "../disks/disk-chain.ts";
import { Qmp } from "../disks/qmp.ts";
import { compatibilityOf, VmmState } from "../guest-cpu.ts";
import { JAILED } from "../jailed.ts";
import type { Machine } from "../machine.ts";
import { FILES, listed } from "../memory-files.ts";

const MAX_DEVICE_BYTES = 16 * 2 ** 20;
const MAX_DRAIN_ROUNDS = 1000;

const Status = z.object({ status: z.string() });

interface Options {
  host: Host;
  slot: Slot;
  machine: Pick<Machine, "diskGb" | "volumes">;
  record: InstanceRecord;
  exited: Promise<Exit> | undefined;
}

/** A disk as a save finds it. `head` is the new layer that a guest which carries on will write to. */
interface SettledDisk {
  disk: DiskChain;
  layers: string[];
  top: string;
  head?: string;
}

export class QemuInstance implements InstanceHandle {
  readonly record: InstanceRecord;
  readonly #host: Host;
  readonly #slot: Slot;
  readonly #disks: DiskChain[];
  readonly #writesToVolumes: boolean;
  readonly #exit: Promise<Exit> | undefined;

  constructor({ host, slot, machine, record, exited }: Options) {
    this.record = record;
    this.#host = host;
    this.#slot = slot;
    this.#disks = DiskChain.allOf(host, slot, machine, record.basis);
    this.#writesToVolumes = writesToVolumes(machine);
    this.#exit = exited;
  }

  connect(): Promise<Duplex> {
    return this.#slot.connect(CHANNEL_SOCKET);
  }

  async suspend(): Promise<void> {
    using qmp = await Qmp.open(this.#slot);
    await qmp.execute("stop");
  }

  async resume(): Promise<void> {
    using qmp = await Qmp.open(this.#slot);
    await qmp.execute("cont");
  }

  async checkDisk(): Promise<DiskState> {
    using qmp = await Qmp.open(this.#slot);
    return Status.parse(await qmp.execute("query-status")).status === "io-error" ? "waiting" : "ok";
  }

  async stats(): ReturnType<InstanceHandle["stats"]> {
    const dir = diskDirOf(this.#slot.dir);
    const diskBytes = await allocatedBytes((await readdir(dir)).map((name) => join(dir, name)));
    return { diskBytes, memoryBytes: await this.#slot.cgroup.usedMemoryBytes() };
  }

  async exited(signal: AbortSignal): Promise<string> {
    await this.#slot.whenEnded(this.record.pid, signal);
    return (await this.#exit)?.output.slice(-SHOWN_OUTPUT_CHARS) ?? "";
  }

  async bytesToSave({ memory }: SaveOptions): Promise<number> {
    return memory ? this.#slot.cgroup.usedMemoryBytes() : 0;
  }

  async finish(guest: Guest): Promise<void> {
    await guest.freeze({ sync: true });
    for (const disk of this.#disks) await disk.settle();
    await this.suspend();
  }

  async save(guest: Guest, dir: string, { memory, carryOn }: SaveOptions): ReturnType<InstanceHandle["save"]> {
    const { pid, basis } = this.record;
    await this.#slot.requireProcess(pid);
    const disks = await this.#settleDisks(carryOn);
    const suspendedAtMs = performance.now();
    // A volume may have to go on without this memory.
    const { answered } = await guest.freeze({ sync: !memory || this.#writesToVolumes });
    {
      using qmp = await Qmp.open(this.#slot);
      await qmp.execute("stop");
      for (const { top, head } of disks)
        if (head) await qmp.execute("blockdev-snapshot", { node: nodeOf(top), overlay: nodeOf(head) });
      if (memory) await this.#saveDevices(qmp, guest.channel, dir);
      for (const { disk, layers, head } of disks) if (head) await disk.merge(qmp, [...layers, head]);
    }
    await Promise.all(disks.map(({ disk, layers }) => disk.sealInto(dir, layers)));
    const manifest = { runtime: "qemu", basis, files: diskFiles(disks.flatMap(({ layers }) => layers)) } as const;
    if (!memory) return { manifest, suspendedAtMs };

    const [connections, files] = await Promise.all([this.#slot.hasConnections(pid), this.#savePages(pid, dir)]);
    const state = VmmState.parse(this.record.state);
    const unfinished = { connections, frame: !answered };
    return {
      suspendedAtMs,
      manifest: {
        ...manifest,
        files: [...manifest.files, listed("devices"), ...files],
        memory: { compatibility: compatibilityOf(state), program: state.runtime, unfinished, state },
      },
    };
  }

  async #settleDisks(carryOn: boolean): Promise<SettledDisk[]> {
    const disks: SettledDisk[] = [];
    for (const disk of this.#disks) {
      const layers = await disk.settle();
      disks.push({ disk, layers, top: layers.at(-1) ?? "" });
    }
    for (const each of carryOn ? disks : []) {
      // Stopping flushes the head, so most of that is done first.
      await syncPath(join(each.disk.dir, each.top));
      using qmp = await Qmp.open(this.#slot);
      each.head = await each.disk.addHead(qmp);
    }
    return disks;
  }

  async #saveDevices(qmp: Qmp, channel: Channel, dir: string): Promise<void> {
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

  async #savePages(pid: number, dir: string): Promise<ListedFile[]> {
    const { assets, launcher } = this.#host;
    await launcher.run([assets.jail, "save-pages", String(pid), JAILED.memory, join(dir, FILES.pages)]);
    const base = join(this.#slot.dir, FILES.memory);
    if (!existsSync(base)) return [listed("pages")];
    await link(base, join(dir, FILES.memory));
    return [listed("pages"), listed("memory")];
  }
}
