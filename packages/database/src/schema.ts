import type { Kysely, Migration } from "kysely";

export interface Tables {
  organizations: { id: string; name: string; max_sandboxes: number | null; created_at: string };
  api_keys: { id: string; org_id: string; name: string; secret_hash: string; created_at: string };
  signing_keys: { id: string; secret: string; created_at: string };
  revoked_urls: { sandbox_id: string; url_id: string; revoked_at: string };
  secrets: { org_id: string; name: string; hosts: string; header: string; sealed: string; updated_at: string };
}

/** Run in order of name. One that has been released is never edited. */
export const MIGRATIONS: Record<string, Migration> = {
  "0001_accounts": {
    async up(db: Kysely<unknown>): Promise<void> {
      await db.schema
        .createTable("organizations")
        .ifNotExists()
        .addColumn("id", "text", (column) => column.primaryKey())
        .addColumn("name", "text", (column) => column.notNull().unique())
        .addColumn("max_sandboxes", "integer")
        .addColumn("created_at", "text", (column) => column.notNull())
        .execute();
      await db.schema
        .createTable("api_keys")
        .ifNotExists()
        .addColumn("id", "text", (column) => column.primaryKey())
        .addColumn("org_id", "text", (column) => column.notNull().references("organizations.id"))
        .addColumn("name", "text", (column) => column.notNull())
        .addColumn("secret_hash", "text", (column) => column.notNull().unique())
        .addColumn("created_at", "text", (column) => column.notNull())
        .execute();
    },
  },
  "0002_signed_urls": {
    async up(db: Kysely<unknown>): Promise<void> {
      await db.schema
        .createTable("signing_keys")
        .ifNotExists()
        .addColumn("id", "text", (column) => column.primaryKey())
        .addColumn("secret", "text", (column) => column.notNull())
        .addColumn("created_at", "text", (column) => column.notNull())
        .execute();
      await db.schema
        .createTable("revoked_urls")
        .ifNotExists()
        .addColumn("sandbox_id", "text", (column) => column.notNull())
        .addColumn("url_id", "text", (column) => column.notNull())
        .addColumn("revoked_at", "text", (column) => column.notNull())
        .addPrimaryKeyConstraint("revoked_urls_key", ["sandbox_id", "url_id"])
        .execute();
    },
  },
  "0003_secrets": {
    async up(db: Kysely<unknown>): Promise<void> {
      await db.schema
        .createTable("secrets")
        .ifNotExists()
        .addColumn("org_id", "text", (column) => column.notNull().references("organizations.id"))
        .addColumn("name", "text", (column) => column.notNull())
        .addColumn("hosts", "text", (column) => column.notNull())
        .addColumn("header", "text", (column) => column.notNull())
        .addColumn("sealed", "text", (column) => column.notNull())
        .addColumn("updated_at", "text", (column) => column.notNull())
        .addPrimaryKeyConstraint("secrets_key", ["org_id", "name"])
        .execute();
    },
  },
};
