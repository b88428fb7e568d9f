import type { Database } from "./database.ts";

export interface SigningKey {
  id: string;
  secret: string;
  createdAt: string;
}

/** What signed URLs rest on. Issuing one writes nothing; only keys and revocations are stored. */
export class UrlRecords {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Newest first. */
  signingKeys(): Promise<SigningKey[]> {
    return this.#db
      .selectFrom("signing_keys")
      .select(["id", "secret", "created_at as createdAt"])
      .orderBy("created_at", "desc")
      .orderBy("id")
      .execute();
  }

  async addSigningKey({ id, secret, createdAt }: SigningKey): Promise<void> {
    await this.#db
      .insertInto("signing_keys")
      .values({ id, secret, created_at: createdAt })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }

  async removeSigningKeys(ids: string[]): Promise<void> {
    if (ids.length > 0) await this.#db.deleteFrom("signing_keys").where("id", "in", ids).execute();
  }

  /** Also forgets those revoked before `expiredBefore`, which no URL can have outlived. */
  async revoke(sandboxId: string, urlId: string, expiredBefore: Date): Promise<void> {
    await this.#db
      .insertInto("revoked_urls")
      .values({ sandbox_id: sandboxId, url_id: urlId, revoked_at: new Date().toISOString() })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    await this.#db.deleteFrom("revoked_urls").where("revoked_at", "<", expiredBefore.toISOString()).execute();
  }

  async isRevoked(sandboxId: string, urlId: string): Promise<boolean> {
    const row = await this.#db
      .selectFrom("revoked_urls")
      .select("url_id")
      .where("sandbox_id", "=", sandboxId)
      .where("url_id", "=", urlId)
      .executeTakeFirst();
    return row !== undefined;
  }
}
