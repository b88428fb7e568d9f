import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import type { Database } from "./database.ts";
import { withOrganizationLock } from "./organizations.ts";
import type { Sealer } from "./sealer.ts";
import type { Tables } from "./tables.ts";

export interface SecretInfo {
  name: string;
  hosts: string[];
  header: string;
  updatedAt: string;
}

type Row = Tables["secrets"];

/** Sealed with the value, so that whoever can write to the database can't point a secret at a host of their own. */
export const secretBinding = ({ org_id, name, hosts, header }: Omit<Row, "sealed">): string[] => [
  org_id,
  name,
  hosts,
  header,
];

const infoOf = ({ name, hosts, header, updated_at }: Omit<Row, "sealed">): SecretInfo => ({
  name,
  hosts: hosts.split(" "),
  header,
  updatedAt: updated_at,
});

/** Organizations' secrets, encrypted under a key that the database doesn't hold. */
export class SecretStore {
  readonly #db: Database;
  readonly #sealer: Sealer;

  constructor(db: Database, sealer: Sealer) {
    this.#db = db;
    this.#sealer = sealer;
  }

  /** With `replace` off, gives nothing if the name is taken. */
  async put(
    orgId: string,
    { name, hosts, header, value }: Omit<SecretInfo, "updatedAt"> & { value: string },
    replace: boolean,
  ): Promise<SecretInfo | undefined> {
    const plain = { org_id: orgId, name, hosts: hosts.join(" "), header, updated_at: new Date().toISOString() };
    const row = { ...plain, sealed: this.#sealer.seal(value, secretBinding(plain)) };
    return withOrganizationLock(this.#db, orgId, async (db) => {
      const { others } = await db
        .selectFrom("secrets")
        .select((is) => is.fn.countAll<number>().as("others"))
        .where("org_id", "=", orgId)
        .where("name", "!=", name)
        .executeTakeFirstOrThrow();
      if (others >= LIMITS.maxSecrets)
        throw new ServiceError(
          "quota_exceeded",
          `Your organization may keep ${LIMITS.maxSecrets} secrets, and does. Delete one.`,
        );
      const { numInsertedOrUpdatedRows } = await db
        .insertInto("secrets")
        .values(row)
        .onConflict((conflict) =>
          replace ? conflict.columns(["org_id", "name"]).doUpdateSet(row) : conflict.doNothing(),
        )
        .executeTakeFirstOrThrow();
      return numInsertedOrUpdatedRows ? infoOf(plain) : undefined;
    });
  }

  async list(orgId: string): Promise<SecretInfo[]> {
    const query = this.#db.selectFrom("secrets").select(["org_id", "name", "hosts", "header", "updated_at"]);
    return (await query.where("org_id", "=", orgId).orderBy("name").execute()).map(infoOf);
  }

  /** In the order of the names, and without those that have been deleted. */
  async reveal(orgId: string, names: string[]): Promise<(SecretInfo & { value: string })[]> {
    if (names.length === 0) return [];
    const rows = await this.#db
      .selectFrom("secrets")
      .selectAll()
      .where("org_id", "=", orgId)
      .where("name", "in", names)
      .execute();
    return rows
      .sort((a, b) => names.indexOf(a.name) - names.indexOf(b.name))
      .map((row) => ({
        ...infoOf(row),
        value: this.#sealer.open(row.sealed, secretBinding(row), `The secret ${row.name} of ${row.org_id}`),
      }));
  }

  async delete(orgId: string, name: string): Promise<void> {
    await this.#db.deleteFrom("secrets").where("org_id", "=", orgId).where("name", "=", name).execute();
  }
}
