import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { RuntimeName } from "@kilnbox/model";
import type { Host } from "../../host/host.ts";
import type { Image } from "../../host/image-files.ts";
import { GuestGone, type InstanceRecord, type Slot, type SlotLimits } from "../../slots/slots.ts";
import { RAW_DISK } from "../../storage/layers.ts";
import { diskFiles, type Manifest } from "../../storage/manifest.ts";
import {
  basisOf,
  type Capabilities,
  type Created,
  type CreateRequest,
  type Fingerprint,
  type Hardware,
  type InstanceHandle,
  type Runtime,
  type Template,
} from "../runtime.ts";
import { Files, InProcessGuest } from "./in-process-guest.ts";

const COMPATIBILITY = "in-process";
const MEMORY = { name: "memory", role: "memory" } as const;

export interface InProcessOptions {
  /** It stands in for the runtime with this name and these capabilities. */
  name: RuntimeName;
  capabilities: Capabilities;
  host: Host;
  /** By slot. They outlast an agent, as a host's processes do. */
  guests: Map<string, InProcessGuest>;
}

const load = async (path: string): Promise<Files> => Files.parse(JSON.parse(await readFile(path, "utf8")));

/** A runtime for tests, which needs no root and no image. It passes the same contract suite as the others, and no node offers it. */
export class InProcessRuntime implements Runtime {
  readonly name: RuntimeName;
  readonly capabilities: Capabilities;
  readonly #options: InProcessOptions;

  constructor(options: InProcessOptions) {
    this.name = options.name;
    this.capabilities = options.capabilities;
    this.#options = options;
  }

  async fingerprint(): Promise<Fingerprint> {
    const compatibility = this.capabilities.savesMemory ? COMPATIBILITY : undefined;
    return { usable: true, version: "1", acceleration: "native", compatibility };
  }

  limitsFor({ shape }: Hardware): SlotLimits {
    return { memoryMb: shape.memoryMb, tasks: 1 };
  }

  envFor(): Record<string, string> {
    return {};
  }

  async prepare(_hardware: Hardware, image: Image): Promise<Template> {
    return { basis: { image: this.#options.host.cache.nameOf(image.dir) }, start: "boot", programsRunning: false };
  }

  async canRestore({ runtime, memory }: Manifest): ReturnType<Runtime["canRestore"]> {
    return memory && runtime !== this.name ? { ok: false, reason: `${runtime} saved it` } : { ok: true };
  }

  async create(slot: Slot, { hardware, source }: CreateRequest): Promise<Created> {
    const saved = source.kind === "saved" ? source : undefined;
    const disk = saved ? await load(join(saved.dir, RAW_DISK)) : {};
    const guest = new InProcessGuest(disk, saved?.manifest.memory ? await load(join(saved.dir, MEMORY.name)) : {});
    guest.stop("runtime");
    this.#options.guests.set(slot.id, guest);
    const handle = await this.recover(slot, hardware, { pid: process.pid, basis: basisOf(source) });
    return { handle, start: async () => guest.carryOn("runtime") };
  }

  async recover(slot: Slot, _hardware: Hardware, record: InstanceRecord): Promise<InstanceHandle> {
    const guest = this.#options.guests.get(slot.id);
    if (!guest?.alive) throw new GuestGone(`The guest of slot ${slot.id} is gone`);
    const sizeOf = (files: Files): number => JSON.stringify(files).length;
    const suspend = async (): Promise<void> => guest.stop("runtime");
    return {
      record,
      suspend,
      finish: suspend,
      connect: async () => guest.connect(),
      resume: async () => guest.carryOn("runtime"),
      stats: async () => ({ diskBytes: sizeOf(guest.disk), memoryBytes: sizeOf(guest.memory) }),
      exited: (signal) => slot.whenEnded(record.pid, signal).then(() => ""),
      checkDisk: async () => "ok",
      bytesToSave: async () => sizeOf(guest.disk) + sizeOf(guest.memory),
      save: async (_client, dir, { memory }) => {
        const suspendedAtMs = performance.now();
        await suspend();
        await writeFile(join(dir, RAW_DISK), JSON.stringify(guest.disk));
        const manifest = { runtime: this.name, basis: record.basis, files: diskFiles([RAW_DISK]) };
        if (!memory) return { manifest, suspendedAtMs };
        await writeFile(join(dir, MEMORY.name), JSON.stringify(guest.memory));
        const saved = { compatibility: COMPATIBILITY, program: record.basis.image, state: {} };
        return { manifest: { ...manifest, files: [...manifest.files, MEMORY], memory: saved }, suspendedAtMs };
      },
    };
  }
}
