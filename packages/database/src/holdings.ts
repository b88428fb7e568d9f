import { newId } from "@kilnbox/model";
import type { Database } from "./database.ts";
import { withOrganizationLock } from "./organizations.ts";

/** Begins and ends the billing of an organization's volumes and images. Call it in the transaction that adds or removes one. */
export function syncHoldings(database: Database, orgId: string, nowMs = Date.now()): Promise<void> {
  return withOrganizationLock(database, orgId, async (db) => {
    const volumes = await db
      .selectFrom("volumes")
      .select(["id", "name", "size_gb"])
      .where("org_id", "=", orgId)
      .where("name", "not like", ".%")
      .execute();
    const images = await db
      .selectFrom("image_names")
      .innerJoin("images", "images.id", "image_id")
      .select(["id", "name", "size_bytes as bytes"])
      .where("image_names.org_id", "=", orgId)
      .where("images.org_id", "=", orgId)
      .execute();
    const held = new Map<string, { kind: "volume" | "image"; name: string; bytes: number }>();
    for (const { id, name, size_gb } of volumes) held.set(id, { kind: "volume", name, bytes: size_gb * 2 ** 30 });
    for (const { id, name, bytes } of images) held.set(id, { kind: "image", name, bytes });

    const open = db.selectFrom("holdings").select(["id", "resource_id"]).where("org_id", "=", orgId);
    for (const { id, resource_id } of await open.where("until_ms", "is", null).execute())
      if (!held.delete(resource_id))
        await db.updateTable("holdings").set({ until_ms: nowMs }).where("id", "=", id).execute();
    for (const [resource_id, facts] of held)
      await db
        .insertInto("holdings")
        .values({ id: newId("h"), org_id: orgId, resource_id, ...facts, since_ms: nowMs, metered_ms: nowMs })
        .execute();
  });
}

/** For what was stored by a release that billed neither. */
export async function syncAllHoldings(db: Database): Promise<void> {
  const owners = db
    .selectFrom("volumes")
    .select("org_id")
    .union(db.selectFrom("images").select("org_id"))
    .union(db.selectFrom("holdings").select("org_id"));
  for (const { org_id } of await owners.execute()) await syncHoldings(db, org_id);
}
