import { createHash } from "node:crypto";
import { z } from "zod";
import type { Database } from "./database.ts";
import type { Tables } from "./tables.ts";

export interface ApiKey {
  id: string;
  orgId: string;
  name: string;
  /** Null is all of them. */
  scopes: string[] | null;
  expiresAt: string | null;
  revokedAt: string | null;
  lastUsedAt: string | null;
  createdAt: string;
}

// A key is 192 random bits, so a slow hash would add nothing.
const hashOf = (secret: string): string => createHash("sha256").update(secret).digest("hex");

const Scopes = z.array(z.string());

const keyOf = (row: Tables["api_keys"]): ApiKey => ({
  id: row.id,
  orgId: row.org_id,
  name: row.name,
  scopes: row.scopes === null ? null : Scopes.parse(JSON.parse(row.scopes)),
  expiresAt: row.expires_at,
  revokedAt: row.revoked_at,
  lastUsedAt: row.last_used_at,
  createdAt: row.created_at,
});

/** A key's secret is never stored. One that is revoked is kept, since usage and the audit log name it. */
export class Keys {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Returns what now has that id, which is an earlier one on a repeat. */
  async add(
    { id, orgId, name, scopes, expiresAt }: Pick<ApiKey, "id" | "orgId" | "name" | "scopes" | "expiresAt">,
    secret: string,
  ): Promise<ApiKey> {
    await this.#db
      .insertInto("api_keys")
      .values({
        id,
        org_id: orgId,
        name,
        secret_hash: hashOf(secret),
        scopes: scopes && JSON.stringify(scopes),
        expires_at: expiresAt,
        created_at: new Date().toISOString(),
      })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return keyOf(await this.#db.selectFrom("api_keys").selectAll().where("id", "=", id).executeTakeFirstOrThrow());
  }

  async withSecret(secret: string): Promise<ApiKey | undefined> {
    const row = await this.#db
      .selectFrom("api_keys")
      .selectAll()
      .where("secret_hash", "=", hashOf(secret))
      .executeTakeFirst();
    return row && keyOf(row);
  }

  async get(orgId: string, id: string): Promise<ApiKey | undefined> {
    const row = await this.#db.selectFrom("api_keys").selectAll().where("id", "=", id).executeTakeFirst();
    return row?.org_id === orgId ? keyOf(row) : undefined;
  }

  async list(orgId: string, afterId: string, limit: number): Promise<ApiKey[]> {
    const query = this.#db.selectFrom("api_keys").selectAll().where("org_id", "=", orgId).where("id", ">", afterId);
    return (await query.orderBy("id").limit(limit).execute()).map(keyOf);
  }

  /** Those that are neither revoked nor expired. */
  async countValid(orgId: string): Promise<number> {
    const { count } = await this.#db
      .selectFrom("api_keys")
      .select((is) => is.fn.countAll<number>().as("count"))
      .where("org_id", "=", orgId)
      .where("revoked_at", "is", null)
      .where((is) => is.or([is("expires_at", "is", null), is("expires_at", ">", new Date().toISOString())]))
      .executeTakeFirstOrThrow();
    return count;
  }

  async revoke(id: string): Promise<void> {
    const query = this.#db.updateTable("api_keys").set({ revoked_at: new Date().toISOString() });
    await query.where("id", "=", id).where("revoked_at", "is", null).execute();
  }

  async noteUse(id: string, atMs: number): Promise<void> {
    const at = new Date(atMs).toISOString();
    await this.#db
      .updateTable("api_keys")
      .set({ last_used_at: at })
      .where("id", "=", id)
      .where((is) => is.or([is("last_used_at", "is", null), is("last_used_at", "<", at)]))
      .execute();
  }
}
