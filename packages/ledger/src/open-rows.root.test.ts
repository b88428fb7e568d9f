import { sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { openLedger, T0, termsOf } from "../../../tests/support/databases.ts";
import { startPostgres } from "../../../tests/support/servers.ts";
import { inLedgerTransaction } from "./transaction.ts";

test("on PostgreSQL, readings go in while another writer has the ledger's turn, but not while a price is being fixed", async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const { db, intake, plans } = await openLedger(await postgres.newDatabase());
  const read = (durationMs, entries = []) =>
    intake.record([{ nodeId: "n1", entries, readings: [{ id: "u", durationMs, cpuUs: 0, egressBytes: 0 }] }]);
  const recorded = async () => (await db.selectFrom("usage").selectAll().executeTakeFirstOrThrow()).duration_ms;
  await read(1000, [{ opened: { id: "u", startMs: T0, terms: termsOf("s") } }]);

  const recording = [];
  await inLedgerTransaction(db, 1, async (transaction) => {
    recording.push(read(2000));
    await expect.poll(recorded, { timeout: 4000 }).toBe(2000);
    await new plans.constructor(transaction.db).add("acme", { id: "p", name: "p", rates: {} });
    recording.push(read(3000));
    const waiting = db
      .selectFrom("pg_locks")
      .select("mode")
      .where("locktype", "=", "advisory")
      .where("granted", "=", false);
    await expect.poll(() => waiting.execute(), { timeout: 4000 }).toEqual([{ mode: "ShareLock" }]);
    expect(await recorded()).toBe(2000);
  });
  await Promise.all(recording);
  expect([await recorded(), (await plans.list("acme"))[0].effectiveMs]).toEqual([3000, T0 + 2000]);
});

test("on PostgreSQL, the readings of a node's rows are written to the pages that those rows are on", async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const { db, intake } = await openLedger(await postgres.newDatabase());
  const ids = Array.from({ length: 100 }, (_, n) => `u${n}`);
  const entries = ids.map((id) => ({ opened: { id, startMs: T0, terms: termsOf(`s${id}`) } }));
  await intake.record([{ nodeId: "n1", entries, readings: [] }]);
  const pages = async () =>
    (await sql`select (ctid::text::point)[0] as page from usage order by id`.execute(db)).rows.map(({ page }) => page);
  const before = await pages();
  const readings = ids.map((id) => ({ id, durationMs: 1000, cpuUs: 1, egressBytes: 1 }));
  await intake.record([{ nodeId: "n1", entries: [], readings }]);
  expect(await pages()).toEqual(before);
});
