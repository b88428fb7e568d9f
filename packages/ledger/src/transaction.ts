import { type Database, inTransaction } from "@kilnbox/database";

export interface LedgerTransaction {
  db: Database;
  /** The first of the numbers that this transaction has taken. */
  number: number;
  completeThroughMs: number;
}

/** A transaction that changes the ledger in any way but by a reading. It begins after every one before it has been committed. */
export function inLedgerTransaction<T>(
  database: Database,
  numbers: number,
  work: (transaction: LedgerTransaction) => Promise<T>,
): Promise<T> {
  return inTransaction(database, async (db) => {
    const { counter, complete_through_ms } = await db
      .updateTable("ledger")
      .set((is) => ({ counter: is("counter", "+", numbers) }))
      .returningAll()
      .executeTakeFirstOrThrow();
    return work({ db, number: counter - numbers + 1, completeThroughMs: complete_through_ms });
  });
}

/** Few enough rows for one statement's parameters. */
export function batches<T>(items: T[], size = 500): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
