import { imageIdIn, Parts, SandboxReport, type SandboxSpec, Snapshot } from "@kilnbox/model";
import type { CatalogueAnswer, ImageQuery } from "@kilnbox/proto";
import { z } from "zod";
import type { Fleet } from "./fleet.ts";

const Query = z.object({ id: z.string(), purpose: z.enum(["fetch", "store", "stored"]), parts: Parts });
const SpecInReport = z.union([SandboxReport.transform(({ spec }) => spec), Snapshot.transform(({ source }) => source)]);

/** Of the sandboxes and snapshots that a node has, or is being given. */
async function specsOn({ db, directory }: Fleet, nodeId: string): Promise<SandboxSpec[]> {
  const moving = db.selectFrom("saved").select("report").where("node_id", "=", nodeId).where("arrived", "=", 0);
  return [
    ...(await directory.sandboxes.onNode(nodeId)).map(({ spec }) => spec),
    ...(await directory.snapshots.onNode(nodeId)).flatMap(({ snapshot }) => snapshot?.source ?? []),
    ...(await moving.execute()).flatMap(({ report }) => (report ? SpecInReport.parse(JSON.parse(report)) : [])),
  ];
}

/** A node needs the images of an organization that it runs something for, and those that its sandboxes and pools rest on. */
async function needs(fleet: Fleet, nodeId: string, image: { id: string; orgId: string }): Promise<boolean> {
  const [{ images, nodeRegistry }, specs] = [fleet, await specsOn(fleet, nodeId)];
  if (specs.some(({ orgId }) => orgId === image.orgId)) return true;
  const references = specs.flatMap(({ shape, volumes }) => [shape.image, ...volumes.map((mount) => mount.image)]);
  for (const { shape } of await nodeRegistry.pools()) references.push(await images.forOperator(shape.image));
  const ids = new Set(references.flatMap((reference) => imageIdIn(reference ?? "") ?? []));
  for (const id of ids) {
    const parentId = (await images.bundleOf(id))?.parentId;
    if (parentId) ids.add(parentId);
  }
  return ids.has(image.id);
}

/**
 * An image's parts are recorded once, by the node that built it, and other nodes fetch just those. An image that is gone, or that
 * another node has recorded, is `fenced`.
 */
export async function answerImageQuery(
  fleet: Fleet,
  nodeId: string,
  query: ImageQuery,
): Promise<Omit<CatalogueAnswer, "files">> {
  const [{ images, storeKeys, nodeRegistry }, { id, purpose, parts }] = [fleet, Query.parse(query)];
  const image = await images.bundleOf(id);
  if (!image) return { outcome: "fenced" };
  const isBeingBuilt = !image.parts && image.sizeBytes === 0;
  if (purpose === "store" && (!isBeingBuilt || (await nodeRegistry.hasFirstReleaseAgent())))
    return { outcome: "ok", image: { parts: image.parts ?? [] } };
  if (purpose === "fetch" && !image.parts) return { outcome: "ok", image: { parts: [] } };
  if (!(await needs(fleet, nodeId, image))) throw new Error(`Node ${nodeId} has nothing that needs the image ${id}`);
  if (purpose === "stored") {
    if (isBeingBuilt) await images.recordParts(id, parts);
    return { outcome: String((await images.bundleOf(id))?.parts) === String(parts) ? "ok" : "fenced" };
  }
  return { outcome: "ok", image: { parts: image.parts ?? [], key: await storeKeys.obtainOne(image.orgId, id) } };
}
