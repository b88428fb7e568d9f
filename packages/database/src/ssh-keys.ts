import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import type { Database } from "./database.ts";
import { withOrganizationLock } from "./organizations.ts";
import type { Tables } from "./tables.ts";

export interface SshKey {
  id: string;
  orgId: string;
  name: string;
  /** As `ssh-keygen -l` prints it. */
  fingerprint: string;
  publicKey: string;
  allowFrom: string[] | null;
  expiresAt: string | null;
  createdAt: string;
}

const keyOf = (row: Tables["ssh_keys"]): SshKey => ({
  id: row.id,
  orgId: row.org_id,
  name: row.name,
  fingerprint: row.fingerprint,
  publicKey: row.public_key,
  allowFrom: row.allow_from?.split(" ") ?? null,
  expiresAt: row.expires_at,
  createdAt: row.created_at,
});

/** The public keys that open SSH to an organization's sandboxes. A key is all that says whose they are, so it has one organization. */
export class SshKeys {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** If the id or the fingerprint is taken, gives the key that has it. */
  add(key: Omit<SshKey, "createdAt">, parentId?: string): Promise<SshKey> {
    return withOrganizationLock(this.#db, key.orgId, async (db) => {
      const { others } = await db
        .selectFrom("ssh_keys")
        .select((is) => is.fn.countAll<number>().as("others"))
        .where("org_id", "=", key.orgId)
        .where("id", "!=", key.id)
        .executeTakeFirstOrThrow();
      if (others >= LIMITS.maxSshKeys)
        throw new ServiceError(
          "quota_exceeded",
          `Your organization may have ${LIMITS.maxSshKeys} SSH keys. Delete one.`,
        );
      await db
        .insertInto("ssh_keys")
        .values({
          id: key.id,
          org_id: key.orgId,
          parent_id: parentId,
          name: key.name,
          fingerprint: key.fingerprint,
          public_key: key.publicKey,
          allow_from: key.allowFrom?.join(" ") ?? null,
          expires_at: key.expiresAt,
          created_at: new Date().toISOString(),
        })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      const stored = db
        .selectFrom("ssh_keys")
        .selectAll()
        .where((is) => is("id", "=", key.id).or("fingerprint", "=", key.fingerprint));
      return keyOf(await stored.executeTakeFirstOrThrow());
    });
  }

  async withFingerprint(fingerprint: string): Promise<SshKey | undefined> {
    const query = this.#db.selectFrom("ssh_keys").selectAll().where("fingerprint", "=", fingerprint);
    const row = await query.executeTakeFirst();
    return row && keyOf(row);
  }

  async list(orgId: string, afterId: string, limit: number): Promise<SshKey[]> {
    const query = this.#db.selectFrom("ssh_keys").selectAll().where("org_id", "=", orgId).where("id", ">", afterId);
    return (await query.orderBy("id").limit(limit).execute()).map(keyOf);
  }

  async delete(orgId: string, id: string): Promise<boolean> {
    const query = this.#db.deleteFrom("ssh_keys").where("org_id", "=", orgId).where("id", "=", id);
    return (await query.executeTakeFirstOrThrow()).numDeletedRows > 0;
  }
}
