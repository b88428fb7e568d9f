import { type Database, syncHoldings, withOrganizationLock } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { BUILT_IN_IMAGES, ImageConfig, imageIdIn, imageNameIn, isNodesOwn, LIMITS, Parts } from "@kilnbox/model";

/** In place of an organization's id, for the names that all may use. */
export const PUBLISHED = "";

/** In place of a time, for an image whose files are being removed. */
const CONDEMNED = -1;

export interface ImageRecord {
  id: string;
  name: string;
  published: boolean;
  /** Of the OCI manifest that it was made from. */
  digest: string;
  config: ImageConfig;
  sizeBytes: number;
  createdAtMs: number;
}

export const referenceTo = ({ name, id }: ImageRecord): string => `${name}@${id}`;

/** Organizations' images, and their names. */
export class ImageTable {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Before its files are stored, so that they are collected if it never gets a name. False if the id is taken. */
  async add(
    orgId: string,
    { id, digest, config, parentId }: Pick<ImageRecord, "id" | "digest" | "config"> & { parentId?: string },
    keepUntilMs: number,
  ): Promise<boolean> {
    const added = await this.#db
      .insertInto("images")
      .values({
        id,
        org_id: orgId,
        digest,
        config: JSON.stringify(config),
        size_bytes: 0,
        keep_until_ms: keepUntilMs,
        parent_id: parentId,
      })
      .onConflict((known) => known.doNothing())
      .returning("id")
      .executeTakeFirst();
    return added !== undefined;
  }

  async recordSize(id: string, sizeBytes: number, parentId?: string): Promise<void> {
    const facts = { size_bytes: sizeBytes, parent_id: parentId ?? null };
    await this.#db.updateTable("images").set(facts).where("id", "=", id).execute();
  }

  /** It has `parts` once it is stored encrypted. */
  async bundleOf(
    id: string,
  ): Promise<{ id: string; orgId: string; parentId: string | null; sizeBytes: number; parts?: string[] } | undefined> {
    const row = await this.#db.selectFrom("images").selectAll().where("id", "=", id).executeTakeFirst();
    if (!row) return undefined;
    const parts = row.parts ? Parts.parse(JSON.parse(row.parts)) : undefined;
    return { id, orgId: row.org_id, parentId: row.parent_id, sizeBytes: row.size_bytes, parts };
  }

  /** The first stand. */
  async recordParts(id: string, parts: string[]): Promise<void> {
    await this.#db
      .updateTable("images")
      .set({ parts: JSON.stringify(parts) })
      .where("id", "=", id)
      .where("parts", "is", null)
      .execute();
  }

  /** Keeps one of an organization's images, named or not, until then. False if it has been collected, or was never saved. */
  async hold(orgId: string, id: string, keepUntilMs: number): Promise<boolean> {
    const { numUpdatedRows } = await this.#db
      .updateTable("images")
      .set({ keep_until_ms: keepUntilMs })
      .where((is) => is.and({ id, org_id: orgId }))
      .where("keep_until_ms", "!=", CONDEMNED)
      .where("size_bytes", ">", 0)
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0n;
  }

  /** Comes before the removal of its files. False if it has been held since then. */
  async condemn(id: string, sinceMs: number): Promise<boolean> {
    const query = this.#db.updateTable("images").set({ keep_until_ms: CONDEMNED });
    const result = await query.where("id", "=", id).where("keep_until_ms", "<", sinceMs).executeTakeFirstOrThrow();
    return result.numUpdatedRows > 0n;
  }

  /** Takes the name from any image that has it. */
  name(orgId: string, name: string, id: string): Promise<void> {
    return this.#changeName(orgId, name, async (db) => {
      const row = { org_id: orgId, name, image_id: id, created_ms: Date.now() };
      await db
        .insertInto("image_names")
        .values(row)
        .onConflict((known) => known.columns(["org_id", "name"]).doUpdateSet(row))
        .execute();
      await db.updateTable("images").set({ shared: 1 }).where("id", "=", id).where("org_id", "!=", orgId).execute();
    });
  }

  /** Refuses if these names, with those that the organization has, would be too many. */
  async requireRoomFor(orgId: string, names: string[]): Promise<void> {
    const rows = await this.#db.selectFrom("image_names").select("name").where("org_id", "=", orgId).execute();
    const had = new Set(rows.map(({ name }) => name));
    const count = new Set([...had, ...names]).size;
    if (count > had.size && count > LIMITS.maxImages)
      throw new ServiceError(
        "quota_exceeded",
        `An organization may have ${LIMITS.maxImages} names of images. Delete one.`,
      );
  }

  /** For an image whose build has failed, so that it isn't kept for all the time that the build was allowed. */
  async abandon(id: string): Promise<void> {
    await this.#db.updateTable("images").set({ keep_until_ms: Date.now() }).where("id", "=", id).execute();
  }

  unname(orgId: string, name: string): Promise<void> {
    return this.#changeName(orgId, name, (db) =>
      db
        .deleteFrom("image_names")
        .where((is) => is.and({ org_id: orgId, name }))
        .execute(),
    );
  }

  /** By NAME or NAME@ID. An organization's own comes before a published one. */
  async find(orgId: string, reference: string): Promise<ImageRecord | undefined> {
    const id = imageIdIn(reference);
    const found = await this.#read(orgId, id ? { id } : { name: reference });
    return found.find(({ name }) => name === imageNameIn(reference)) ?? found[0];
  }

  list(orgId: string): Promise<ImageRecord[]> {
    return this.#read(orgId, {});
  }

  /** What nodes call the image that the operator names: a built-in one, a published one, or ORGANIZATION/NAME. */
  async forOperator(text: string): Promise<string | undefined> {
    if (isNodesOwn(text)) return text;
    const [name = "", orgId = PUBLISHED] = text.split("/").reverse();
    const image = await this.find(orgId, name);
    return image ? referenceTo(image) : BUILT_IN_IMAGES.find((each) => each === text);
  }

  /** Those that have had no name since then, and on which no other image rests. */
  async nameless(sinceMs: number): Promise<string[]> {
    const rows = await this.#db
      .selectFrom("images")
      .select("id")
      .where("keep_until_ms", "<", sinceMs)
      .where("id", "not in", this.#db.selectFrom("image_names").select("image_id"))
      .where("id", "not in", this.#db.selectFrom("images").select("parent_id").where("parent_id", "is not", null))
      .execute();
    return rows.map(({ id }) => id);
  }

  async isSavedIn(id: string): Promise<boolean> {
    const query = this.#db.selectFrom("saved").select("id").where("report", "like", `%@${id}%`);
    return (await query.limit(1).executeTakeFirst()) !== undefined;
  }

  async remove(id: string): Promise<void> {
    await this.#db.deleteFrom("images").where("id", "=", id).execute();
  }

  #changeName(orgId: string, name: string, change: (db: Database) => Promise<unknown>): Promise<void> {
    return withOrganizationLock(this.#db, orgId, async (db) => {
      const named = db
        .selectFrom("image_names")
        .select("image_id")
        .where((is) => is.and({ org_id: orgId, name }));
      // A create may just have read the name.
      await db.updateTable("images").set({ keep_until_ms: Date.now() }).where("id", "in", named).execute();
      await change(db);
      await syncHoldings(db, orgId);
    });
  }

  async #read(orgId: string, filter: { id?: string; name?: string }): Promise<ImageRecord[]> {
    const rows = await this.#db
      .selectFrom("image_names")
      .innerJoin("images", "images.id", "image_id")
      .select(["id", "name", "image_names.org_id as owner", "digest", "config", "size_bytes", "created_ms"])
      .where("image_names.org_id", "in", [orgId, PUBLISHED])
      .where((is) => is.and(filter))
      .orderBy("name")
      .orderBy("owner", "desc")
      .execute();
    return rows.map(({ id, name, owner, digest, config, size_bytes, created_ms }) => ({
      id,
      name,
      published: owner === PUBLISHED,
      digest,
      config: ImageConfig.parse(JSON.parse(config)),
      sizeBytes: size_bytes,
      createdAtMs: created_ms,
    }));
  }
}
