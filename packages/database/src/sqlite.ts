import { hasCode } from "@kilnbox/errors";
import { Kysely, type SqliteDatabase, SqliteDialect, type SqliteStatement } from "kysely";
import type Sqlite from "libsql";
import { LRUCache } from "lru-cache";
import pRetry from "p-retry";
import { diskFull, unavailable } from "./failures.ts";
import { Reserve } from "./sqlite-reserve.ts";
import type { Tables } from "./tables.ts";

const BUSY_TIMEOUT_MS = 5000;
/** Preparing a small query takes longer than running it. A long text is usually for one batch of rows, and isn't kept. */
const KEPT_STATEMENTS = { max: 200, maxEntrySize: 2000, maxSize: 200_000 };

export async function openSqlite(path: string): Promise<{ db: Kysely<Tables>; reserve: Reserve }> {
  // Native code, so it is loaded only by the services that need it and never by the CLI as a client.
  const { default: Connection } = await import("libsql");
  const sqlite = new Connection(path);
  sqlite.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
  // Changing the journal's mode doesn't wait for a lock, as all else does.
  await pRetry(() => sqlite.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON"), {
    retries: Number.POSITIVE_INFINITY,
    maxRetryTime: BUSY_TIMEOUT_MS,
    minTimeout: 20,
    factor: 1,
    shouldRetry: ({ error }) => hasCode(error, "SQLITE_BUSY"),
  });
  const reserve = new Reserve(sqlite, path);
  return { db: new Kysely({ dialect: new SqliteDialect({ database: forKysely(sqlite, reserve) }) }), reserve };
}

function forKysely(sqlite: Sqlite.Database, reserve: Reserve): SqliteDatabase {
  /** Lets an insert through only if it adds no row. A gateway makes such inserts as it starts, and so does a repeated request. */
  function withoutNewRows<Result>(insert: () => Result): Result {
    sqlite.exec("savepoint refusable");
    try {
      const result = insert();
      if (sqlite.prepare("select changes()").pluck().all()[0] === 0) return result;
      sqlite.exec("rollback to refusable");
      throw diskFull();
    } finally {
      if (sqlite.inTransaction) sqlite.exec("release refusable");
    }
  }

  /**
   * libsql doesn't reset a statement that found the database locked, and until it is collected no write on this connection is
   * committed. Any other failure ends a statement, so it is made to fail again, for being a write.
   */
  function unlessLocked<Result>(statement: () => Result): Result {
    try {
      return statement();
    } catch (error) {
      if (!hasCode(error, "SQLITE_BUSY", "SQLITE_BUSY_SNAPSHOT")) throw error;
      sqlite.exec("PRAGMA query_only = ON");
      try {
        statement();
      } catch {
        // That failure is the purpose.
      }
      sqlite.exec("PRAGMA query_only = OFF");
      throw unavailable(error);
    }
  }

  function execute<Result>(text: string, statement: () => Result): Result {
    const [, table] = /^insert into "(\w+)"/.exec(text) ?? [];
    try {
      return table && !reserve.admits(table) ? withoutNewRows(() => unlessLocked(statement)) : unlessLocked(statement);
    } catch (error) {
      if (hasCode(error, "SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")) throw diskFull(error);
      throw hasCode(error, "SQLITE_BUSY", "SQLITE_BUSY_SNAPSHOT") ? unavailable(error) : error;
    }
  }

  const prepared = new LRUCache<string, SqliteStatement>({
    ...KEPT_STATEMENTS,
    sizeCalculation: (_, text) => text.length,
    memoMethod(text) {
      const statement = sqlite.prepare<[readonly unknown[]]>(text);
      const forgetting = <Result>(run: () => Result): Result => {
        try {
          return execute(text, run);
        } catch (error) {
          prepared.delete(text);
          throw error;
        }
      };
      return {
        reader: statement.columns().length > 0,
        all: (parameters) => forgetting(() => statement.all(parameters)),
        run: (parameters) => forgetting(() => statement.run(parameters)),
        iterate: (parameters) => statement.iterate(parameters),
      };
    },
  });

  return {
    close() {
      prepared.clear();
      sqlite.close();
    },
    // SQLite rolls back by itself when the disk is full. Kysely must know, or its own rollback would fail and hide the cause.
    get inTransaction() {
      return sqlite.inTransaction;
    },
    prepare: (text) => prepared.memo(text),
  };
}
