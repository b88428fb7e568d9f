import type { Database } from "./database.ts";

/** Joins the transaction that `db` is, or else begins one. */
export const inTransaction = <T>(db: Database, work: (db: Database) => Promise<T>): Promise<T> =>
  db.isTransaction ? work(db) : db.transaction().execute(work);
