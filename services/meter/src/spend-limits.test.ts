import { setTimeout as sleep } from "node:timers/promises";
import { LabelLimits, Organizations } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { createLogger } from "@kilnbox/telemetry";
import { sql } from "kysely";
import { expect, test, vi } from "vitest";
import { openLedger, termsOf } from "../../../tests/support/databases.ts";
import { Pauser } from "./pauser.ts";
import { SpendLimits } from "./spend-limits.ts";

const never = () => new Promise(() => {});

/** A meter whose nodes answer a pause with `answer`. Redis is down throughout. */
async function startEnforcing(answer = never) {
  const ledger = await openLedger("sqlite::memory:");
  const [asked, log] = [[], createLogger("test", "silent")];
  const pauseSandbox = ({ sandbox }) => asked.push(sandbox.id) && answer(sandbox.id);
  const pauser = new Pauser({ nodes: { get: () => ({ pauseSandbox }) }, directory: undefined, log });
  pauser.noteHeartbeat({ nodeId: "n1", address: "n1" });
  const limits = new SpendLimits({ db: ledger.db, ledger, log }, pauser);
  return {
    ledger,
    asked,
    /** Each of them has cost 2 so far. */
    async run(orgId, ids, labels = {}) {
      await new Organizations(ledger.db).add({ id: orgId, name: orgId, currency: "USD" });
      const startMs = Date.now();
      await ledger.plans.add(orgId, { id: orgId, name: "p", rates: { sandboxHour: "3600" }, effectiveMs: 0 });
      const entries = ids.map((id) => ({ opened: { id, startMs, terms: termsOf(id, { orgId, labels }) } }));
      const readings = ids.map((id) => ({ id, durationMs: 2000, cpuUs: 0, egressBytes: 0 }));
      await ledger.intake.record([{ nodeId: "n1", entries, readings }]);
    },
    limit: (orgId) => new Organizations(ledger.db).change(orgId, { maxSpend: "1" }),
    until: (check, beforeEachRound) =>
      vi.waitFor(
        async () => {
          await beforeEachRound?.();
          await limits.enforce();
          check();
        },
        { timeout: 10_000, interval: 100 },
      ),
  };
}

test("sandboxes whose pauses hang hold up no other, and one whose pause fails is asked again", async () => {
  const failing = () => Promise.reject(new ServiceError("host_disk_full", "Full."));
  const { run, limit, until, asked } = await startEnforcing((id) => (id === "fails" ? failing() : never()));
  const hanging = Array.from({ length: 100 }, (_, n) => `hangs${n}`);
  await run("acme", [...hanging, "fails"]);
  await run("thrifty", ["within"]);
  await limit("acme");
  await until(() => expect(asked.toSorted()).toEqual([...hanging, "fails", "fails"].sort()));
});

test("an organization whose spend can't be read, or takes long to, holds up no other", async () => {
  const { run, limit, until, asked, ledger } = await startEnforcing();
  for (const orgId of ["broken", "slow", "sound"]) await run(orgId, [orgId]).then(() => limit(orgId));
  await ledger.db.updateTable("price_plans").set({ rates: "?" }).where("org_id", "=", "broken").execute();
  const { spendingOf } = ledger;
  ledger.spendingOf = (orgId) => (orgId === "slow" ? { look: never } : spendingOf(orgId));
  await until(() => expect(asked).toEqual(["sound"]));
});

test("a sandbox is paused though other labels reach their limits in every round", async () => {
  const { run, until, asked, ledger } = await startEnforcing();
  await run("acme", ["first"], { buyer: "first" });
  await run("acme", ["unlabelled"]);
  await new LabelLimits(ledger.db).set("acme", "buyer", { maxSpend: "1" });
  let round = 0;
  await until(
    () => expect(asked).toContain("first"),
    () => run("acme", [`s${++round}`], { buyer: `b${round}` }),
  );
  expect(asked).not.toContain("unlabelled");
});

test("a limit that can't be recorded still pauses, and is recorded once it can be", async () => {
  const { run, limit, until, asked, ledger } = await startEnforcing();
  await run("acme", ["s1"]);
  await limit("acme");
  await sql`pragma query_only = on`.execute(ledger.db);
  await until(() => expect(asked).toEqual(["s1"]));
  await sql`pragma query_only = off`.execute(ledger.db);
  let recorded;
  await until(
    () => expect(recorded).toMatchObject([{ share: "", spent: "2" }]),
    async () => (recorded = await ledger.db.selectFrom("overspent").selectAll().execute()),
  );
  expect(await ledger.events.after("acme", 0)).toMatchObject([{ event: { type: "spend_limit.reached" } }]);
});

test("a prepaid organization is warned once at each share, paused at zero, and let go by a top-up", async () => {
  const { run, until, asked, ledger } = await startEnforcing();
  const orgs = new Organizations(ledger.db);
  const grant = (id, units) =>
    ledger.credits.grant("acme", { id, amount: units * 10n ** 9n, note: "", expiresMs: null });
  let [told, isExhausted] = [];
  async function look() {
    told = (await ledger.events.after("acme", 0)).map(({ event }) => event.type);
    isExhausted = (await orgs.get("acme")).creditExhausted;
  }
  await grant("c1", 3n);
  await orgs.change("acme", { prepaid: true, warnAt: [0.5, 0.9], maxSpend: "7" });
  await run("acme", ["s1"]);
  // Its usage is dated ahead, and credit pays for none of it until its time has come.
  await sleep(2000);
  await until(() => expect([told, asked]).toEqual([["credit.low"], []]), look);
  await run("acme", ["s2"]);
  await until(() => expect([asked.length > 1, isExhausted]).toEqual([true, true]), look);
  await grant("c2", 100n);
  await until(() => expect(isExhausted).toBe(false), look);
  expect(told.filter((type) => type !== "credit.low").sort()).toEqual(["credit.exhausted", "spend_limit.warning"]);
  expect(told.length).toBeLessThanOrEqual(4);
});

test("all that a suspended organization runs is paused", async () => {
  const { run, until, asked, ledger } = await startEnforcing();
  for (const orgId of ["acme", "other"]) await run(orgId, [orgId]);
  await new Organizations(ledger.db).change("acme", { suspended: true });
  await until(() => expect(asked).toEqual(["acme"]));
});
