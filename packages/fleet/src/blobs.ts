import type { Database } from "@kilnbox/database";
import { newId, Parts, type SavedFile } from "@kilnbox/model";

/** Makes a saved state use just these blobs. False, with nothing changed, if one has been collected. */
export async function useBlobs(
  db: Database,
  { id, orgId }: { id: string; orgId: string },
  files: SavedFile[],
): Promise<boolean> {
  const touched_ms = Date.now();
  const blobs = new Map(files.map(({ blobId, parts }) => [blobId, JSON.stringify(parts)]));
  // In one order, so that two of these can't each wait for the other.
  for (const [blobId, parts] of [...blobs].sort()) {
    const query = db
      .updateTable("blobs")
      .set((is) => ({ parts: is.fn.coalesce("parts", is.val(parts)), touched_ms }))
      .where("id", "=", blobId)
      .where("org_id", "=", orgId);
    if ((await query.executeTakeFirstOrThrow()).numUpdatedRows === 0n) return false;
  }
  const used = db.selectFrom("blob_uses").select("blob_id").where("saved_id", "=", id);
  await db.updateTable("blobs").set({ touched_ms }).where("id", "in", used).execute();
  await db.deleteFrom("blob_uses").where("saved_id", "=", id).execute();
  for (const blob_id of blobs.keys()) await db.insertInto("blob_uses").values({ saved_id: id, blob_id }).execute();
  return true;
}

/**
 * The files of saved states, each stored once for an organization. A blob's row comes before its objects and goes before them, and its id
 * is never used again. So whatever has no row can be removed, whoever is uploading.
 */
export class Blobs {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Gives each file a blob: the one that it names, one with the same content that is `encrypted` or isn't, or a new one with no parts yet. */
  reserve(orgId: string, files: Omit<SavedFile, "parts">[], { encrypted = false } = {}): Promise<SavedFile[]> {
    return this.#db.transaction().execute(async (db) => {
      const reserved: SavedFile[] = [];
      const touched_ms = Date.now();
      for (const { name, digest, blobId } of files.toSorted((a, b) => a.digest.localeCompare(b.digest))) {
        const [known] = await db
          .updateTable("blobs")
          .set({ touched_ms })
          .where("org_id", "=", orgId)
          .where("digest", "=", digest)
          .where((is) => {
            const hasKey = is.exists(
              is.selectFrom("data_keys").select("data_keys.id").whereRef("data_keys.id", "=", "blobs.id"),
            );
            return blobId
              ? is("id", "=", blobId)
              : is("parts", "is not", null).and(encrypted ? hasKey : is.not(hasKey));
          })
          .returning(["id", "parts"])
          .execute();
        const id = known?.id ?? newId("b");
        if (!known) await db.insertInto("blobs").values({ id, org_id: orgId, digest, touched_ms }).execute();
        reserved.push({ name, digest, blobId: id, parts: Parts.parse(JSON.parse(known?.parts ?? "[]")) });
      }
      return reserved;
    });
  }

  /** Forgets some that nothing has used since then, and says how many. */
  async takeUnused(sinceMs: number): Promise<number> {
    const unused = this.#db
      .selectFrom("blobs")
      .select("id")
      .where("touched_ms", "<", sinceMs)
      .where((is) =>
        is.not(is.exists(is.selectFrom("blob_uses").select("blob_id").whereRef("blob_id", "=", "blobs.id"))),
      );
    const ids = (await unused.limit(500).execute()).map(({ id }) => id);
    if (ids.length === 0) return 0;
    const taken = await this.#db
      .deleteFrom("blobs")
      .where("id", "in", ids)
      .where("touched_ms", "<", sinceMs)
      .returning("id")
      .execute();
    return taken.length;
  }

  async has(id: string): Promise<boolean> {
    return (await this.#db.selectFrom("blobs").select("id").where("id", "=", id).executeTakeFirst()) !== undefined;
  }
}
