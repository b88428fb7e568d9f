import { Organizations } from "@kilnbox/database";
import { Id, SavedFile, SavedState, TEMPLATE_FILE, withoutKeys } from "@kilnbox/model";
import type { BlobQuery, CatalogueAnswer, CatalogueRequest } from "@kilnbox/proto";
import type { Bus } from "@kilnbox/transport";
import { z } from "zod";
import type { Fleet } from "./fleet.ts";
import { answerImageQuery } from "./image-requests.ts";
import { snapshotIn } from "./saved-reports.ts";

const Wanted = z.array(SavedFile.omit({ parts: true }).extend({ blobId: z.union([Id, z.literal("")]) })).max(1024);

/** A node is given the key of a blob only as that is made for it to fill. */
async function reserveBlobs(
  { db, blobs, nodeRegistry, storeKeys }: Fleet,
  { orgId, files, encrypts }: BlobQuery,
): Promise<CatalogueAnswer> {
  if ((await new Organizations(db).get(Id.parse(orgId)))?.deletedAt) return { outcome: "expired", files: [] };
  const [wanted, isMixed] = [Wanted.parse(files), await nodeRegistry.hasFirstReleaseAgent()];
  const granted = wanted.filter(({ name, blobId }) => name !== TEMPLATE_FILE || blobId || !isMixed);
  const encrypted = encrypts === true && !isMixed;
  const reserved = await blobs.reserve(orgId, granted, { encrypted });
  const isNew = ({ parts, blobId }: SavedFile): boolean =>
    parts.length === 0 && !wanted.some((each) => each.blobId === blobId);
  const keys = await storeKeys.obtain(orgId, encrypted ? reserved.filter(isNew).map(({ blobId }) => blobId) : []);
  return { outcome: "ok", files: reserved.map((file) => ({ ...file, key: keys.get(file.blobId) })) };
}

async function serve(
  fleet: Fleet,
  nodeId: string,
  { reserve, offer, claim, checkIn, image }: CatalogueRequest,
): Promise<CatalogueAnswer> {
  const { catalogue, directory, volumes } = fleet;
  if (reserve) return reserveBlobs(fleet, reserve);
  if (image) return { ...(await answerImageQuery(fleet, nodeId, image)), files: [] };
  if (claim)
    return {
      outcome: await catalogue.claim(nodeId, { ...claim, id: Id.parse(claim.id), orgId: Id.parse(claim.orgId) }),
      files: [],
    };
  if (checkIn) {
    await volumes.checkIn(
      nodeId,
      { ...checkIn, id: Id.parse(checkIn.id), orgId: Id.parse(checkIn.orgId) },
      withoutKeys(SavedFile.array().parse(checkIn.files)),
    );
    return { outcome: "ok", files: [] };
  }
  const saved = SavedState.parse(offer);
  const outcome = await catalogue.offer(nodeId, { ...saved, files: withoutKeys(saved.files) });
  const snapshot = outcome === "ok" && saved.kind === "snapshot" ? snapshotIn(saved) : undefined;
  // Snapshots have no events, and reconciliation makes up for this if it fails.
  if (snapshot && snapshot.kind !== "fork") void directory.snapshots.confirm(nodeId, snapshot).catch(() => {});
  return { outcome, files: [] };
}

/** Gateways do this as well as controllers, so that a sandbox wakes while no controller runs. */
export function answerCatalogue(fleet: Fleet, bus: Bus): void {
  bus.answer("catalogue", (nodeId, request) =>
    serve(fleet, nodeId, request).catch((err: unknown) => {
      fleet.log.error({ err, nodeId }, "the catalogue couldn't serve a node");
      return { outcome: "failed", files: [] };
    }),
  );
}
