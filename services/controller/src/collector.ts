import type { Fleet } from "@kilnbox/fleet";
import { blobFolder } from "@kilnbox/model";
import type { ObjectStore } from "@kilnbox/object-store";

/** Removes from the store what no paused sandbox or snapshot has used for so long, and what an upload that was cut short left. */
export async function collectBlobs(
  { blobs, catalogue, trust }: Fleet,
  store: ObjectStore,
  keepMs: number,
): Promise<void> {
  await catalogue.expire(Date.now());
  while ((await blobs.takeUnused(Date.now() - keepMs)) > 0);
  const folder = blobFolder(trust.ca);
  for await (const id of store.folders(folder)) if (!(await blobs.has(id))) await store.removeFolder(`${folder}/${id}`);
}
