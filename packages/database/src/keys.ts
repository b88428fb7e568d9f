import { createHash } from "node:crypto";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import { z } from "zod";
import type { Database } from "./database.ts";
import { withOrganizationLock } from "./organizations.ts";
import type { Tables } from "./tables.ts";
import { UrlRecords } from "./url-records.ts";

export interface ApiKey {
  id: string;
  orgId: string;
  name: string;
  /** Null is all of them. */
  scopes: string[] | null;
  /** The key that made it. */
  parentId: string | null;
  expiresAt: string | null;
  revokedAt: string | null;
  lastUsedAt: string | null;
  createdAt: string;
}

type NewKey = Pick<ApiKey, "id" | "orgId" | "name" | "scopes" | "expiresAt"> & { parentId?: string };

// A key is 192 random bits, so a slow hash would add nothing.
const hashOf = (secret: string): string => createHash("sha256").update(secret).digest("hex");

const Scopes = z.array(z.string());

const keyOf = (row: Tables["api_keys"]): ApiKey => ({
  id: row.id,
  orgId: row.org_id,
  name: row.name,
  scopes: row.scopes === null ? null : Scopes.parse(JSON.parse(row.scopes)),
  parentId: row.parent_id,
  expiresAt: row.expires_at,
  revokedAt: row.revoked_at,
  lastUsedAt: row.last_used_at,
  createdAt: row.created_at,
});

/** The key that a gateway is started with. Were its row removed after a revocation, the next start would add it again. */
export const BOOTSTRAP_KEY = { orgId: "default", name: "bootstrap" };

/** A key's secret is never stored. Keys that have ended are kept up to a limit, since usage and the audit log name them. */
export class Keys {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Returns what now has that id, which is an earlier one on a repeat. Refuses if the organization has `maxValid` keys. */
  add(
    { id, orgId, name, scopes, expiresAt, parentId }: NewKey,
    secret: string,
    maxValid: number = LIMITS.maxKeys,
  ): Promise<ApiKey> {
    return withOrganizationLock(this.#db, orgId, async (db) => {
      const keys = new Keys(db);
      const known = await keys.get(orgId, id);
      if (known) return known;
      // Its maker's revocation, which holds the same lock, may have meant to take all that it made.
      if (parentId && (await keys.get(orgId, parentId))?.revokedAt)
        throw new ServiceError("unauthenticated", "This key has been revoked. Use another.");
      if ((await keys.#countValid(orgId)) >= maxValid)
        throw new ServiceError(
          "quota_exceeded",
          `An organization may have ${maxValid} keys, and this one does. Revoke one.`,
        );
      await keys.#forgetOldestEnded(orgId);
      const row = await db
        .insertInto("api_keys")
        .values({
          id,
          org_id: orgId,
          name,
          secret_hash: hashOf(secret),
          scopes: scopes && JSON.stringify(scopes),
          parent_id: parentId,
          expires_at: expiresAt,
          created_at: new Date().toISOString(),
        })
        .returningAll()
        .executeTakeFirstOrThrow();
      return keyOf(row);
    });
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
  async #countValid(orgId: string): Promise<number> {
    const { count } = await this.#db
      .selectFrom("api_keys")
      .select((is) => is.fn.countAll<number>().as("count"))
      .where("org_id", "=", orgId)
      .where("revoked_at", "is", null)
      .where((is) => is.or([is("expires_at", "is", null), is("expires_at", ">", new Date().toISOString())]))
      .executeTakeFirstOrThrow();
    return count;
  }

  async #forgetOldestEnded(orgId: string): Promise<void> {
    const oldest = this.#db
      .selectFrom("api_keys")
      .select("id")
      .where("org_id", "=", orgId)
      .where((is) => is.or([is("revoked_at", "is not", null), is("expires_at", "<=", new Date().toISOString())]))
      .orderBy((is) => is.fn.coalesce("revoked_at", "expires_at"), "desc")
      .limit(LIMITS.maxKeys)
      .offset(LIMITS.maxEndedKeys);
    await this.#db
      .deleteFrom("api_keys")
      .where("id", "in", oldest)
      // A revocation finds a key's descendants through their parents.
      .where(
        "id",
        "not in",
        this.#db
          .selectFrom("api_keys")
          .select("parent_id")
          .where("org_id", "=", orgId)
          .where("parent_id", "is not", null),
      )
      .where((is) => is.not(is.and({ org_id: BOOTSTRAP_KEY.orgId, name: BOOTSTRAP_KEY.name })))
      .execute();
  }

  async revoke(id: string): Promise<void> {
    const query = this.#db.updateTable("api_keys").set({ revoked_at: new Date().toISOString() });
    await query.where("id", "=", id).where("revoked_at", "is", null).execute();
  }

  /** Also revokes the keys that came from it, at any remove, and the SSH keys and URLs that any of them made. Gives their ids. */
  revokeWithDescendants(orgId: string, id: string): Promise<Set<string>> {
    return withOrganizationLock(this.#db, orgId, async (db) => {
      const all = await db.selectFrom("api_keys").select(["id", "parent_id"]).where("org_id", "=", orgId).execute();
      const family = new Set([id]);
      for (const parent of family) {
        for (const key of all) if (key.parent_id === parent) family.add(key.id);
        await new Keys(db).revoke(parent);
        await db.deleteFrom("ssh_keys").where("org_id", "=", orgId).where("parent_id", "=", parent).execute();
        await new UrlRecords(db).revokeMadeBy(parent);
      }
      return family;
    });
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
