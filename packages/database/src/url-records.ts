import { ServiceError } from "@kilnbox/errors";
import { LIMITS, makerOfUrl } from "@kilnbox/model";
import type { Database } from "./database.ts";
import { withOrganizationLock } from "./organizations.ts";

export interface SigningKey {
  id: string;
  secret: string;
  createdAt: string;
}

async function addRevocation(db: Database, sandbox_id: string, url_id: string): Promise<void> {
  // A URL may have been signed again under this id since the last revocation, so the time is always renewed.
  const row = { sandbox_id, url_id, revoked_at: new Date().toISOString() };
  await db
    .insertInto("revoked_urls")
    .values(row)
    .onConflict((conflict) => conflict.columns(["sandbox_id", "url_id"]).doUpdateSet(row))
    .execute();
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

  revoke(orgId: string, sandboxId: string, urlId: string): Promise<void> {
    return withOrganizationLock(this.#db, orgId, async (db) => {
      const { others } = await db
        .selectFrom("revoked_urls")
        .select((is) => is.fn.countAll<number>().as("others"))
        .where("sandbox_id", "=", sandboxId)
        .where("url_id", "!=", urlId)
        .executeTakeFirstOrThrow();
      if (others >= LIMITS.maxRevokedUrls)
        throw new ServiceError(
          "quota_exceeded",
          `A sandbox may have ${LIMITS.maxRevokedUrls} URLs revoked in 30 days. To end all its URLs, fork it and delete it.`,
        );
      await addRevocation(db, sandboxId, urlId);
    });
  }

  revokeMadeBy(keyId: string): Promise<void> {
    return addRevocation(this.#db, "", keyId);
  }

  /** Forgets the revocations that no URL can have outlived. */
  async expire(nowMs: number): Promise<void> {
    const before = new Date(nowMs - LIMITS.maxUrlTtlMs).toISOString();
    await this.#db.deleteFrom("revoked_urls").where("revoked_at", "<", before).execute();
  }

  async isRevoked(sandboxId: string, urlId: string): Promise<boolean> {
    const row = await this.#db
      .selectFrom("revoked_urls")
      .select("url_id")
      .where((is) =>
        is.or([
          is.and({ sandbox_id: sandboxId, url_id: urlId }),
          is.and({ sandbox_id: "", url_id: makerOfUrl(urlId) ?? "" }),
        ]),
      )
      .executeTakeFirst();
    return row !== undefined;
  }
}
