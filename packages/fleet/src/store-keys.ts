import { type Database, Sealer, type Tables } from "@kilnbox/database";
import { newId, type SavedFile } from "@kilnbox/model";
import { newDataKey } from "@kilnbox/object-store";

const PAGE_ROWS = 200;

type OrgKey = Pick<Tables["org_keys"], "id" | "org_id" | "sealed">;

/**
 * The keys of what tenants have in the store. Each blob, image and build has a data key of its own, sealed under its organization's
 * key, which no node ever has. So a node can read only what it was given, and a rotation rewrites nothing in the store.
 */
export class StoreKeys {
  readonly #db: Database;
  readonly #sealer: Sealer;

  constructor(db: Database, sealer: Sealer) {
    this.#db = db;
    this.#sealer = sealer;
  }

  /** Gives their keys by id, and makes those that there aren't. */
  async obtain(orgId: string, ids: string[]): Promise<Map<string, string>> {
    const known = await this.find(ids);
    const lacking = ids.filter((id) => !known.has(id));
    if (lacking.length === 0) return known;
    const orgKey = (await this.#orgKeys(orgId))[0] ?? (await this.#addOrgKey(orgId));
    const sealer = this.#open(orgKey);
    await this.#db
      .insertInto("data_keys")
      .values(
        lacking.map((id) => ({ id, org_id: orgId, org_key_id: orgKey.id, sealed: sealer.seal(newDataKey(), [id]) })),
      )
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return this.find(ids);
  }

  async obtainOne(orgId: string, id: string): Promise<string> {
    const key = (await this.obtain(orgId, [id])).get(id);
    if (key) return key;
    throw new Error(`${id} was removed as its key was made`);
  }

  async find(ids: string[]): Promise<Map<string, string>> {
    if (ids.length === 0) return new Map();
    const rows = await this.#db
      .selectFrom("data_keys")
      .innerJoin("org_keys", "org_keys.id", "org_key_id")
      .select(["org_keys.id", "org_keys.org_id", "org_keys.sealed", "data_keys.id as owner", "data_keys.sealed as key"])
      .where("data_keys.id", "in", ids)
      .execute();
    return new Map(
      rows.map((row) => [row.owner, this.#open(row).open(row.key, [row.owner], `The key of ${row.owner}`)]),
    );
  }

  /** For a node that is to fetch them. */
  async attachTo(files: SavedFile[]): Promise<SavedFile[]> {
    const keys = await this.find(files.map(({ blobId }) => blobId));
    return files.map((file) => ({ ...file, key: keys.get(file.blobId) }));
  }

  /** Gives each organization that has a key a new one, or only this one, and destroys the old. Says how many organizations. */
  async rotate(onlyOrgId?: string): Promise<number> {
    const owners = this.#db.selectFrom("org_keys").select("org_id").distinct();
    const orgs = await (onlyOrgId ? owners.where("org_id", "=", onlyOrgId) : owners).execute();
    for (const { org_id } of orgs) {
      const olds = await this.#orgKeys(org_id);
      const next = await this.#addOrgKey(org_id, olds[0]?.created_ms);
      for (const old of olds) while (!(await this.#moveSome(old, next)));
    }
    return orgs.length;
  }

  /** Destroys the keys of what has been removed, and those of deleted organizations that have nothing left. */
  async collect(): Promise<void> {
    const owned = this.#db
      .selectFrom("blobs")
      .select("id")
      .unionAll(this.#db.selectFrom("images").select("id"))
      .unionAll(this.#db.selectFrom("builds").select("id"));
    await this.#db
      .deleteFrom("data_keys")
      .where(
        "id",
        "in",
        this.#db
          .selectFrom("data_keys")
          .select("id")
          .except(this.#db.selectFrom(owned.as("owned")).select("id")),
      )
      .execute();
    await this.#db
      .deleteFrom("org_keys")
      .where("org_id", "in", this.#db.selectFrom("organizations").select("id").where("deleted_at", "is not", null))
      .where((is) =>
        is.not(is.exists(is.selectFrom("data_keys").select("data_keys.id").whereRef("org_key_id", "=", "org_keys.id"))),
      )
      .execute();
  }

  /** Says whether the old key is gone. SQL refuses to delete it while any data key is under it. */
  async #moveSome(old: OrgKey, next: OrgKey): Promise<boolean> {
    const [from, to] = [this.#open(old), this.#open(next)];
    const rows = await this.#db
      .selectFrom("data_keys")
      .selectAll()
      .where("org_key_id", "=", old.id)
      .limit(PAGE_ROWS)
      .execute();
    await this.#db.transaction().execute(async (db) => {
      for (const { id, sealed } of rows)
        await db
          .updateTable("data_keys")
          .set({ org_key_id: next.id, sealed: to.seal(from.open(sealed, [id], `The key of ${id}`), [id]) })
          .where((is) => is.and({ id, org_key_id: old.id }))
          .execute();
      if (rows.length === 0) await db.deleteFrom("org_keys").where("id", "=", old.id).execute();
    });
    return rows.length === 0;
  }

  /** Newest first. */
  #orgKeys(orgId: string): Promise<Tables["org_keys"][]> {
    return this.#db
      .selectFrom("org_keys")
      .selectAll()
      .where("org_id", "=", orgId)
      .orderBy("created_ms", "desc")
      .execute();
  }

  async #addOrgKey(org_id: string, afterMs = 0): Promise<OrgKey> {
    const id = newId("k");
    const row = {
      id,
      org_id,
      sealed: this.#sealer.seal(newDataKey(), [id, org_id]),
      created_ms: Math.max(Date.now(), afterMs + 1),
    };
    await this.#db.insertInto("org_keys").values(row).execute();
    return row;
  }

  #open({ id, org_id, sealed }: OrgKey): Sealer {
    return new Sealer(this.#sealer.open(sealed, [id, org_id], `The store's key for ${org_id}`));
  }
}
