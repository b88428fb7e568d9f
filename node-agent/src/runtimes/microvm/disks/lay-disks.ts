import { chown } from "node:fs/promises";
import { basename, join } from "node:path";
import { blankDisk } from "../../../host/blank-disk.ts";
import type { Host } from "../../../host/host.ts";
import type { JailSpec } from "../../../host/launcher.ts";
import { firstUid } from "../../../network/addresses.ts";
import type { Slot } from "../../../slots/slots.ts";
import { diskDirOf } from "../../../storage/layers.ts";
import { layersOf } from "../../../storage/manifest.ts";
import { basisOf, type Source } from "../../runtime.ts";
import { JAILED } from "../jailed.ts";
import type { Machine } from "../machine.ts";
import { DiskChain, type DiskPlace } from "./disk-chain.ts";

export interface LaidDisks {
  /** Each with the names of its own layers, lowest first. */
  disks: { disk: DiskChain; layers: string[] }[];
  /** All of those and the template's, by their paths in the jail, and what puts them there. */
  layers: string[];
  binds: JailSpec["binds"];
}

/** Gives a new guest the layers of its source, and a head of its own over each disk's. */
export async function layDisks(place: DiskPlace, machine: Machine, source: Source): Promise<LaidDisks> {
  const basis = basisOf(source);
  const below = source.kind === "saved" ? { dir: source.dir, layers: layersOf(source.manifest) } : source.volumes;
  const disks = await Promise.all(
    DiskChain.allOf(place, machine, basis).map(async (disk) => ({ disk, layers: await disk.lay(below) })),
  );
  const own = disks.flatMap(({ layers }) => layers.map((layer) => join(JAILED.own, layer)));
  const binds = [{ source: diskDirOf(place.slot.dir), target: JAILED.own, writable: true }];
  // A disk that began as a container's has no template.
  if (!basis.template) return { disks, layers: own, binds };
  const base = { source: join(place.host.cache.dirOf(basis.template), basename(JAILED.base)), target: JAILED.base };
  return { disks, layers: [JAILED.base, ...own], binds: [...binds, base] };
}

/** Makes the empty disk that a template boots on, and gives its path. */
export async function makeTemplateDisk(
  host: Host,
  slot: Slot,
  { diskGb }: Machine,
  templateDir: string,
): Promise<string> {
  const [path, uid] = [join(templateDir, basename(JAILED.base)), firstUid(slot.number)];
  await host.launcher.run(
    host.assets.tool("qemu-img", "convert", "-f", "raw", "-O", "qcow2", await blankDisk(host, diskGb), path),
  );
  await chown(path, uid, uid);
  return path;
}
