import { Id, SavedFile, SavedState, TEMPLATE_FILE } from "@kilnbox/model";
import type { CatalogueAnswer, CatalogueRequest } from "@kilnbox/proto";
import type { Bus } from "@kilnbox/transport";
import { z } from "zod";
import type { Fleet } from "./fleet.ts";
import { snapshotIn } from "./saved-reports.ts";

const Wanted = z.array(SavedFile.omit({ parts: true }).extend({ blobId: z.union([Id, z.literal("")]) })).max(1024);

async function serve(
  { catalogue, blobs, directory, volumes, nodeRegistry }: Fleet,
  nodeId: string,
  { reserve, offer, claim, checkIn }: CatalogueRequest,
): Promise<CatalogueAnswer> {
  if (reserve) {
    const wanted = Wanted.parse(reserve.files);
    const others = wanted.filter(({ name, blobId }) => name !== TEMPLATE_FILE || blobId);
    const granted = others.length < wanted.length && (await nodeRegistry.hasFirstReleaseAgent()) ? others : wanted;
    return { outcome: "ok", files: await blobs.reserve(Id.parse(reserve.orgId), granted) };
  }
  if (claim)
    return {
      outcome: await catalogue.claim(nodeId, { ...claim, id: Id.parse(claim.id), orgId: Id.parse(claim.orgId) }),
      files: [],
    };
  if (checkIn) {
    await volumes.checkIn(
      nodeId,
      { ...checkIn, id: Id.parse(checkIn.id), orgId: Id.parse(checkIn.orgId) },
      SavedFile.array().parse(checkIn.files),
    );
    return { outcome: "ok", files: [] };
  }
  const saved = SavedState.parse(offer);
  const outcome = await catalogue.offer(nodeId, saved);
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
