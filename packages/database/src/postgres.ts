import { setTimeout as sleep } from "node:timers/promises";
import { ServiceError } from "@kilnbox/errors";
import { Kysely, PostgresDialect, type PostgresPool, type PostgresPoolClient } from "kysely";
import pg from "pg";
import { diskFull, unavailable } from "./failures.ts";
import type { Tables } from "./tables.ts";

/** To make a connection, or to wait for a free one. */
const CONNECT_TIMEOUT_MS = 4000;
const STATEMENT_TIMEOUT_MS = 5000;
/** The server cancels a slow statement itself. If it doesn't even say so within this time, it is gone. */
const CANCEL_GRACE_MS = 1000;
/** The server ends a transaction whose client has vanished, since its locks would hold up every other service. */
const IDLE_TRANSACTION_TIMEOUT_MS = 10_000;
const MIGRATION_TIMEOUT_MS = 600_000;
const WATCH_EVERY_MS = 1000;

// SQLSTATE codes, from the appendix "PostgreSQL Error Codes" of its manual.
/** The connection broke, the server is shutting down, or it is no longer the primary. */
const CONNECTION_LOST = /^(08|57P|25P03|25006)/;
/** A statement that timed out, a deadlock, or a server that is short of memory or connections. */
const TRANSIENT = /^(57014|55P03|40001|40P01|53)/;
const DISK_FULL = "53100";

function newPool(config: pg.PoolConfig): pg.Pool {
  // Every integer that is stored fits a double.
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({ ...config, types, keepAlive: true });
  // A connection that breaks fails its query, if it has one, and is replaced.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
}

function translate(error: unknown): unknown {
  const code = error instanceof pg.DatabaseError ? (error.code ?? "") : "";
  if (code === DISK_FULL) return diskFull(error);
  return TRANSIENT.test(code) ? unavailable(error) : error;
}

/** A pool whose calls fail within seconds when the server goes silent, and which never uses a dead connection twice. */
class FailFastPool implements PostgresPool {
  readonly #pool: pg.Pool;
  /** How many times a connection has been lost, and what that count was when each connection last got an answer. */
  #losses = 0;
  readonly #lossesAtLastAnswer = new WeakMap<pg.ClientBase, number>();

  constructor(connectionString: string, statementTimeoutMs: number) {
    this.#pool = newPool({
      connectionString,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      query_timeout: statementTimeoutMs + CANCEL_GRACE_MS,
      // Not as start-up parameters, which PgBouncer refuses.
      onConnect: async (client) => {
        await client.query(`set statement_timeout = ${statementTimeoutMs};
          set idle_in_transaction_session_timeout = ${IDLE_TRANSACTION_TIMEOUT_MS}`);
        this.#lossesAtLastAnswer.set(client, this.#losses);
      },
    });
  }

  async connect(): Promise<PostgresPoolClient> {
    for (;;) {
      const client = await this.#pool.connect().catch((cause: unknown) => Promise.reject(unavailable(cause)));
      if (this.#lossesAtLastAnswer.get(client) === this.#losses) return this.#wrap(client);
      // It has been idle since another connection was lost, so it probably leads to the same dead server.
      client.release(true);
    }
  }

  end(): Promise<void> {
    return this.#pool.end();
  }

  #wrap(client: pg.PoolClient): PostgresPoolClient {
    let lost: ServiceError | undefined;
    const query = async (text: string, parameters: unknown[]): Promise<pg.QueryResult> => {
      // A rollback would otherwise wait behind the statement that got no answer.
      if (lost) throw lost;
      try {
        const result = await client.query(text, parameters);
        this.#lossesAtLastAnswer.set(client, this.#losses);
        return result;
      } catch (error) {
        if (error instanceof pg.DatabaseError && !CONNECTION_LOST.test(error.code ?? "")) throw translate(error);
        this.#losses++;
        lost = unavailable(error);
        throw lost;
      }
    };
    return {
      // Kysely's type has a second form, for cursors, which it calls only if it has been given a cursor class.
      query: query as unknown as PostgresPoolClient["query"],
      release: (destroy) => client.release(destroy || lost !== undefined),
    };
  }
}

/** A `statement_timeout` in the URL, in milliseconds, replaces ours. */
export function openPostgres(url: string): Kysely<Tables> {
  const [, given] = /[?&]statement_timeout=([^&]*)/.exec(url) ?? [];
  if (given !== undefined && !/^[1-9]\d{0,8}$/.test(given))
    throw new ServiceError(
      "unsupported",
      "The database URL's statement_timeout must be a number of milliseconds above 0, such as 30000.",
    );
  const pool = new FailFastPool(url, Number(given ?? STATEMENT_TIMEOUT_MS));
  return new Kysely({ dialect: new PostgresDialect({ pool }) });
}

/** Throws once the server has stopped answering on this connection, or `signal` has aborted. */
async function watch(client: pg.Client, signal: AbortSignal): Promise<never> {
  for (;;) {
    await sleep(WATCH_EVERY_MS, undefined, { signal });
    await client.query("select 1").catch((cause: unknown) => Promise.reject(unavailable(cause)));
  }
}

/**
 * A migration may rightly take minutes, so a second connection tells a slow one from a server that has vanished. Errors
 * stay as they are, so that a service which can't start says why.
 */
export async function migratePostgres(
  connectionString: string,
  migrate: (db: Kysely<Tables>) => Promise<void>,
): Promise<void> {
  const config = { connectionString, connectionTimeoutMillis: 10_000 };
  const watcher = new pg.Client({ ...config, query_timeout: STATEMENT_TIMEOUT_MS + CANCEL_GRACE_MS });
  // It connects first, so that it can't reach a newer primary than the migration does.
  await watcher.on("error", () => {}).connect();
  const clients = [watcher];
  const pool = newPool({ ...config, query_timeout: MIGRATION_TIMEOUT_MS });
  pool.on("connect", (client) => clients.push(client));
  const over = new AbortController();
  try {
    await Promise.race([migrate(new Kysely({ dialect: new PostgresDialect({ pool }) })), watch(watcher, over.signal)]);
  } finally {
    over.abort();
    // Not waited for, since a server that has vanished never closes its end.
    void pool.end();
    for (const client of clients) void client.end();
  }
}
