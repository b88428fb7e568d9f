import type { Kysely, Migration } from "kysely";

export interface Tables {
  organizations: { id: string; name: string; max_sandboxes: number | null; created_at: string };
  api_keys: { id: string; org_id: string; name: string; secret_hash: string; created_at: string };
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
};
