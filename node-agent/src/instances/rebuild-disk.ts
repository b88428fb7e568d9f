import { chmod, chown, copyFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { ServiceError } from "@kilnbox/errors";
import { Undo } from "@kilnbox/errors/undo";
import { newId } from "@kilnbox/model";
import { blankLayer } from "../host/blank-disk.ts";
import { firstUid, TAP } from "../network/addresses.ts";
import { chainNode, OWN_DISK } from "../runtimes/microvm/disks/block-nodes.ts";
import { JAILED } from "../runtimes/microvm/jailed.ts";
import { isHostMountable } from "../runtimes/overlay/overlay-disk.ts";
import { layersIn, RAW_DISK } from "../storage/layers.ts";
import { diskFiles, layersOf } from "../storage/manifest.ts";
import type { LocalState } from "../storage/saved-states.ts";
import type { Storage } from "../storage/storage.ts";
import type { StartServices } from "./services.ts";

const LIMITS = { memoryMb: 2048, tasks: 128 };
const RESULT = "/vm/result";
const TOP_LAYER = "2.qcow2";

/** e2fsck exits with 1 or 2 when it has mended something. */
const SCRIPT = `set -e
qemu-img convert -q -O raw "$1" ${RESULT}
truncate --size="$2"G ${RESULT}
e2fsck -fy ${RESULT} >/dev/null || [ $? -le 2 ]
resize2fs -f ${RESULT}`;

/**
 * Copies a saved state's disk into one file, checks its file system, and makes that fill `diskGb`. This runs in a jail, since a guest
 * may have written every block. Volumes' layers are passed on as they are. The copy lasts until it is disposed of.
 */
export async function rebuildDisk(
  { host, slots, savedStates, diskSpace }: Pick<StartServices, "host" | "slots"> & Storage,
  saved: LocalState,
  diskGb: number,
): Promise<LocalState & AsyncDisposable> {
  const { manifest } = saved;
  const [own, { image, template }] = [layersIn(layersOf(manifest), ""), manifest.basis];
  const ofVolumes = layersOf(manifest).filter((layer) => !own.includes(layer));
  diskSpace.require(await savedStates.sizeBytes(saved));
  const name = newId("f");
  const remove = (): Promise<void> => savedStates.remove(name);
  await using undo = new Undo(host.log);
  undo.defer(remove);
  await savedStates.share({ ...saved, manifest: { ...manifest, files: diskFiles(ofVolumes) } }, name, { copy: false });
  const dir = savedStates.dirOf(name);

  await using slot = await slots.acquire({ limits: LIMITS, online: false });
  const [result, uid] = [join(dir, RAW_DISK), firstUid(slot.number)];
  await writeFile(result, "", { mode: 0o600 });
  await chown(result, uid, uid);
  const base = template
    ? [{ source: join(host.cache.dirOf(template), basename(JAILED.base)), target: JAILED.base }]
    : [];
  const layers = [
    ...base,
    ...own.map((layer) => ({ source: join(saved.dir, layer), target: join(JAILED.own, layer) })),
  ];
  for (const layer of own) await chmod(join(saved.dir, layer), 0o444);
  const chain = chainNode(
    OWN_DISK,
    layers.map(({ target }) => target),
  );
  const job = await host.launcher.launch({
    dir: slot.dir,
    toolchain: host.assets.dirs.toolchainDir,
    binds: [...layers, { source: result, target: RESULT, writable: true }],
    devices: ["/dev/null", "/dev/urandom"],
    sockets: [],
    confine: { uid, tap: TAP, ...slot.cgroup.membership() },
    argv: ["/usr/bin/dash", "-c", SCRIPT, "rebuild", `json:${JSON.stringify(chain)}`, String(diskGb)],
    env: ["PATH=/usr/sbin:/usr/bin", "EXT2FS_NO_MTAB_OK=1", "RESIZE2FS_FORCE_LAZY_ITABLE_INIT=1"],
  });
  const { exitCode, output } = await job.exited;
  if (exitCode !== 0) {
    diskSpace.require();
    throw new ServiceError(
      "snapshot_damaged",
      `The disk's file system could not be checked and given ${diskGb} GB. Keep the size as it is, or copy the files to a new sandbox. ${output.slice(-500).trim()}`,
    );
  }
  await chown(result, 0, 0);
  // A layer on top marks a disk that a guest's kernel has written, which the host's must never mount.
  const top = isHostMountable(manifest) && !template ? [] : [TOP_LAYER];
  for (const layer of top) await copyFile(await blankLayer(host, diskGb), join(dir, layer));
  undo.keep();
  const files = diskFiles([RAW_DISK, ...top, ...ofVolumes]);
  return { dir, manifest: { runtime: manifest.runtime, basis: { image }, files }, [Symbol.asyncDispose]: remove };
}
