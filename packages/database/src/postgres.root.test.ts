import { sql } from "kysely";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startRelay } from "../../../tests/support/relay.ts";
import { startPostgres } from "../../../tests/support/servers.ts";
import { openDatabase, requireHealthy } from "./database.ts";

const RETRYABLE = { code: "unavailable", retryable: true };

let postgres;
beforeAll(async () => {
  postgres = await startPostgres();
}, 90_000);
afterAll(() => postgres?.stop());

const raise = (db) => db.updateTable("ledger").set((is) => ({ counter: is("counter", "+", 1) }));
const counterIn = async (db) => (await db.selectFrom("ledger").selectAll().executeTakeFirstOrThrow()).counter;
const viaRelay = (url, relay) => Object.assign(new URL(url), { port: new URL(relay.url).port }).href;

test.concurrent("when the primary vanishes with no reset, calls fail as retryable, and all work once it is back", async () => {
  const url = await postgres.newDatabase();
  using relay = await startRelay(url);
  await using db = await openDatabase(viaRelay(url, relay));
  // Five connections, of which three are idle when it happens.
  await Promise.all([1, 2, 3, 4, 5].map(() => sql`select pg_sleep(0.1)`.execute(db)));

  let others;
  const interrupted = db.transaction().execute(async (within) => {
    await raise(within).execute();
    relay.goSilent();
    others = Promise.allSettled([counterIn(db)]);
    await raise(within).execute();
  });
  await expect(interrupted).rejects.toMatchObject(RETRYABLE);
  expect(await others).toMatchObject([{ reason: RETRYABLE }]);

  // The old connections stay silent, as after a failover, so a call that got one of them would fail.
  relay.acceptAgain();
  expect(await Promise.all([1, 2, 3, 4, 5].map(() => counterIn(db)))).toEqual([0, 0, 0, 0, 0]);
  // The server still has the interrupted transaction and its lock, until it ends them itself.
  while (
    !(await raise(db)
      .execute()
      .catch((error) => void expect(error).toMatchObject(RETRYABLE)))
  );
  expect(await counterIn(db)).toBe(1);
});

test.concurrent("a server that takes a new connection and says nothing is unhealthy", async () => {
  const url = await postgres.newDatabase();
  using relay = await startRelay(url);
  await using db = await openDatabase(viaRelay(url, relay));
  relay.goSilent();
  await expect(requireHealthy(db)).rejects.toMatchObject(RETRYABLE);
  relay.acceptAgain();
  await requireHealthy(db);
});

test.concurrent("a service that starts as the primary vanishes gives up, and one whose migration is slow doesn't", async ({
  expect,
}) => {
  const url = await postgres.newDatabase();
  using relay = await startRelay(url);
  await using db = await openDatabase(url);
  const waiting = async () =>
    (
      await sql`select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`.execute(
        db,
      )
    ).rows.length;
  let slow;
  await db.transaction().execute(async (within) => {
    await sql`set local idle_in_transaction_session_timeout = 0`.execute(within);
    await sql`lock table kysely_migration`.execute(within);
    slow = openDatabase(url);
    await expect.poll(waiting, { timeout: 30_000 }).toBe(1);
    const cutOff = openDatabase(viaRelay(url, relay));
    await expect.poll(waiting, { timeout: 30_000 }).toBe(2);
    relay.goSilent();
    relay.acceptAgain();
    await expect(cutOff).rejects.toMatchObject(RETRYABLE);
  });
  await (await slow).destroy();
});

test.concurrent("a connection to a server that is no longer the primary isn't used again", async () => {
  await using db = await openDatabase(await postgres.newDatabase());
  await sql`set default_transaction_read_only = on`.execute(db);
  await expect(raise(db).execute()).rejects.toMatchObject(RETRYABLE);
  await raise(db).execute();
  expect(await counterIn(db)).toBe(1);
});

test.concurrent("a slow statement is cancelled at the URL's statement_timeout, and a wrong one isn't retryable", async () => {
  const url = await postgres.newDatabase();
  await using db = await openDatabase(`${url}?statement_timeout=1000`);
  await expect(sql`select pg_sleep(3)`.execute(db)).rejects.toMatchObject({ ...RETRYABLE, cause: { code: "57014" } });
  await expect(sql`select nothing`.execute(db)).rejects.toMatchObject({ code: "42703" });
  await expect(openDatabase(`${url}?statement_timeout=soon`)).rejects.toMatchObject({ code: "unsupported" });
});
