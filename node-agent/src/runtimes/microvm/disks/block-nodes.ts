import { basename } from "node:path";
import { LIMITS, volumePrefix } from "@kilnbox/model";
import { layersIn } from "../../../storage/layers.ts";
import { JAILED } from "../jailed.ts";
import type { Machine } from "../machine.ts";

/** One of a machine's writable disks: its serial number, and what its layers' names begin with. */
export interface Disk {
  device: string;
  prefix: string;
}
export const OWN_DISK: Disk = { device: "disk", prefix: "" };
export const volumeDisk = (index: number): Disk => ({ device: `volume${index}`, prefix: volumePrefix(index) });

export const volumeDevicesOf = ({ volumes }: Machine): number => (volumes.length > 0 ? LIMITS.maxSandboxVolumes : 0);

export const writableDisksOf = (machine: Machine): Disk[] => [
  OWN_DISK,
  ...Array.from({ length: volumeDevicesOf(machine) }, (_, index) => volumeDisk(index)),
];

const file = (filename: string): object => ({ driver: "file", filename, locking: "off" });

/** As QEMU's `-blockdev` takes it. */
type BlockNode = { "node-name": string } & Record<string, unknown>;

export const nodeOf = (layer: string): string => `layer-${basename(layer)}`;

/** A layer's format and what is below it are always given, so that QEMU takes neither from a file that a VMM wrote. */
export function layerNode(path: string, below: BlockNode | null): BlockNode {
  const format = path.endsWith(".raw") ? { driver: "raw" } : { driver: "qcow2", backing: below };
  return { "node-name": nodeOf(path), discard: "unmap", file: file(path), ...format };
}

/** One disk's chain, picked from the layers of all a machine's disks. It is null if the disk has none. */
export function chainNode({ prefix }: Disk, all: string[]): BlockNode | null {
  const own = (path: string): boolean =>
    path === JAILED.base ? !prefix : layersIn([basename(path)], prefix).length > 0;
  return all.filter(own).reduce<BlockNode | null>((below, path) => layerNode(path, below), null);
}

export const imageNode = ({ boot }: Machine): object => ({
  "node-name": "image",
  "read-only": true,
  driver: boot.layers ? "vmdk" : "raw",
  file: file(JAILED.image),
});
