import { chmod, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { JailSpec } from "../../../host/launcher.ts";
import type { Slot } from "../../../slots/slots.ts";
import { JAILED } from "../jailed.ts";
import type { Machine } from "../machine.ts";

const SECTOR_BYTES = 512;

/** What puts the image at its place in the jail. A machine has no room for a disk for each layer, so a VMDK descriptor joins them. */
export async function bindImage(slot: Slot, { imageFiles, boot: { layers } }: Machine): Promise<JailSpec["binds"]> {
  if (!layers) return imageFiles.map((source) => ({ source, target: JAILED.image }));
  const descriptor = join(slot.dir, "image.vmdk");
  const lines = [
    ...["# Disk DescriptorFile", "version=1", "CID=fffffffe", "parentCID=ffffffff", 'createType="twoGbMaxExtentFlat"'],
    ...layers.map((bytes, index) => `RW ${bytes / SECTOR_BYTES} FLAT "${JAILED.image}.${index}" 0`),
  ];
  await writeFile(descriptor, `${lines.join("\n")}\n`);
  await chmod(descriptor, 0o444);
  return [
    { source: descriptor, target: JAILED.image },
    ...imageFiles.map((source, index) => ({ source, target: `${JAILED.image}.${index}` })),
  ];
}
