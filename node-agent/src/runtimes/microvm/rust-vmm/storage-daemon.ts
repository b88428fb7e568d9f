// qemu-storage-daemon holds the same chains of layers that QEMU would, and shows each to the VMM as a raw file, by FUSE. So a disk has
// one format at rest, and the VMM never parses a layer.
import type { WriteLimit } from "../../../host/cgroup.ts";
import type { Host } from "../../../host/host.ts";
import type { JailSpec } from "../../../host/launcher.ts";
import { firstUid } from "../../../network/addresses.ts";
import type { Slot } from "../../../slots/slots.ts";
import { chainNode, imageNode, writableDisksOf } from "../disks/block-nodes.ts";
import { bindImage } from "../disks/image-disk.ts";
import { QMP_SOCKET } from "../disks/qmp.ts";
import { JAILED } from "../jailed.ts";
import type { Machine } from "../machine.ts";

/** Nothing is said on this socket. It closes when the daemon ends, which it also does along with its VMM. */
export const LIFELINE_SOCKET = "lifeline";
const [QMP_FD, LIFELINE_FD, FIRST_EXPORT_FD] = [3, 4, 5];
/** It mirrors guest/volumes.go. */
const EMPTY_DISK_BYTES = 4096;

/** A disk as the VMM sees it. */
export interface RawDisk {
  device: string;
  path: string;
  writable: boolean;
}

export const pathOfDisk = (device: string): string => `/vm/${device}`;

/** In the order in which the guest must find them. */
export const rawDisksOf = (machine: Machine): RawDisk[] => [
  { device: "image", path: JAILED.image, writable: false },
  ...writableDisksOf(machine).map(({ device }) => ({ device, path: pathOfDisk(device), writable: true })),
];

interface Request {
  slot: Slot;
  machine: Machine;
  /** The layers of all the writable disks, lowest first, and what puts them in the daemon's jail. */
  layers: string[];
  binds: JailSpec["binds"];
  writeLimit: WriteLimit | undefined;
}

/** What a VMM's jail needs for its disks. */
export async function serveDisks(
  { assets }: Host,
  { slot, machine, layers, binds, writeLimit }: Request,
): Promise<Pick<JailSpec, "binds" | "exports" | "helper">> {
  // The VMM reads an image of one layer itself, so that all its sandboxes share the host's cache of it.
  const [imageBinds, joinsImage] = [await bindImage(slot, machine), machine.boot.layers !== undefined];
  const exported = rawDisksOf(machine).filter(({ writable }) => writable || joinsImage);
  const limits = { "bps-write": writeLimit?.bytesPerSecond, "iops-write": writeLimit?.operationsPerSecond };
  const nodes = writableDisksOf(machine).map((disk) => ({
    "node-name": disk.device,
    driver: "throttle",
    "throttle-group": "disks",
    discard: "unmap",
    file: chainNode(disk, layers) ?? { driver: "null-co", size: EMPTY_DISK_BYTES, "read-zeroes": true },
  }));
  const exports = exported.map(({ device, writable }, index) => ({
    type: "fuse",
    id: device,
    "node-name": device,
    mountpoint: `/dev/fd/${FIRST_EXPORT_FD + index}`,
    "allow-other": "off",
    // On the main thread, a merge could end while a request is being served, and then wait for that request for ever.
    iothread: "requests",
    "fixed-iothread": true,
    writable,
  }));
  const argv = [
    "/usr/bin/qemu-storage-daemon",
    ...["--object", "iothread,id=requests,poll-max-ns=0"],
    ...["--object", JSON.stringify({ "qom-type": "throttle-group", id: "disks", limits })],
    ...[...(joinsImage ? [imageNode(machine)] : []), ...nodes].flatMap((node) => ["--blockdev", JSON.stringify(node)]),
    ...exports.flatMap((each) => ["--export", JSON.stringify(each)]),
    ...["--chardev", `socket,id=lifeline,fd=${LIFELINE_FD},server=on,wait=off`],
    ...["--chardev", `socket,id=qmp,fd=${QMP_FD},server=on,wait=off`, "--monitor", "chardev=qmp"],
  ];
  return {
    binds: joinsImage ? [] : imageBinds,
    exports: exported.map(({ path, writable }) => ({ target: path, writable })),
    helper: {
      dir: slot.dir,
      toolchain: assets.dirs.toolchainDir,
      binds: [...binds, ...(joinsImage ? imageBinds : [])],
      devices: ["/dev/null", "/dev/urandom"],
      sockets: [QMP_SOCKET, LIFELINE_SOCKET],
      confine: { uid: firstUid(slot.number), ...slot.cgroup.membership() },
      argv,
      env: ["MALLOC_ARENA_MAX=1"],
    },
  };
}
