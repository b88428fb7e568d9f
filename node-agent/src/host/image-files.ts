import { stat } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { ImageConfig } from "@kilnbox/model";
import { z } from "zod";
import { readJson } from "./json-file.ts";

export const ROOTFS = "rootfs.ext4";
export const BLOCK_BYTES = 4096;

/** A folder of the cache, as KIND/DIGEST. */
export const AssetName = z.string().regex(/^[a-z-]+\/[0-9a-f]{32}$/);

/** In format 1 an image is the file system in its own folder. Format 2 names the images whose file systems it is made of, lowest first. */
const ImageFile = ImageConfig.extend({ format: z.literal([1, 2]), layers: z.array(AssetName).min(1).optional() });

/** An ext4 file that overlayfs lays over those below it. */
export interface Layer {
  name: string;
  file: string;
}

export interface Image extends ImageConfig {
  digest: string;
  dir: string;
  /** Lowest first. */
  layers: Layer[];
  /** Only if there are several. A microVM sees them end to end, as one disk. */
  layerBytes?: number[];
}

/** The folders of the cache that an image needs beside its own. None if the image isn't there. */
export async function layerNamesOf(dir: string): Promise<string[]> {
  return (await readJson(join(dir, "image.json"), ImageFile))?.layers ?? [];
}

export function imageFileFor(config: ImageConfig, layers: string[], own: string): z.infer<typeof ImageFile> {
  return String(layers) === own ? config : { ...config, format: 2, layers };
}

async function wholeBlocksOf({ file }: Layer): Promise<number> {
  return BLOCK_BYTES * Math.floor((await stat(file)).size / BLOCK_BYTES);
}

export async function loadImage(dir: string): Promise<Image> {
  const found = await readJson(join(dir, "image.json"), ImageFile);
  if (!found) throw new Error(`There is no image in ${dir}. Delete that folder, and set-up will make it again.`);
  const cacheDir = dirname(dirname(dir));
  const layers = (found.layers ?? [relative(cacheDir, dir)]).map((name) => ({
    name,
    file: join(cacheDir, name, ROOTFS),
  }));
  const layerBytes = layers.length > 1 ? await Promise.all(layers.map(wholeBlocksOf)) : undefined;
  return { ...found, format: 1, digest: basename(dir), dir, layers, layerBytes };
}
