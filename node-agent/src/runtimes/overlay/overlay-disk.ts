import { link } from "node:fs/promises";
import { join } from "node:path";
import { blankDisk } from "../../host/blank-disk.ts";
import { allocatedBytes } from "../../host/file-facts.ts";
import type { Host } from "../../host/host.ts";
import type { DeviceLimit, JailSpec } from "../../host/launcher.ts";
import { firstUid } from "../../network/addresses.ts";
import type { Slot } from "../../slots/slots.ts";
import { DiskFailure } from "../../storage/faults.ts";
import { RAW_DISK } from "../../storage/layers.ts";
import { diskFiles, type ListedFile, layersOf, type Manifest } from "../../storage/manifest.ts";
import type { CreateRequest, DiskState, SaveOptions } from "../runtime.ts";
import type { ImageMounts } from "./image-mounts.ts";

// A disk that the host mounts: one ext4 file, laid over the image. Its guest gets at it through system calls alone, and never
// writes its blocks, so the host's kernel can trust it.

/** A microVM adds layers of its own. */
export const isHostMountable = (manifest: Manifest): boolean => layersOf(manifest).every((name) => name === RAW_DISK);

/** What the jail needs to make the disk, and to mount it at /rootfs. */
export async function overlayFor(
  { host, mounts }: { host: Host; mounts: ImageMounts },
  slot: Slot,
  { hardware, image, source }: CreateRequest,
  deviceLimits: DeviceLimit[],
): Promise<JailSpec["overlay"]> {
  const firstDisk = source.kind === "saved" ? join(source.dir, RAW_DISK) : await blankDisk(host, hardware.shape.diskGb);
  const layers = await Promise.all(image.layers.map((layer) => mounts.mount(layer)));
  const boots = source.kind === "saved" && !source.manifest.memory;
  return { layers, boots, disk: RAW_DISK, firstDisk, firstUid: firstUid(slot.number), deviceLimits };
}

/** The disk of a guest that runs. */
export class OverlayDisk {
  readonly #host: Host;
  readonly #slot: Slot;
  readonly #file: string;
  readonly #mounted: { pid: number; at: string };

  /** `mounted` says which process has it mounted, and where. */
  constructor(host: Host, slot: Slot, mounted: { pid: number; at: string }) {
    this.#host = host;
    this.#slot = slot;
    this.#file = join(slot.dir, RAW_DISK);
    this.#mounted = mounted;
  }

  sizeBytes(): Promise<number> {
    return allocatedBytes([this.#file]);
  }

  async check({ flush }: { flush: boolean }): Promise<DiskState> {
    const { assets, launcher } = this.#host;
    const { pid, at } = this.#mounted;
    await this.#slot.requireProcess(pid);
    const answer = await launcher.run([assets.jail, flush ? "flush-disk" : "check-disk", `/proc/${pid}/root${at}`]);
    return answer === "ok" ? "ok" : "failed";
  }

  async sync({ salvage }: SaveOptions): Promise<void> {
    if ((await this.check({ flush: true })) === "failed" && !salvage) throw new DiskFailure();
  }

  /** Its guest must stand still. */
  async saveInto(dir: string, options: SaveOptions): Promise<ListedFile[]> {
    const { assets, launcher } = this.#host;
    await this.sync(options);
    const paths = [this.#file, join(dir, RAW_DISK)] as const;
    await (options.carryOn ? launcher.run([assets.jail, "copy", ...paths]) : link(...paths));
    return diskFiles([RAW_DISK]);
  }
}
