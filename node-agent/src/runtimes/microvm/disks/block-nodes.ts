import { basename } from "node:path";
import { LIMITS, volumePrefix } from "@kilnbox/model";
import type { Machine } from "../machine.ts";

/** One of a machine's writable disks: its serial number, and what its layers' names begin with. */
export interface Disk {
  device: string;
  prefix: string;
}
export const OWN_DISK: Disk = { device: "disk", prefix: "" };
export const volumeDisk = (index: number): Disk => ({ device: `volume${index}`, prefix: volumePrefix(index) });

export const volumeDevicesOf = ({ volumes }: Machine): number => (volumes.length > 0 ? LIMITS.maxSandboxVolumes : 0);

export const file = (filename: string): object => ({ driver: "file", filename, locking: "off" });

export const nodeOf = (layer: string): string => `layer-${basename(layer)}`;

/** A layer's format and what is below it are always given, so that QEMU takes neither from a file that a VMM wrote. */
export function layerNode(path: string, below: object | null): object {
  const format = path.endsWith(".raw") ? { driver: "raw" } : { driver: "qcow2", backing: below };
  return { "node-name": nodeOf(path), discard: "unmap", file: file(path), ...format };
}
