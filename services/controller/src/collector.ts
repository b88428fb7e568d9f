import { removeImage } from "@kilnbox/core/images";
import { type Fleet, isOver } from "@kilnbox/fleet";
import { assetFolder, blobFolder, imageIdIn, uploadFolder } from "@kilnbox/model";
import type { ObjectStore } from "@kilnbox/object-store";
import { continueTrace } from "@kilnbox/telemetry";
import { callOptions } from "@kilnbox/transport";
import type { Clock } from "./clock.ts";

const EVICT_TIMEOUT_MS = 5000;

/** Removes from the store what no paused sandbox or snapshot has used for so long, and what an upload that was cut short left. */
export async function collectBlobs(
  { blobs, catalogue, trust, storeKeys }: Fleet,
  store: ObjectStore,
  keepMs: number,
  clock: Clock,
): Promise<void> {
  await catalogue.expire(clock.wallMs());
  while ((await blobs.takeUnused(clock.wallMs() - keepMs)) > 0);
  await storeKeys.collect();
  const folder = blobFolder(trust.ca);
  for await (const id of store.folders(folder)) if (!(await blobs.has(id))) await store.removeFolder(`${folder}/${id}`);
}

/** Removes the images that have had no name for so long and that nothing uses, what builds that have ended left, and the unencrypted copies of encrypted images. */
export async function collectImages(
  { images, builds, directory, trust }: Fleet,
  store: ObjectStore,
  keepMs: number,
  clock: Clock,
): Promise<void> {
  await builds.expire(clock.wallMs());
  const uploads = uploadFolder(trust.ca);
  for await (const id of store.folders(uploads)) {
    const build = await builds.get(id);
    if (!build || isOver(build)) await store.removeFolder(`${uploads}/${id}`);
  }

  for await (const id of store.folders("images-1"))
    if ((await images.bundleOf(id))?.parts) await store.removeFolder(assetFolder(`image/${id}`));

  const sinceMs = clock.wallMs() - keepMs;
  const nameless = await images.nameless(sinceMs);
  if (nameless.length === 0 || !(await directory.isBuilt())) return;
  const used = new Set<string | undefined>();
  for (const { report, unreachable } of await directory.nodes.list()) {
    // What an unreachable node has may not all be known.
    if (unreachable) return;
    const [sandboxes, snapshots] = [
      await directory.sandboxes.onNode(report.nodeId),
      await directory.snapshots.onNode(report.nodeId),
    ];
    for (const spec of [...sandboxes.map((each) => each.spec), ...snapshots.map((each) => each.snapshot?.source)])
      for (const image of [spec?.shape.image, ...(spec?.volumes ?? []).map((mount) => mount.image)])
        used.add(image && imageIdIn(image));
  }
  for (const id of nameless) {
    if (used.has(id) || (await images.isSavedIn(id)) || !(await images.condemn(id, sinceMs))) continue;
    await removeImage({ images, store }, id);
  }
}

/** Has nodes remove their cached copies of snapshots that have been deleted. A gateway tells only those that it knows to have one. */
export async function collectCachedSnapshots({ catalogue, directory, nodes, log }: Fleet): Promise<void> {
  for (const { report, unreachable } of await directory.nodes.list()) {
    for (const id of unreachable ? [] : report.cached.filter((name) => name.startsWith("t"))) {
      if ((await catalogue.head(id))?.state !== "gone") continue;
      const options = callOptions(continueTrace(), AbortSignal.timeout(EVICT_TIMEOUT_MS));
      await nodes
        .get(report.nodeId, report.address)
        .evict({ id, belowEpoch: Number.MAX_SAFE_INTEGER }, options)
        .catch((err: unknown) =>
          log.warn({ err, id, nodeId: report.nodeId }, "a cached snapshot could not be removed"),
        );
    }
  }
}
