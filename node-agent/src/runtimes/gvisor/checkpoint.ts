import { chmod, chown, link, lstat, mkdir, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { firstUid } from "../../network/addresses.ts";
import type { Slot } from "../../slots/slots.ts";
import { diskDirOf } from "../../storage/layers.ts";
import type { ListedFile } from "../../storage/manifest.ts";
import type { LocalState } from "../../storage/saved-states.ts";
import { JAILED, OWN } from "./runsc-arguments.ts";

/** What an instance is recorded with, and its memory saved with. */
export const GvisorState = z.object({
  /** The folder of the cache with its runsc and its guest agent. */
  runtime: z.string(),
  /** The compatibility key of the host that it booted on, whose CPU its programs have seen. */
  cpu: z.string(),
});
export type GvisorState = z.infer<typeof GvisorState>;

/** A restore needs the same configuration, which an upgrade could change. So a saved state has its own. */
export const CONFIG = "config.json";

/** What `runsc checkpoint` writes. */
const PAGES = "pages.img";
const WRITTEN = [PAGES, "pages_meta.img", "checkpoint.img"];

export const IMAGE_PATH = `--image-path=${JAILED.own}/${OWN.image}`;

const imageDirOf = (slot: Slot): string => join(diskDirOf(slot.dir), OWN.image);

export const removeImage = (slot: Slot): Promise<void> => rm(imageDirOf(slot), { recursive: true, force: true });

/** Moves what runsc has written out of the jail's reach, and into a saved state. */
export async function takeImage(slot: Slot, dir: string): Promise<ListedFile[]> {
  const taken = join(dir, OWN.image);
  await rename(imageDirOf(slot), taken);
  // The jail could have left a link to a file of the host's.
  const isSound =
    (await lstat(taken)).isDirectory() &&
    (await readdir(taken, { withFileTypes: true })).every((entry) => entry.isFile() && WRITTEN.includes(entry.name));
  if (!isSound) throw new Error(`runsc saved something other than ${WRITTEN.join(", ")}`);
  for (const name of WRITTEN) {
    await rename(join(taken, name), join(dir, name));
    if (!(await lstat(join(dir, name))).isFile()) throw new Error(`runsc's ${name} isn't a file`);
    await chown(join(dir, name), 0, 0);
  }
  await rm(taken, { recursive: true });
  await link(join(slot.dir, CONFIG), join(dir, CONFIG));
  return [...WRITTEN, CONFIG].map((name) => ({ name, role: name === PAGES ? "memory" : "devices" }));
}

/** Makes the folder that the jail can write to. */
export async function makeOwnDir(slot: Slot): Promise<void> {
  const uid = firstUid(slot.number);
  await mkdir(diskDirOf(slot.dir));
  await chown(diskDirOf(slot.dir), uid, uid);
}

/** Before the jail exists. These are links and not mounts, so that the space is freed once the restore has read them. */
export async function layImage(slot: Slot, saved: LocalState): Promise<void> {
  await mkdir(imageDirOf(slot));
  await chmod(imageDirOf(slot), 0o755);
  for (const name of WRITTEN) await link(join(saved.dir, name), join(imageDirOf(slot), name));
  await link(join(saved.dir, CONFIG), join(slot.dir, CONFIG));
}
