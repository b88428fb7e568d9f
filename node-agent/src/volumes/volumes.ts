import { link, readdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ServiceError } from "@kilnbox/errors";
import { Undo } from "@kilnbox/errors/undo";
import {
  filesOfVolume,
  type Mount,
  type SandboxSpec,
  type SavedFile,
  volumePrefix,
  writesToVolumes,
} from "@kilnbox/model";
import { Mutex } from "async-mutex";
import { blankDisk } from "../host/blank-disk.ts";
import type { Host } from "../host/host.ts";
import type { Layer } from "../host/image-files.ts";
import { retryUpload } from "../host/retry.ts";
import type { Images } from "../images/images.ts";
import type { Instance } from "../instances/instance.ts";
import { type Layers, layersIn, RAW_DISK } from "../storage/layers.ts";
import { type ReturnRecord, returnOf, type SandboxRecord } from "../storage/records.ts";
import type { RemoteStore } from "../storage/remote-store.ts";
import type { Storage } from "../storage/storage.ts";
import { stageReturn } from "./returns.ts";

const KEEP_MS = 3_600_000;
/** A guest that takes longer over writing out its cache is ended as a power cut would end it. */
const FINISH_TIMEOUT_MS = 120_000;
const FINISH_POLL_MS = 1000;

interface Options extends Storage {
  host: Host;
  remoteStore: RemoteStore;
  images: Images;
}

/** A volume's layers as they were last seen, so that its next sandbox here needn't fetch them. No record names them. */
interface Copy {
  orgId: string;
  mutex: Mutex;
  savedState?: string;
  timer?: NodeJS.Timeout;
  drop?(): Promise<void>;
}

/** Has a guest write out its cache. If the host has no room for that, it fails, and the guest still has it all. */
async function finish({ handle, guest }: Instance, signal: AbortSignal): Promise<void> {
  const over = Promise.race([handle.finish(guest).catch(() => {}), guest.channel.closed]).then(() => true);
  while (!signal.aborted) {
    if (await Promise.race([over, sleep(FINISH_POLL_MS, false, { ref: false })])) return;
    if ((await handle.checkDisk({ flush: false }).catch(() => undefined)) === "waiting")
      throw new ServiceError(
        "host_disk_full",
        "The node has no room for what the sandbox wrote to its volumes, so it wasn't deleted. Delete another sandbox or a snapshot, and retry.",
      );
  }
}

/** A volume begins with one file, so a build whose parent has several layers gets a copy of them, end to end. */
async function joinLayers({ launcher }: Host, layers: Layer[], sizes: number[], path: string): Promise<void> {
  const options = ["bs=1M", "conv=sparse,notrunc", "iflag=count_bytes", "oflag=seek_bytes", "status=none"];
  let start = 0;
  for (const [index, size] of sizes.entries()) {
    await launcher.run(["dd", `if=${layers[index]?.file}`, `of=${path}`, `seek=${start}`, `count=${size}`, ...options]);
    start += size;
  }
}

/**
 * At rest a volume is in the store, and on no node. While a sandbox has it, its layers are among that sandbox's own, so pauses
 * and moves need know nothing of it. When a writer ends, they are checked in again.
 */
export class Volumes {
  readonly #options: Options;
  readonly #copies = new Map<string, Copy>();
  readonly #returning = new Map<ReturnRecord, AbortController>();
  readonly #closing = new AbortController();
  #made = 0;

  constructor(options: Options) {
    this.#options = options;
  }

  /** Puts the layers of a new sandbox's volumes in one folder, until that is disposed of. */
  async checkOut({ id, orgId, volumes }: SandboxSpec, contents: SavedFile[][]): Promise<Layers & AsyncDisposable> {
    const { savedStates, host } = this.#options;
    const name = `${id}.volumes`;
    const remove = (): Promise<void> => savedStates.remove(name);
    await using undo = new Undo(host.log);
    const dir = await savedStates.begin(name);
    undo.defer(remove);
    for (const [index, mount] of volumes.entries()) {
      const [files = [], to] = [contents[index], (layer: string): string => join(dir, volumePrefix(index) + layer)];
      if (files.length === 0) await this.#layFirst(mount, to(RAW_DISK));
      else
        await this.#withCopy({ id: mount.id, orgId, files }, async (from) => {
          for (const file of files) await link(join(from, file.name), to(file.name));
        });
    }
    const layers = layersIn(await readdir(dir));
    undo.keep();
    return { dir, layers, [Symbol.asyncDispose]: remove };
  }

  /** For a sandbox that is ending. If this throws, its volumes are still where they were. */
  async takeBack(sandbox: SandboxRecord, instance: Instance | undefined): Promise<void> {
    if (!writesToVolumes(sandbox.spec)) return;
    if (instance) await finish(instance, AbortSignal.timeout(FINISH_TIMEOUT_MS));
    const record = await stageReturn(this.#options, sandbox).catch((error: unknown) =>
      Promise.reject(this.#options.diskSpace.explain(error)),
    );
    if (record) this.checkIn(record);
  }

  /** In the background, until it succeeds. */
  checkIn(record: ReturnRecord): void {
    const { savedStates, remoteStore, host } = this.#options;
    const [name, stop] = [returnOf(record), new AbortController()];
    const signal = AbortSignal.any([stop.signal, this.#closing.signal]);
    this.#returning.set(record, stop);
    void retryUpload({ log: host.log, id: record.id, signal }, async () => {
      const dir = savedStates.dirOf(name);
      const files = await remoteStore.checkIn(record, dir, layersIn(await readdir(dir)), signal);
      for (const { id, slot } of record.volumes)
        await this.#withCopy({ id, orgId: record.orgId, files: filesOfVolume(files, slot) }, async () => {});
      await this.#endReturn(record);
    });
  }

  /** Gives up a deleted organization's volumes. */
  async erase(orgId: string): Promise<void> {
    for (const [record, stop] of this.#returning) {
      if (record.orgId !== orgId) continue;
      stop.abort();
      await this.#endReturn(record);
    }
    for (const copy of this.#copies.values()) if (copy.orgId === orgId) await copy.drop?.();
  }

  isReturning(sandboxId: string): boolean {
    return [...this.#returning.keys()].some(({ id }) => id === sandboxId);
  }

  close(): void {
    this.#closing.abort();
  }

  async #endReturn(record: ReturnRecord): Promise<void> {
    await this.#options.journal.returns.erase(returnOf(record), { durable: true });
    this.#returning.delete(record);
    await this.#options.savedStates.remove(returnOf(record));
  }

  async #layFirst({ image, sizeGb }: Mount, path: string): Promise<void> {
    const { host, images } = this.#options;
    using _held = images.hold(image ?? "");
    const { layers = [], layerBytes } = image ? await images.get(image) : {};
    if (layerBytes) return await joinLayers(host, layers, layerBytes, path);
    const source = layers[0]?.file ?? (await blankDisk(host, sizeGb));
    await link(source, path).catch(() => host.launcher.run([host.assets.jail, "copy", source, path]));
  }

  #withCopy(
    volume: { id: string; orgId: string; files: SavedFile[] },
    use: (dir: string) => Promise<void>,
  ): Promise<void> {
    const { savedStates, remoteStore, host } = this.#options;
    const copy: Copy = this.#copies.get(volume.id) ?? { orgId: volume.orgId, mutex: new Mutex() };
    this.#copies.set(volume.id, copy);
    const replaceWith = async (savedState: string | undefined): Promise<void> => {
      const old = copy.savedState;
      copy.savedState = savedState;
      if (old) await savedStates.remove(old);
    };
    copy.drop = () => {
      clearTimeout(copy.timer);
      this.#copies.delete(volume.id);
      return copy.mutex
        .runExclusive(() => replaceWith(undefined))
        .catch((err: unknown) => host.log.error({ err }, "a volume's copy could not be removed"));
    };
    clearTimeout(copy.timer);
    copy.timer = setTimeout(copy.drop, KEEP_MS).unref();
    return copy.mutex.runExclusive(async () => {
      const savedState = `${volume.id}.copy${++this.#made}`;
      await remoteStore.fetchVolume(volume, savedState);
      await replaceWith(savedState);
      await use(savedStates.dirOf(savedState));
    });
  }
}
