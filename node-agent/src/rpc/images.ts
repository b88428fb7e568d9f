import { open } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ImageConfig, LIMITS, volumePrefix } from "@kilnbox/model";
import type { BuiltTree, ImageProgress } from "@kilnbox/proto";
import type { NodeHandlers } from "@kilnbox/transport";
import { z } from "zod";
import { BLOCK_BYTES, type Image } from "../host/image-files.ts";
import type { ImageMaker, NewImage } from "../images/image-maker.ts";
import type { Images } from "../images/images.ts";
import type { Sandboxes } from "../sandboxes/sandboxes.ts";
import { diskDirOf, RAW_DISK } from "../storage/layers.ts";
import { openSession, type Session } from "./session.ts";

const PROGRESS_EVERY_MS = 2000;

const Request = z.object({
  imageId: z.string().regex(/^[0-9a-f]{32}$/),
  maxBytes: z.int().max(LIMITS.maxImageMb * 2 ** 20),
  config: z.string().transform((text) => ImageConfig.parse(JSON.parse(text))),
});

/** It has the file system's UUID. */
async function firstBlockOf(path: string): Promise<Buffer> {
  await using file = await open(path);
  return (await file.read(Buffer.alloc(BLOCK_BYTES))).buffer;
}

/** A built-in image's name may have come to mean another image since the builder started, by an update or a move. */
async function isMounted({ sandbox: { instance } }: Session, volume: number, image: Image): Promise<boolean> {
  const [lowest] = image.layers;
  if (!instance || !lowest) return false;
  const mounted = join(diskDirOf(instance.slot.dir), volumePrefix(volume) + RAW_DISK);
  return (await firstBlockOf(mounted)).equals(await firstBlockOf(lowest.file));
}

/** Only what differs from the parent, unless that has all the layers that an image may have. */
async function contentOf(
  box: Session,
  images: Images,
  { path, parentVolume = -1, changes }: BuiltTree,
  signal: AbortSignal,
): Promise<Pick<NewImage, "parent" | "tree">> {
  const mount = box.sandbox.spec.volumes[parentVolume];
  const parent = mount?.image ? await images.get(mount.image) : undefined;
  if (mount && parent && parent.layers.length < LIMITS.maxImageLayers && (await isMounted(box, parentVolume, parent)))
    return { parent, tree: await box.guest.files.readTree({ path, parent: mount.path, changes }, signal) };
  return { tree: await box.guest.files.readTree({ path }, signal) };
}

export function imageHandlers(
  sandboxes: Sandboxes,
  maker: ImageMaker,
  images: Images,
): Pick<NodeHandlers, "saveImage" | "storeImage"> {
  return {
    async saveImage({ sandbox, path, files, ...request }, call) {
      const { imageId: id, ...image } = Request.parse(request);
      using box = await openSession(sandboxes, sandbox, call);
      async function* chunks(): AsyncGenerator<Buffer> {
        const file = box.file({ sandbox, path, archive: false });
        for await (const { data } of box.guest.files.read({ ...file, start: 0 }, call.signal)) if (data) yield data;
      }
      const tree = { files, sizeBytes: 0, chunks: chunks() };
      return { sizeBytes: await maker.save({ id, ...image, tree }, call.signal) };
    },

    async *storeImage({ sandbox, tree, sameAs = "", ...request }, call) {
      const { imageId: id, ...image } = Request.parse(request);
      using box = await openSession(sandboxes, sandbox, call);
      using _held = images.hold(tree ? (box.sandbox.spec.volumes[tree.parentVolume ?? -1]?.image ?? "") : sameAs);
      const content = tree ? await contentOf(box, images, tree, call.signal) : { parent: await images.get(sameAs) };
      let progress: ImageProgress | undefined;
      const saving = maker.save({ id, ...image, ...content }, call.signal, (latest) => {
        progress = latest;
      });
      for (;;) {
        const sizeBytes = await Promise.race([saving, sleep(PROGRESS_EVERY_MS, undefined, { ref: false })]);
        if (sizeBytes !== undefined)
          return yield { stored: { sizeBytes, restsOnParent: content.parent !== undefined } };
        yield { progress };
      }
    },
  };
}
