import { existsSync } from "node:fs";
import { chmod, link, rename, rm, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { allocatedBytes } from "../../host/file-facts.ts";
import type { Host } from "../../host/host.ts";
import type { Slot } from "../../slots/slots.ts";
import type { ListedFile, Manifest } from "../../storage/manifest.ts";
import type { LocalState } from "../../storage/saved-states.ts";
import { JAILED } from "./jailed.ts";
import type { Machine } from "./machine.ts";

export const MAX_DEVICE_BYTES = 16 * 2 ** 20;

/** What a saved microVM has beside its layers. Without `memory`, its pages go over its template's. */
export const FILES = { devices: "devices", pages: "pages", memory: "memory" } as const;
type Role = keyof typeof FILES;

export const listed = (role: Role): ListedFile => ({ name: FILES[role], role });

export const hasFile = ({ files }: Manifest, role: Role): boolean => files.some((file) => file.role === role);

export async function makeEmptyMemory(path: string, { memoryMb }: Machine): Promise<void> {
  await writeFile(path, "");
  await chmod(path, 0o644);
  await truncate(path, memoryMb * 2 ** 20);
}

/**
 * Saves what a stopped VMM has changed in its mapping of the guest's memory. The slot has a `memory` if that isn't the template's, and
 * `pages` if those were merged into the mapped file.
 */
export async function savePages(
  { assets, launcher }: Host,
  slot: Slot,
  pid: number,
  dir: string,
): Promise<ListedFile[]> {
  const [base, earlier] = [join(slot.dir, FILES.memory), [join(slot.dir, FILES.pages)].filter(existsSync)];
  await launcher.run([assets.jail, "save-pages", String(pid), JAILED.memory, join(dir, FILES.pages), ...earlier]);
  if (!existsSync(base)) return [listed("pages")];
  await link(base, join(dir, FILES.memory));
  return [listed("pages"), listed("memory")];
}

/**
 * Folds an unsealed saved state's pages into a memory image of its own, which its clones then share. That copies the image below,
 * so it is done only if it saves more than that across so many clones, or if each would otherwise make that copy for itself.
 */
export async function mergePages(
  { assets, cache, launcher }: Host,
  saved: LocalState,
  { clones, eachMerges }: { clones: number; eachMerges: boolean },
): Promise<Manifest> {
  const { dir, manifest } = saved;
  if (!hasFile(manifest, "pages")) return manifest;
  const [pages, merged] = [join(dir, FILES.pages), join(dir, "merged")];
  const base = join(hasFile(manifest, "memory") ? dir : cache.dirOf(manifest.basis.template ?? ""), FILES.memory);
  const pays = eachMerges
    ? clones > 1
    : (clones - 1) * (await allocatedBytes([pages])) > (await allocatedBytes([base]));
  if (!pays) return manifest;
  await launcher.run([assets.jail, "merge-pages", base, pages, merged]);
  await rm(pages);
  await rename(merged, join(dir, FILES.memory));
  const others = manifest.files.filter(({ role }) => role !== "pages" && role !== "memory");
  return { ...manifest, files: [...others, listed("memory")] };
}
