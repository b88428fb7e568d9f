// An open row's counters only ever rise, so any number of writers may raise them, in any order.
import { type Database, holdLock, selectRows } from "@kilnbox/database";
import type { Reading, UsageTick } from "@kilnbox/model";
import { type RawBuilder, sql } from "kysely";
import { batches, type LedgerTransaction } from "./transaction.ts";

const ROWS_AT_ONCE = 5000;

export type NodeTick = Pick<UsageTick, "entries" | "readings" | "throughMs" | "region"> & { nodeId: string };

/** Writers of readings share it. Whoever needs the rows to stay as they are, to fix a price, takes it alone. */
export const lockOpenRows = (db: Database, mode: "shared" | "exclusive"): Promise<void> =>
  holdLock(db, "kilnbox open usage rows", mode);

/** The furthest that each interval has got, by its id. */
export function progressIn(ticks: NodeTick[]): Map<string, Reading> {
  const all = new Map<string, Reading>();
  const merge = (reading: Reading): void => {
    const known = all.get(reading.id);
    const merged = known && {
      id: reading.id,
      durationMs: Math.max(reading.durationMs, known.durationMs),
      cpuUs: Math.max(reading.cpuUs, known.cpuUs),
      egressBytes: Math.max(reading.egressBytes, known.egressBytes),
    };
    all.set(reading.id, merged ?? reading);
  };
  for (const { entries, readings } of ticks) {
    for (const { closed } of entries) if (closed) merge(closed);
    for (const reading of readings) merge(reading);
  }
  return all;
}

export async function advanceRows(db: Database, readings: Reading[]): Promise<void> {
  const greater = (column: string): RawBuilder<unknown> =>
    sql.raw(`${column} = case when news.${column} > usage.${column} then news.${column} else usage.${column} end`);
  for (const batch of batches(readings, ROWS_AT_ONCE)) {
    const news = selectRows(
      db,
      batch.map(({ id }) => id),
      batch.map(({ durationMs }) => durationMs),
      batch.map(({ cpuUs }) => cpuUs),
      batch.map(({ egressBytes }) => egressBytes),
    );
    // The sum keeps SQLite from going through the index of all open rows for each batch.
    await sql`with news (id, duration_ms, cpu_us, egress_bytes) as (${news})
      update usage set ${sql.join(["duration_ms", "cpu_us", "egress_bytes"].map(greater))}
      from news where usage.id = news.id and usage.closed_in + 0 = 0`.execute(db);
  }
}

/** The open rows that end before their node's time. A node reports on every interval that it has open, so it has lost or closed these. */
export async function rowsLeftBehind(
  db: Database,
  throughMs: Map<string, number>,
): Promise<{ id: string; node_id: string }[]> {
  if (throughMs.size === 0) return [];
  const { rows } = await sql<{ id: string; node_id: string }>`
    with reached (node_id, through_ms) as (${selectRows(db, [...throughMs.keys()], [...throughMs.values()])})
    select usage.id, usage.node_id from reached cross join usage
    where usage.node_id = reached.node_id and closed_in = 0 and start_ms + duration_ms < through_ms`.execute(db);
  return rows;
}

/** Apart from `advanceRows`, since a statement that names an indexed column rewrites the index whether or not it changes. */
export async function closeRows({ db, number }: LedgerTransaction, ids: string[]): Promise<void> {
  for (const batch of batches(ids))
    await db
      .updateTable("usage")
      .set({ closed_in: number })
      .where("id", "in", batch)
      .where(sql`closed_in + 0`, "=", 0)
      .execute();
}
