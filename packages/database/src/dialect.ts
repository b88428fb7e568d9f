// What PostgreSQL needs, or does far quicker, in words of its own.
import { PostgresAdapter, type RawBuilder, sql } from "kysely";
import type { Database } from "./database.ts";

const isPostgres = (db: Database): boolean => db.getExecutor().adapter instanceof PostgresAdapter;

/** Holds a named lock until the transaction ends. SQLite needs none, since it has one writer at a time. */
export async function holdLock(db: Database, name: string, mode: "shared" | "exclusive"): Promise<void> {
  const take = sql.raw(mode === "shared" ? "pg_advisory_xact_lock_shared" : "pg_advisory_xact_lock");
  if (isPostgres(db)) await sql`select ${take}(hashtext(${name}))`.execute(db);
}

/** A query that gives these rows, from columns of one length. Its text is the same for any number of rows. */
export function selectRows(db: Database, ids: string[], ...numbers: number[][]): RawBuilder<unknown> {
  if (!isPostgres(db)) {
    const rows = ids.map((id, row) => [id, ...numbers.map((column) => column[row])]);
    const columns = [ids, ...numbers].map((_, index) => sql.raw(`value ->> ${index}`));
    return sql`select ${sql.join(columns)} from json_each(${JSON.stringify(rows)})`;
  }
  // An array of ids or integers is written as in JSON, but for its brackets.
  const literal = (column: unknown[]): string => `{${JSON.stringify(column).slice(1, -1)}}`;
  const arrays = [sql`${literal(ids)}::text[]`, ...numbers.map((column) => sql`${literal(column)}::bigint[]`)];
  return sql`select * from unnest(${sql.join(arrays)})`;
}
