import { createWriteStream } from "node:fs";
import { chmod, chown, mkdir, rename, rm, truncate, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { ServiceError } from "@kilnbox/errors";
import { type ImageConfig, LIMITS } from "@kilnbox/model";
import type { ImageProgress } from "@kilnbox/proto";
import type { Tree } from "../guest-client/guest-files.ts";
import type { DiskSpace } from "../host/disk-space.ts";
import { allocatedBytes } from "../host/file-facts.ts";
import type { Host } from "../host/host.ts";
import { BLOCK_BYTES, type Image, imageFileFor, ROOTFS } from "../host/image-files.ts";
import { writeJson } from "../host/json-file.ts";
import { firstUid, TAP } from "../network/addresses.ts";
import type { Slot, Slots } from "../slots/slots.ts";
import type { StoredAssets } from "../storage/stored-assets.ts";

/** As for the built-in images. */
const FEATURES = "none,extent,ext_attr,dir_index,filetype,flex_bg,sparse_super,large_file,huge_file,dir_nlink";
const SPARE_FILES = 1024;
const [TREE, DISK] = ["/tree.tar", "/rootfs.ext4"];

export interface NewImage {
  id: string;
  config: ImageConfig;
  /** The image whose layers it shares. */
  parent?: Image;
  /** Its own layer, from a sandbox. */
  tree?: Tree;
  maxBytes: number;
}

type OnProgress = (progress: ImageProgress) => void;

/** `room` is what the layers below it have left of `maxBytes`. */
type NewLayer = Tree & { maxBytes: number; room: number; signal: AbortSignal; onProgress: OnProgress };

const tooLarge = ({ maxBytes }: { maxBytes: number }): ServiceError =>
  new ServiceError(
    "build_failed",
    `The image unpacks to more than ${maxBytes / 2 ** 20} MB. Make it smaller, or raise maxSizeMb.`,
  );

/**
 * Turns a tree into an image. Containers' images are mounted by the host's kernel, so a sandbox can't be trusted to write the file
 * system. The host never unpacks the archive either: mke2fs reads it, jailed as a VMM is.
 */
export class ImageMaker {
  readonly #host: Host;
  readonly #diskSpace: DiskSpace;
  readonly #slots: Slots;
  readonly #remote: StoredAssets;

  constructor(host: Host, slots: Slots, remote: StoredAssets, diskSpace: DiskSpace) {
    this.#diskSpace = diskSpace;
    this.#host = host;
    this.#slots = slots;
    this.#remote = remote;
  }

  /** Gives the size of all its layers, once the store has them. */
  async save(image: NewImage, signal: AbortSignal, onProgress: OnProgress = () => {}): Promise<number> {
    const { cache, pins, launcher } = this.#host;
    const [name, below] = [`image/${image.id}`, image.parent?.layers ?? []];
    using _held = pins.hold([name]);
    const dir = cache.dirOf(name);
    const work = join(dirname(dir), `making-${image.id}`);
    const layers = [...below.map((layer) => layer.name), ...(image.tree ? [name] : [])];
    const room = image.maxBytes - (await allocatedBytes(below.map(({ file }) => file)));
    try {
      if ((image.tree?.sizeBytes ?? 0) > room) throw tooLarge(image);
      await pins.pin(name);
      await mkdir(work, { recursive: true });
      if (image.tree) await this.#makeLayer(join(work, ROOTFS), { ...image, ...image.tree, room, signal, onProgress });
      await writeJson(join(work, "image.json"), imageFileFor(image.config, layers, name), { durable: true });
      await launcher.run(["sync", work]);
      await rename(work, dir);
      // A built-in image is stored the first time that anything rests on it.
      let doneBytes = 0;
      const onPart = (bytes: number): void => {
        doneBytes += bytes;
        onProgress({ stage: "storing", doneBytes, totalBytes: 0 });
      };
      for (const each of new Set([...layers, name])) await this.#remote.storeOne(each, onPart, each === name);
      return await allocatedBytes(layers.map((layer) => join(cache.dirOf(layer), ROOTFS)));
    } catch (error) {
      throw this.#diskSpace.explain(error);
    } finally {
      await rm(work, { recursive: true, force: true });
    }
  }

  async #makeLayer(file: string, layer: NewLayer): Promise<void> {
    const { assets, launcher } = this.#host;
    if (layer.files > LIMITS.maxImageFiles)
      throw new ServiceError(
        "build_failed",
        `An image may have ${LIMITS.maxImageFiles} files, and this one has ${layer.files}. Remove some.`,
      );
    await using slot = await this.#slots.acquire({ limits: { memoryMb: 2048, tasks: 16 }, online: false });
    const made = await this.#format(slot, layer);
    await rename(made, file).catch(() => launcher.run([assets.jail, "copy", made, file]));
    await chown(file, 0, 0);
    await chmod(file, 0o444);
    await launcher.run(["sync", file]);
  }

  async #format(slot: Slot, layer: NewLayer): Promise<string> {
    const [{ assets, launcher }, { files, signal, onProgress }] = [this.#host, layer];
    const [archive, disk, uid] = [join(slot.dir, TREE), join(slot.dir, DISK), firstUid(slot.number)];
    let bytes = 0;
    async function* bounded(): AsyncGenerator<Buffer> {
      for await (const chunk of layer.chunks) {
        bytes += chunk.length;
        if (bytes > layer.room) throw tooLarge(layer);
        onProgress({ stage: "packing", doneBytes: bytes, totalBytes: Math.max(bytes, layer.sizeBytes) });
        yield chunk;
      }
    }
    await pipeline(bounded, createWriteStream(archive), { signal });
    onProgress({ stage: "formatting", doneBytes: 0, totalBytes: 0 });
    await writeFile(disk, "");
    // What isn't used stays a hole.
    await truncate(disk, Math.ceil(1.05 * bytes) + 2 * BLOCK_BYTES * (files + SPARE_FILES));
    await Promise.all([archive, disk].map((path) => chown(path, uid, uid)));
    const layout = [
      "-b",
      String(BLOCK_BYTES),
      "-I",
      "256",
      "-m",
      "0",
      "-N",
      String(files + SPARE_FILES),
      "-O",
      FEATURES,
    ];
    const mkfs = await launcher.launch({
      dir: slot.dir,
      toolchain: assets.dirs.toolchainDir,
      binds: [
        { source: archive, target: TREE },
        { source: disk, target: DISK, writable: true },
      ],
      devices: ["/dev/null", "/dev/urandom"],
      sockets: [],
      confine: { uid, tap: TAP, ...slot.cgroup.membership() },
      argv: ["/usr/sbin/mkfs.ext4", "-q", "-F", ...layout, "-d", TREE, DISK],
      env: ["LC_ALL=C.UTF-8"],
    });
    const stop = (): void => void slot.cgroup.kill().catch(() => {});
    signal.addEventListener("abort", stop);
    const { exitCode, output } = await mkfs.exited.finally(() => signal.removeEventListener("abort", stop));
    if (exitCode !== 0)
      throw new ServiceError("build_failed", `No file system could be made of the image: ${output.slice(-500).trim()}`);
    return disk;
  }
}
