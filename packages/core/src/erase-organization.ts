import { Organizations, syncHoldings, withOrganizationLock } from "@kilnbox/database";
import { blobFolder, uploadFolder } from "@kilnbox/model";
import { continueTrace } from "@kilnbox/telemetry";
import type { Caller } from "./caller.ts";
import { type DeleteServices, deleteMatching } from "./delete-sandbox.ts";
import { removeImage } from "./images.ts";
import type { Services } from "./services.ts";
import { removeSnapshot } from "./snapshots.ts";

type EraseServices = DeleteServices &
  Pick<Services, "db" | "store" | "trust" | "images" | "blobs" | "builds" | "erasures" | "storeKeys">;

/** By then every gateway and worker refuses the organization. */
const NOTICE_MS = 2000;
const OWN_TABLES = [
  "secrets",
  "ssh_keys",
  "tcp_addresses",
  "e2b_tokens",
  "webhooks",
  "label_limits",
  "overspent",
  "builds",
  "image_names",
  "volumes",
  "blobs",
] as const;

/** Says whether there was nothing to end. */
async function endEverything(services: EraseServices, caller: Caller): Promise<boolean> {
  const [{ builds, directory, catalogue, db }, orgId] = [services, caller.org.id];
  let found = 0;
  for (const { id } of await builds.list(orgId, ["waiting", "building"]))
    found += Number(await builds.end(id, { error: "Its organization was deleted." }));
  found += await deleteMatching(services, caller, {});
  for await (const { entry } of directory.snapshots.scan(orgId)) {
    await removeSnapshot(services, caller, entry);
    found++;
  }
  // Those that were between two nodes.
  const saved = db.selectFrom("saved").select("id").where("org_id", "=", orgId).where("state", "!=", "gone");
  for (const { id } of await saved.execute()) await catalogue.tombstone(id);
  return found === 0;
}

/** Objects go before their rows, so that a later round finds what this one leaves. */
async function removeStored(services: EraseServices, orgId: string): Promise<void> {
  const { db, store, trust, images } = services;
  for (const [table, folder] of [
    ["builds", uploadFolder(trust.ca)],
    ["blobs", blobFolder(trust.ca)],
  ] as const)
    for (const { id } of await db.selectFrom(table).select("id").where("org_id", "=", orgId).execute())
      await store.removeFolder(`${folder}/${id}`);
  await withOrganizationLock(db, orgId, async (within) => {
    const volumeIds = within.selectFrom("volumes").select("id").where("org_id", "=", orgId);
    const blobIds = within.selectFrom("blobs").select("id").where("org_id", "=", orgId);
    await within.deleteFrom("volume_uses").where("volume_id", "in", volumeIds).execute();
    await within.deleteFrom("blob_uses").where("blob_id", "in", blobIds).execute();
    for (const table of OWN_TABLES) await within.deleteFrom(table).where("org_id", "=", orgId).execute();
    await syncHoldings(within, orgId);
  });
  // An image that other organizations could use is left to be collected once they don't. A parent goes after its children.
  const unshared = db.selectFrom("images").select("id").where("org_id", "=", orgId).where("shared", "=", 0);
  for (let hasRemoved = true; hasRemoved; ) {
    const unused = new Set(await images.nameless(Number.MAX_SAFE_INTEGER));
    const own = (await unshared.execute()).filter(({ id }) => unused.has(id));
    for (const { id } of own) await removeImage(services, id);
    hasRemoved = own.length > 0;
  }
  await services.storeKeys.collect();
}

async function erase(services: EraseServices, caller: Caller): Promise<void> {
  const [{ db, store, trust, blobs, directory, erasures }, orgId] = [services, caller.org.id];
  if (!(await endEverything(services, caller))) return;
  await removeStored(services, orgId);
  if (!(await erasures.order(orgId))) return;
  // A node may have been uploading until it was told.
  const folder = blobFolder(trust.ca);
  for await (const id of store.folders(folder)) if (!(await blobs.has(id))) await store.removeFolder(`${folder}/${id}`);
  await directory.sandboxes.forgetOrganization(orgId);
  await db.deleteFrom("events").where("org_id", "=", orgId).execute();
  await new Organizations(db).markErased(orgId);
}

/** One round of removing all that deleted organizations have but their ledgers. Every step is safe to repeat. */
export async function eraseDeletedOrganizations(services: EraseServices, signal: AbortSignal): Promise<void> {
  for (const org of await new Organizations(services.db).awaitingErasure()) {
    if (Date.now() - Date.parse(org.deletedAt ?? "") < NOTICE_MS || !(await services.directory.isBuilt())) continue;
    await erase(services, { org, trace: continueTrace(), signal, idempotencyKey: undefined }).catch((err: unknown) =>
      services.log.warn({ err, orgId: org.id }, "a deleted organization isn't erased yet"),
    );
  }
}
