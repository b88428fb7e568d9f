import { setTimeout as sleep } from "node:timers/promises";
import { ledgerIn } from "@kilnbox/ledger";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { HOUR, T0, termsOf, tickOf } from "../../../tests/support/databases.ts";
import { smallDisk } from "../../../tests/support/small-disk.ts";
import { Keys, LabelLimits, Organizations, openDatabase, refillReserve, requireHealthy } from "./index.ts";

const FULL = { code: "host_disk_full" };
const ACME = { id: "acme", name: "acme", currency: "USD" };
const addKey = (db, id) => new Keys(db).add({ id, orgId: "acme", name: id, scopes: null, expiresAt: null }, id);

/** Usage of 100 sandboxes with large labels, which takes about half a megabyte. */
const recordUsage = (db, round) =>
  ledgerIn(db).intake.record([
    tickOf(
      Array.from({ length: 100 }, (_, n) => [termsOf(`s${round}x${n}`, { labels: { a: "x".repeat(4000) } }), 0, HOUR]),
      T0,
    ),
  ]);

test("on a full disk nothing new is created, usage goes on in the reserve, and revoking outlasts even that", async () => {
  await using disk = await smallDisk(96);
  const url = `sqlite:${disk.dir}/kilnbox.db`;
  await using db = await openDatabase(url);
  await new Organizations(db).add(ACME);
  for (const id of ["k1", "k2"]) await addKey(db, id);
  await refillReserve(db);
  await disk.fill();

  await expect(requireHealthy(db)).rejects.toMatchObject({ code: "unavailable" });
  await expect(addKey(db, "k3")).rejects.toMatchObject(FULL);
  expect(await new Keys(db).withSecret("k3")).toBeUndefined();
  // A service can start meanwhile, and add what is there already.
  await using restarted = await openDatabase(url);
  expect(await addKey(restarted, "k1")).toMatchObject({ id: "k1" });

  let rounds = 0;
  await expect(async () => {
    for (; rounds < 100; rounds++) await recordUsage(db, rounds);
  }).rejects.toMatchObject(FULL);
  expect(rounds).toBeGreaterThan(20);
  await refillReserve(db);
  await new Keys(restarted).revoke("k2");
  expect((await new Keys(db).withSecret("k2")).revokedAt).not.toBeNull();
  // More commits than the write-ahead log has room for, so it must be reused.
  for (let n = 0; n < 1500; n++) await new LabelLimits(db).setOverspent("acme", [["", String(n)]]);

  await disk.free();
  await requireHealthy(db);
  await addKey(db, "k3");
  await recordUsage(db, rounds);
  expect(await db.selectFrom("usage").select("id").execute()).toHaveLength(100 * (rounds + 1));
  await refillReserve(db);
  await disk.fill();
  await recordUsage(db, rounds + 1);
  expect((await sql`pragma integrity_check`.execute(db)).rows).toEqual([{ integrity_check: "ok" }]);
});

test("a write that SQLite itself has no room for is reported as a full disk, in a transaction or not", async () => {
  await using disk = await smallDisk(16);
  await using db = await openDatabase(`sqlite:${disk.dir}/kilnbox.db`);
  await new Organizations(db).add(ACME);
  await disk.fill();
  const large = "x".repeat(100_000);
  await expect(new Organizations(db).change("acme", { stripeCustomerId: large })).rejects.toMatchObject(FULL);
  const rename = db.updateTable("organizations").set({ name: large });
  await expect(rename.execute()).rejects.toMatchObject(FULL);
  await expect(rename.returning("id").execute()).rejects.toMatchObject(FULL);
  await disk.free();
  expect(await new Organizations(db).change("acme", { maxSandboxes: 1 })).toMatchObject({ ...ACME, revision: 1 });
});

test("a service that starts during another's long migration waits for it", async () => {
  await using disk = await smallDisk(96);
  const url = `sqlite:${disk.dir}/kilnbox.db`;
  await using migrating = await openDatabase(url);
  await sql`begin immediate`.execute(migrating);
  const opening = openDatabase(url);
  // SQLite waits for its lock without yielding, so a timer fires only once that wait has run out.
  await sleep(1000);
  await sql`commit`.execute(migrating);
  await using db = await opening;
  await requireHealthy(db);
});

test("after a write has found the database locked, the next one is committed", async () => {
  await using disk = await smallDisk(96);
  const url = `sqlite:${disk.dir}/kilnbox.db`;
  await using other = await openDatabase(url);
  await using db = await openDatabase(url);
  await new Organizations(db).add(ACME);
  await sql`pragma busy_timeout = 0`.execute(db);
  const rename = (name) => db.updateTable("organizations").set({ name });
  const writes = [
    () => rename("refused").execute(),
    () => rename("refused").returning("id").execute(),
    () => db.transaction().execute((inside) => inside.deleteFrom("organizations").execute()),
  ];
  for (const [round, write] of writes.entries()) {
    await sql`begin immediate`.execute(other);
    await expect(write()).rejects.toMatchObject({ code: "unavailable" });
    await sql`commit`.execute(other);
    await rename(`round ${round}`).execute();
    expect(await other.selectFrom("organizations").select("name").execute()).toEqual([{ name: `round ${round}` }]);
  }
});
