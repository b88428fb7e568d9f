import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import type { Database } from "./database.ts";
import type { Tables } from "./tables.ts";

const FORMAT = "s1";
const CIPHER = "aes-256-gcm";

export interface SecretInfo {
  name: string;
  hosts: string[];
  header: string;
  updatedAt: string;
}

type Row = Tables["secrets"];

/** Sealed with the value, so that whoever can write to the database can't point a secret at a host of their own. */
const binding = ({ org_id, name, hosts, header }: Omit<Row, "sealed">): Buffer =>
  Buffer.from(JSON.stringify([org_id, name, hosts, header]));

const infoOf = ({ name, hosts, header, updated_at }: Omit<Row, "sealed">): SecretInfo => ({
  name,
  hosts: hosts.split(" "),
  header,
  updatedAt: updated_at,
});

/** Organizations' secrets, encrypted under a key that the database doesn't hold. */
export class SecretStore {
  readonly #db: Database;
  readonly #key: Buffer;

  constructor(db: Database, secretKey: string) {
    this.#db = db;
    this.#key = Buffer.from(hkdfSync("sha256", secretKey, "", `kilnbox secrets ${FORMAT}`, 32));
  }

  /** With `replace` off, gives nothing if the name is taken. */
  async put(
    orgId: string,
    { name, hosts, header, value }: Omit<SecretInfo, "updatedAt"> & { value: string },
    replace: boolean,
  ): Promise<SecretInfo | undefined> {
    const plain = { org_id: orgId, name, hosts: hosts.join(" "), header, updated_at: new Date().toISOString() };
    const nonce = randomBytes(12);
    const cipher = createCipheriv(CIPHER, this.#key, nonce).setAAD(binding(plain));
    const parts = [nonce, Buffer.concat([cipher.update(value), cipher.final()]), cipher.getAuthTag()];
    const row = { ...plain, sealed: [FORMAT, ...parts.map((part) => part.toString("base64url"))].join(".") };
    const { numInsertedOrUpdatedRows } = await this.#db
      .insertInto("secrets")
      .values(row)
      .onConflict((conflict) =>
        replace ? conflict.columns(["org_id", "name"]).doUpdateSet(row) : conflict.doNothing(),
      )
      .executeTakeFirstOrThrow();
    return numInsertedOrUpdatedRows ? infoOf(plain) : undefined;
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
      .map((row) => ({ ...infoOf(row), value: this.#open(row) }));
  }

  async delete(orgId: string, name: string): Promise<void> {
    await this.#db.deleteFrom("secrets").where("org_id", "=", orgId).where("name", "=", name).execute();
  }

  #open(row: Row): string {
    const [format, nonce = "", text = "", tag = ""] = row.sealed.split(".");
    try {
      if (format !== FORMAT) throw new Error("Its format is a newer Kilnbox's");
      const decipher = createDecipheriv(CIPHER, this.#key, Buffer.from(nonce, "base64url"), { authTagLength: 16 });
      decipher.setAAD(binding(row)).setAuthTag(Buffer.from(tag, "base64url"));
      return Buffer.concat([decipher.update(text, "base64url"), decipher.final()]).toString();
    } catch (cause) {
      throw new Error(`The secret ${row.name} of ${row.org_id} can't be decrypted. Check KILNBOX_SECRET_KEY.`, {
        cause,
      });
    }
  }
}
