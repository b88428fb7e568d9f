import { createHash } from "node:crypto";
import type { Database } from "./database.ts";

export interface Organization {
  id: string;
  name: string;
  maxSandboxes: number | null;
  createdAt: string;
}

export interface ApiKey {
  id: string;
  orgId: string;
  name: string;
  createdAt: string;
}

const ORGANIZATION = [
  "organizations.id",
  "organizations.name",
  "organizations.max_sandboxes as maxSandboxes",
  "organizations.created_at as createdAt",
] as const;

// A key is 192 random bits, so a slow hash would add nothing.
const hashOf = (secret: string): string => createHash("sha256").update(secret).digest("hex");

/** Organizations and their keys. A key's secret is never stored. */
export class Accounts {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Returns what now has that id, which is an earlier one on a repeat, or nothing if another id has the name. */
  async addOrganization({
    id,
    name,
    maxSandboxes,
  }: Omit<Organization, "createdAt">): Promise<Organization | undefined> {
    await this.#db
      .insertInto("organizations")
      .values({ id, name, max_sandboxes: maxSandboxes, created_at: new Date().toISOString() })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return this.organization(id);
  }

  organization(id: string): Promise<Organization | undefined> {
    return this.#db.selectFrom("organizations").select(ORGANIZATION).where("id", "=", id).executeTakeFirst();
  }

  organizations(afterName: string, limit: number): Promise<Organization[]> {
    return this.#db
      .selectFrom("organizations")
      .select(ORGANIZATION)
      .where("name", ">", afterName)
      .orderBy("name")
      .limit(limit)
      .execute();
  }

  /** Returns what now has that id, which is an earlier one on a repeat. */
  async addKey({ id, orgId, name }: Omit<ApiKey, "createdAt">, secret: string): Promise<ApiKey> {
    await this.#db
      .insertInto("api_keys")
      .values({ id, org_id: orgId, name, secret_hash: hashOf(secret), created_at: new Date().toISOString() })
      .onConflict((conflict) => conflict.column("id").doNothing())
      .execute();
    return this.#db
      .selectFrom("api_keys")
      .select(["id", "org_id as orgId", "name", "created_at as createdAt"])
      .where("id", "=", id)
      .executeTakeFirstOrThrow();
  }

  ownerOfKey(secret: string): Promise<Organization | undefined> {
    return this.#db
      .selectFrom("api_keys")
      .innerJoin("organizations", "organizations.id", "api_keys.org_id")
      .select(ORGANIZATION)
      .where("secret_hash", "=", hashOf(secret))
      .executeTakeFirst();
  }
}
