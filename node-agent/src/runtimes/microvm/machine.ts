import type { ImageConfig, Mount } from "@kilnbox/model";
import type { Image } from "../../host/image-files.ts";
import type { SlotLimits } from "../../slots/slots.ts";
import type { Hardware } from "../runtime.ts";

/** A microVM's hardware. */
export interface Machine {
  vcpus: number;
  memoryMb: number;
  diskGb: number;
  /** The read-only layers that the guest sees as its `image` disk. */
  imageFiles: string[];
  /** A machine with any has a device for the most that there can be. */
  volumes: Mount[];
  boot: Pick<ImageConfig, "engines" | "plain" | "init"> & { layers?: number[]; nested?: boolean };
}

export const machineFor = (
  { shape: { cpu, memoryMb, diskGb, nestedVirtualization }, volumes }: Hardware,
  { layers, layerBytes, engines, plain, init }: Image,
): Machine => ({
  vcpus: Math.ceil(cpu),
  memoryMb,
  diskGb,
  imageFiles: layers.map(({ file }) => file),
  volumes,
  boot: { engines, plain, init, layers: layerBytes, nested: nestedVirtualization },
});

/** Adds the VMM's heap and translated code, and the page tables of the guest's memory. Its threads are mostly for disk I/O. */
export const limitsFor = ({ memoryMb, vcpus }: Pick<Machine, "memoryMb" | "vcpus">): SlotLimits => ({
  memoryMb: Math.ceil(memoryMb * 1.01) + 256,
  tasks: 128 + vcpus,
});
