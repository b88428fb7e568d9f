import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { Kysely, Migrator, PostgresDialect, SqliteDialect, sql } from "kysely";
import { MIGRATIONS } from "./migrations/index.ts";
import type { Tables } from "./tables.ts";

export type Database = Kysely<Tables>;

const BUSY_TIMEOUT_MS = 5000;

/** Opens `sqlite:PATH` or `postgres://…` and brings it up to date. Several services may do so at once. */
export async function openDatabase(url: string): Promise<Database> {
  if (/^postgres(ql)?:\/\//.test(url)) return prepared(await openPostgres(url), migrate);
  if (!url.startsWith("sqlite:"))
    throw new ServiceError(
      "unsupported",
      "The database URL must be sqlite:PATH or postgres://USER:PASSWORD@HOST/NAME.",
    );
  return prepared(await openSqlite(url.slice("sqlite:".length)), async (db) => {
    // Kysely takes no lock for SQLite, and makes no transaction.
    await sql`begin immediate`.execute(db);
    await migrate(db);
    await sql`commit`.execute(db);
  });
}

async function prepared(db: Database, prepare: (db: Database) => Promise<void>): Promise<Database> {
  try {
    await prepare(db);
    return db;
  } catch (error) {
    await db.destroy();
    throw error;
  }
}

async function migrate(db: Database): Promise<void> {
  const { error } = await new Migrator({ db, provider: { getMigrations: async () => MIGRATIONS } }).migrateToLatest();
  if (error) throw error;
}

async function openPostgres(connectionString: string): Promise<Database> {
  const { default: pg } = await import("pg");
  // Every integer that is stored fits a double.
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString,
    types,
    connectionTimeoutMillis: 10_000,
    query_timeout: 600_000,
    keepAlive: true,
  });
  // A connection that breaks fails its query, if it has one, and is replaced.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  return new Kysely({ dialect: new PostgresDialect({ pool }) });
}

async function openSqlite(path: string): Promise<Database> {
  // Native code, so it is loaded only by the services that need it and never by the CLI as a client.
  const { default: Sqlite } = await import("libsql");
  const sqlite = new Sqlite(path);
  sqlite.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
  // Changing the journal's mode doesn't wait for a lock, as all else does.
  for (const deadlineMs = performance.now() + BUSY_TIMEOUT_MS; ; await sleep(20)) {
    try {
      sqlite.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON");
      break;
    } catch (error) {
      if (!hasCode(error, "SQLITE_BUSY") || performance.now() > deadlineMs) throw error;
    }
  }
  return new Kysely({
    dialect: new SqliteDialect({
      database: {
        close: () => sqlite.close(),
        prepare(text) {
          const statement = sqlite.prepare<[readonly unknown[]]>(text);
          return {
            reader: statement.columns().length > 0,
            all: (parameters) => statement.all(parameters),
            run: (parameters) => statement.run(parameters),
            iterate: (parameters) => statement.iterate(parameters),
          };
        },
      },
    }),
  });
}
