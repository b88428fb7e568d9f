import { type Migration, PostgresAdapter, sql } from "kysely";
import { ACCOUNTS } from "./0001-accounts.ts";
import { LEDGER } from "./0002-ledger.ts";
import { FLEET } from "./0003-fleet.ts";
import { IMAGES } from "./0004-images.ts";
import { TENANCY } from "./0005-tenancy.ts";
import { BUILDS } from "./0006-builds.ts";
import { LAYERS } from "./0007-layers.ts";
import { ACCESS } from "./0008-access.ts";
import { INVOICES } from "./0009-invoices.ts";
import { TRUST } from "./0010-trust.ts";
import { CONSOLE } from "./0011-console.ts";
import { USAGE_ROOM } from "./0012-usage-room.ts";

const running = (statements: string[]): Migration => ({
  async up(db) {
    for (const statement of statements) await sql.raw(statement).execute(db);
  },
});

const onPostgres = (statements: string[]): Migration => ({
  up: (db) => running(db.getExecutor().adapter instanceof PostgresAdapter ? statements : []).up(db),
});

/** Run in order of name. Most are in SQL that SQLite and PostgreSQL both take. One that has been released is never edited. */
export const MIGRATIONS: Record<string, Migration> = {
  "0001_accounts": running(ACCOUNTS),
  "0002_ledger": running(LEDGER),
  "0003_fleet": running(FLEET),
  "0004_images": running(IMAGES),
  "0005_tenancy": running(TENANCY),
  "0006_builds": running(BUILDS),
  "0007_layers": running(LAYERS),
  "0008_access": running(ACCESS),
  "0009_invoices": running(INVOICES),
  "0010_trust": running(TRUST),
  "0011_console": running(CONSOLE),
  "0012_usage_room": onPostgres(USAGE_ROOM),
};
