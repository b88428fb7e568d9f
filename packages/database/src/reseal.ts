import { setImmediate } from "node:timers/promises";
import { sql } from "kysely";
import type { Database } from "./database.ts";
import type { Sealer } from "./sealer.ts";
import { secretBinding } from "./secret-store.ts";
import type { Tables } from "./tables.ts";

const PAGE_ROWS = 200;

type SealedTable = "authorities" | "secrets" | "saved" | "builds" | "org_keys";

/** Seals one table's `sealed` column again. A row that is changed meanwhile has been sealed by its writer. */
async function resealTable<Name extends SealedTable>(
  db: Database,
  table: Name,
  primaryKey: (keyof Tables[Name] & string)[],
  reseal: (row: Tables[Name], sealed: string) => string | undefined,
): Promise<number> {
  const [from, columns] = [sql.table(table), sql.join(primaryKey.map((name) => sql.ref(name)))];
  let count = 0;
  for (let after: unknown[] = primaryKey.map(() => ""); ; await setImmediate()) {
    const { rows } = await sql<Tables[Name] & { sealed: string }>`select * from ${from}
      where (${columns}) > (${sql.join(after)}) and sealed is not null order by ${columns} limit ${PAGE_ROWS}`.execute(
      db,
    );
    for (const row of rows) {
      after = primaryKey.map((name) => row[name]);
      const next = reseal(row, row.sealed);
      if (next === undefined) continue;
      await sql`update ${from} set sealed = ${next}
        where (${columns}) = (${sql.join(after)}) and sealed = ${row.sealed}`.execute(db);
      count++;
    }
    if (rows.length < PAGE_ROWS) return count;
  }
}

/** Puts all that SQL keeps sealed under the sealer's first key, and says how many values were under another. Safe to repeat. */
export async function resealAll(db: Database, sealer: Sealer): Promise<number> {
  const counts = [
    await resealTable(db, "authorities", ["name"], ({ name }, sealed) =>
      sealer.reseal(sealed, [name], `The key "${name}"`),
    ),
    await resealTable(db, "secrets", ["org_id", "name"], (row, sealed) =>
      sealer.reseal(sealed, secretBinding(row), `The secret ${row.name} of ${row.org_id}`),
    ),
    await resealTable(db, "saved", ["id"], ({ id }, sealed) => sealer.reseal(sealed, [id], `The saved state of ${id}`)),
    await resealTable(db, "org_keys", ["id"], ({ id, org_id }, sealed) =>
      sealer.reseal(sealed, [id, org_id], `The store's key for ${org_id}`),
    ),
    await resealTable(db, "builds", ["id"], ({ id }, sealed) => {
      // A job has the number of its attempt before it.
      const [attempt = ""] = /^\d+:/.exec(sealed) ?? [];
      const next = sealer.reseal(sealed.slice(attempt.length), attempt ? [id, "job"] : [id], `Build ${id}`);
      return next && attempt + next;
    }),
  ];
  return counts.reduce((sum, count) => sum + count);
}
