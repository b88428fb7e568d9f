import { hasCode, ServiceError } from "@kilnbox/errors";
import { type Kysely, Migrator, sql } from "kysely";
import pRetry from "p-retry";
import { MIGRATIONS } from "./migrations/index.ts";
import { openSqlite } from "./sqlite.ts";
import type { Reserve } from "./sqlite-reserve.ts";
import type { Tables } from "./tables.ts";

export type Database = Kysely<Tables>;

/** Only SQLite has one. A PostgreSQL server's disk is its operator's to watch. */
const reserves = new WeakMap<Database, Reserve>();

/** On a slow host, or with a large ledger, another service's migration holds the lock for longer than a query waits. */
const WHILE_ANOTHER_MIGRATES = {
  retries: Number.POSITIVE_INFINITY,
  maxRetryTime: 600_000,
  minTimeout: 20,
  factor: 1,
  shouldRetry: ({ error }: { error: Error }) => hasCode(error, "unavailable"),
};

/** Opens `sqlite:PATH` or `postgres://…` and brings it up to date. Several services may do so at once. */
export async function openDatabase(url: string): Promise<Database> {
  if (/^postgres(ql)?:\/\//.test(url)) {
    const { migratePostgres, openPostgres } = await import("./postgres.ts");
    const db = openPostgres(url);
    await migratePostgres(url, migrate);
    return db;
  }
  if (!url.startsWith("sqlite:"))
    throw new ServiceError(
      "unsupported",
      "The database URL must be sqlite:PATH or postgres://USER:PASSWORD@HOST/NAME.",
    );
  const { db, reserve } = await openSqlite(url.slice("sqlite:".length));
  try {
    // Kysely takes no lock for SQLite, and makes no transaction.
    await pRetry(() => sql`begin immediate`.execute(db), WHILE_ANOTHER_MIGRATES);
    await migrate(db);
    await sql`commit`.execute(db);
  } catch (error) {
    await db.destroy();
    throw error;
  }
  reserves.set(db, reserve);
  return db;
}

async function migrate(db: Database): Promise<void> {
  const { error } = await new Migrator({ db, provider: { getMigrations: async () => MIGRATIONS } }).migrateToLatest();
  if (error) throw error;
}

/** Throws `unavailable` if the database doesn't answer, or if SQLite's disk is full. */
export async function requireHealthy(db: Database): Promise<void> {
  await sql`select 1`.execute(db);
  if (reserves.get(db)?.diskIsFull)
    throw new ServiceError("unavailable", "The disk that holds the database is full. Free some space on it.");
}

/** Sets space aside for when SQLite's disk is full. It blocks while it writes, so only the meter calls it. */
export async function refillReserve(db: Database): Promise<void> {
  const reserve = reserves.get(db);
  // Holding SQLite's one connection means that no transaction is open on it.
  if (reserve) await db.connection().execute(async () => reserve.refill());
}
