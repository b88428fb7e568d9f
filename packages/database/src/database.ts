import { ServiceError } from "@kilnbox/errors";
import { Kysely, Migrator, type SqliteDatabase, SqliteDialect } from "kysely";
import { MIGRATIONS, type Tables } from "./schema.ts";

export type Database = Kysely<Tables>;

/** Opens `sqlite:PATH` and brings it up to date. */
export async function openDatabase(url: string): Promise<Database> {
  if (!url.startsWith("sqlite:"))
    throw new ServiceError("unsupported", "The database URL must have the form sqlite:PATH.");
  const db = new Kysely<Tables>({
    dialect: new SqliteDialect({ database: await openSqlite(url.slice("sqlite:".length)) }),
  });
  const { error } = await new Migrator({ db, provider: { getMigrations: async () => MIGRATIONS } }).migrateToLatest();
  if (error) throw error;
  return db;
}

async function openSqlite(path: string): Promise<SqliteDatabase> {
  // Native code, so it is loaded only by the services that need it and never by the CLI as a client.
  const { default: Sqlite } = await import("libsql");
  const sqlite = new Sqlite(path);
  sqlite.exec(
    "PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON",
  );
  return {
    close: () => sqlite.close(),
    prepare(sql) {
      const statement = sqlite.prepare<[readonly unknown[]]>(sql);
      return {
        reader: statement.columns().length > 0,
        all: (parameters) => statement.all(parameters),
        run: (parameters) => statement.run(parameters),
        iterate: (parameters) => statement.iterate(parameters),
      };
    },
  };
}
