import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { type RuntimeName, writesToVolumes } from "@kilnbox/model";
import type { Guest } from "../../guest-client/guest.ts";
import { allocatedBytes } from "../../host/file-facts.ts";
import type { Host } from "../../host/host.ts";
import { syncPath } from "../../host/json-file.ts";
import type { Exit } from "../../host/launcher.ts";
import type { InstanceRecord, Slot } from "../../slots/slots.ts";
import { diskDirOf } from "../../storage/layers.ts";
import { diskFiles } from "../../storage/manifest.ts";
import type { DiskState, InstanceHandle, SaveOptions } from "../runtime.ts";
import { SHOWN_OUTPUT_CHARS } from "./boot.ts";
import { trimConsole } from "./console.ts";
import { nodeOf } from "./disks/block-nodes.ts";
import { DiskChain } from "./disks/disk-chain.ts";
import { Qmp } from "./disks/qmp.ts";
import { compatibilityOf, VmmState } from "./guest-cpu.ts";
import type { Hypervisor, VmControl } from "./hypervisor.ts";
import type { Machine } from "./machine.ts";
import { listed } from "./memory-files.ts";

interface Options {
  host: Host;
  hypervisor: Hypervisor;
  slot: Slot;
  machine: Pick<Machine, "diskGb" | "volumes">;
  record: InstanceRecord;
  /** Known only to the agent that launched it. */
  exited?: Promise<Exit>;
}

/** A disk as a save finds it. `head` is the new layer that a guest which carries on will write to. */
interface SettledDisk {
  disk: DiskChain;
  layers: string[];
  top: string;
  head?: string;
}

/** A running microVM, on any VMM. */
export class MicrovmInstance implements InstanceHandle {
  readonly record: InstanceRecord;
  readonly #runtime: RuntimeName;
  readonly #vm: VmControl;
  readonly #slot: Slot;
  readonly #disks: DiskChain[];
  readonly #exportsDisks: boolean;
  readonly #writesToVolumes: boolean;
  readonly #exit: Promise<Exit> | undefined;

  constructor({ host, hypervisor, slot, machine, record, exited }: Options) {
    this.record = record;
    this.#runtime = hypervisor.name;
    this.#vm = hypervisor.control(slot, record.pid);
    this.#slot = slot;
    this.#exportsDisks = hypervisor.exportsDisks;
    this.#disks = DiskChain.allOf({ host, slot, exported: hypervisor.exportsDisks }, machine, record.basis);
    this.#writesToVolumes = writesToVolumes(machine);
    this.#exit = exited;
  }

  connect(): Promise<Duplex> {
    return this.#vm.connect();
  }

  suspend(): Promise<void> {
    return this.#vm.suspend();
  }

  resume(): Promise<void> {
    return this.#vm.resume();
  }

  checkDisk(): Promise<DiskState> {
    return this.#vm.checkDisk();
  }

  trimConsole(): Promise<void> {
    return trimConsole(this.#slot);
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
    // The storage daemon has no command that flushes a disk, but it flushes a layer when it puts another over it.
    const disks = await this.#settleDisks({ newHeads: carryOn || this.#exportsDisks });
    const suspendedAtMs = performance.now();
    // A volume may have to go on without this memory.
    const { answered } = await guest.freeze({ sync: !memory || this.#writesToVolumes });
    {
      using qmp = await Qmp.open(this.#slot);
      await this.#vm.stop(qmp, { memory, carryOn, answered });
      for (const { top, head } of disks)
        if (head) await qmp.execute("blockdev-snapshot", { node: nodeOf(top), overlay: nodeOf(head) });
      if (memory) await this.#vm.saveDevices(dir, qmp, guest.channel);
      for (const { disk, layers, head } of disks) if (head && carryOn) await disk.merge(qmp, [...layers, head]);
    }
    await Promise.all(disks.map(({ disk, layers }) => disk.sealInto(dir, layers)));
    const manifest = { runtime: this.#runtime, basis, files: diskFiles(disks.flatMap(({ layers }) => layers)) };
    if (!memory) return { manifest, suspendedAtMs };

    const [connections, files] = await Promise.all([this.#slot.hasConnections(pid), this.#vm.saveMemory(dir)]);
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

  async #settleDisks({ newHeads }: { newHeads: boolean }): Promise<SettledDisk[]> {
    const disks: SettledDisk[] = [];
    for (const disk of this.#disks) {
      const layers = await disk.settle();
      disks.push({ disk, layers, top: layers.at(-1) ?? "" });
    }
    for (const each of newHeads ? disks : []) {
      // Stopping flushes the head, so most of that is done first.
      await syncPath(join(each.disk.dir, each.top));
      using qmp = await Qmp.open(this.#slot);
      each.head = await each.disk.addHead(qmp);
    }
    return disks;
  }
}
