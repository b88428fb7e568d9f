import { createLogger } from "@kilnbox/telemetry";
import { expect, test } from "vitest";
import { HOUR, onEachDatabase, T0, termsOf, tickOf } from "../../../tests/support/databases.ts";
import { STRIPE_KEY, startStripe } from "../../../tests/support/mock-stripe.ts";
import { pushToStripe } from "./stripe.ts";

const running = { signal: new AbortController().signal, log: createLogger("test", "silent") };

onEachDatabase(({ open }) => {
  /** A dollar an hour for each sandbox. */
  async function billed(stripe, intervals, throughHours) {
    const ledger = await open();
    await ledger.plans.add("acme", { id: "p", name: "p", rates: { sandboxHour: "1" }, effectiveMs: T0 });
    await ledger.db
      .updateTable("organizations")
      .set({ stripe_customer_id: "cus_own", stripe_customer_label: "payer", stripe_through_ms: T0 })
      .execute();
    await ledger.intake.record([tickOf(intervals, T0 + throughHours * HOUR)], T0 + 99 * HOUR);
    const config = { key: STRIPE_KEY, url: stripe.url, eventName: "kilnbox_cost", periodMs: HOUR };
    const push = (hours, changes) => {
      stripe.now = () => Math.round(T0 + hours * HOUR);
      return pushToStripe(ledger.stripe, { ...config, ...changes }, running, stripe.now);
    };
    return { ledger, push, states: async () => (await ledger.stripe.unsent(9)).map(({ state }) => state) };
  }

  test("each customer's complete periods are sent once, by two meters at once and through faults", async () => {
    using stripe = await startStripe();
    const [own, theirs] = [termsOf("s1"), termsOf("s2", { labels: { payer: "cus_theirs" } })];
    const { push, states } = await billed(
      stripe,
      [
        [own, 0, HOUR],
        [own, HOUR, HOUR / 2],
        [theirs, HOUR, HOUR / 4],
        [own, 2 * HOUR, 9000],
      ],
      2.5,
    );
    stripe.faults.push("silent", 429, 500, "silent");
    for (const hours of [3, 4, 5, 6]) await Promise.all([push(hours), push(hours)]);
    expect(stripe.events.map(({ customer, value }) => [customer, value]).sort()).toEqual([
      ["cus_own", 1_000_000_000n],
      ["cus_own", 500_000_000n],
      ["cus_theirs", 250_000_000n],
    ]);
    expect(await states()).toEqual([]);
  });

  test("a period that may have arrived isn't sent again once Stripe may have forgotten it", async () => {
    using stripe = await startStripe();
    const { push, states } = await billed(stripe, [[termsOf("s1"), 0, HOUR]], 1);
    stripe.faults.push("silent");
    await push(1);
    await push(26);
    expect([stripe.requests, await states()]).toEqual([1, ["unknown"]]);
  });

  test("a period that surely didn't arrive waits as long as it must, and one that is refused is shown", async () => {
    using stripe = await startStripe();
    const { push, states } = await billed(
      stripe,
      [
        [termsOf("s1"), 0, HOUR],
        [termsOf("s2", { labels: { payer: "nobody" } }), 0, HOUR],
      ],
      1,
    );
    await push(1, { key: "sk_wrong" });
    await push(30, { url: "http://127.0.0.1:2" });
    expect(await states()).toEqual(["pending", "pending"]);
    stripe.faults.push(400);
    await push(60);
    expect([stripe.events.length, await states()]).toEqual([1, ["refused"]]);
  });

  // The usage is the hour from T0, and the customer renews this many hours after T0.
  test.each([
    ["on time, and renewed at its end", 1, 1.01, "closing"],
    ["on time, and renewed just after its start", 0.01, 1.02, "open"],
    ["from a node that was unreachable over the renewal", 2, 5, "open"],
    ["that is 40 days late", 2, 40 * 24, "open"],
  ])("usage %s is on exactly one invoice", async (_, renewal, sentAt, invoice) => {
    using stripe = await startStripe();
    const { push, states } = await billed(stripe, [[termsOf("s1"), 0, HOUR]], 1);
    await push(sentAt);
    const renewalMs = T0 + renewal * HOUR;
    expect({ closing: stripe.invoice(0, renewalMs), open: stripe.invoice(renewalMs, Infinity) }).toEqual({
      closing: 0n,
      open: 0n,
      [invoice]: 1_000_000_000n,
    });
    expect(await states()).toEqual([]);
  });

  test("a refused period can be sent again, and one that may have arrived only by name", async () => {
    using stripe = await startStripe();
    const hours = [0, 1, 2].map((hour) => [termsOf("s1"), hour * HOUR, HOUR]);
    const { ledger, push, states } = await billed(stripe, hours, 3);
    stripe.faults.push(400, 500, 500, 400, 400);
    await push(3);
    await push(4);
    expect((await states()).sort()).toEqual(["refused", "unknown", "unknown"]);

    expect(await ledger.stripe.resend()).toBe(1);
    await push(99);
    expect([stripe.events.length, await states()]).toEqual([1, ["unknown", "unknown"]]);
    const [first, second] = (await ledger.stripe.unsent(9)).map(({ id }) => id);
    expect([await ledger.stripe.resend([first], T0 + 99 * HOUR), await ledger.stripe.dismiss([first, second])]).toEqual(
      [1, 1],
    );
    await push(99);
    expect([await ledger.stripe.resend([first, second]), stripe.events.length, await states()]).toEqual([0, 2, []]);
  });

  // The first try is on time. A try at hour 3 is late, and so has other parameters.
  test.each([
    ["whose answer is lost, on time", "silent", 1.1, "closing"],
    ["whose answer is lost, late", "silent", 3, "closing"],
    ["that is lost on its way, on time", "lost", 1.1, "closing"],
    ["that is lost on its way, late", "lost", 3, "open"],
    ["that Stripe fails on, on time", 500, 1.1, "closing"],
    ["that Stripe fails on, late", 500, 3, "open"],
  ])("the retry of an event %s, puts it on exactly one invoice", async (_, fault, retriedAt, invoice) => {
    using stripe = await startStripe();
    const { push, states } = await billed(stripe, [[termsOf("s1"), 0, HOUR]], 1);
    stripe.faults.push(fault);
    await push(1);
    expect(await states()).toEqual(["pending"]);
    await push(retriedAt);
    expect({ closing: stripe.invoice(0, T0 + HOUR), open: stripe.invoice(T0 + HOUR, Infinity) }).toEqual({
      closing: 0n,
      open: 0n,
      [invoice]: 1_000_000_000n,
    });
    expect(await states()).toEqual([]);
  });

  test("a period is sent once Stripe recovers, even if each of its idempotency keys holds a failure", async () => {
    using stripe = await startStripe();
    const { push, states } = await billed(stripe, [[termsOf("s1"), 0, HOUR]], 1);
    stripe.faults.push(...Array(7).fill(500));
    for (let hours = 1; hours <= 8; hours++) await push(hours);
    expect([stripe.faults, stripe.events.length, await states()]).toEqual([[], 1, []]);
  });

  test("a refused period is sent again on the same day, also under a corrected name", async () => {
    using stripe = await startStripe();
    const { ledger, push, states } = await billed(stripe, [[termsOf("s1"), 0, HOUR]], 1);
    for (const hours of [1, 2]) {
      await push(hours, { eventName: "misspelled" });
      expect([await states(), await ledger.stripe.resend()]).toEqual([["refused"], 1]);
    }
    await push(3);
    expect([stripe.events.length, await states()]).toEqual([1, []]);
  });

  test("a period that Stripe took and then failed on is never shown as refused, even after a resend by name", async () => {
    using stripe = await startStripe();
    const { ledger, push, states } = await billed(stripe, [[termsOf("s1"), 0, HOUR]], 1);
    stripe.faults.push("broken");
    await push(1);
    await push(2);
    const [{ id, state }] = await ledger.stripe.unsent(9);
    expect([state, await ledger.stripe.resend([id], T0 + 3 * HOUR)]).toEqual(["unknown", 1]);
    await push(3);
    expect([stripe.events.length, await states()]).toEqual([1, ["unknown"]]);
  });

  test("nor is one that an earlier version sent with no idempotency key and got no answer to", async () => {
    using stripe = await startStripe();
    const { ledger, push, states } = await billed(stripe, [[termsOf("s1"), 0, HOUR]], 1);
    await ledger.stripe.close(HOUR);
    const { id } = await ledger.stripe.lease(T0 + HOUR, T0 + HOUR);
    stripe.known.set(id, T0 + HOUR);
    await push(2);
    expect([await states(), await ledger.stripe.resend([id], T0 + 3 * HOUR)]).toEqual([["unknown"], 1]);
    await push(3);
    expect([stripe.events, await states()]).toEqual([[], ["unknown"]]);
  });

  test.each([
    ["taken", [], []],
    ["taken with a 500", ["broken"], ["unknown"]],
  ])("a period that was %s, which a restored database has forgotten, counts once", async (_, faults, left) => {
    using stripe = await startStripe();
    const { ledger, push, states } = await billed(stripe, [[termsOf("s1"), 0, HOUR]], 1);
    stripe.faults.push(...faults);
    await push(1);
    await ledger.db.updateTable("stripe_periods").set({ state: "pending", due_ms: 0, in_doubt_ms: null }).execute();
    await push(3);
    expect([stripe.events.length, await states()]).toEqual([1, left]);
  });

  test("a meter that stalls past its lease can't undo what another did since", async () => {
    using stripe = await startStripe();
    const { ledger, push, states } = await billed(stripe, [[termsOf("s1"), 0, HOUR]], 1);
    await ledger.stripe.close(HOUR);
    const { id } = await ledger.stripe.lease(T0 + HOUR, T0 + 2 * HOUR);
    await push(3);
    await ledger.stripe.settle(id, T0 + 2 * HOUR, { state: "refused" });
    expect([stripe.events.length, await states()]).toEqual([1, []]);
  });

  test("old usage and sent periods expire, but not what Stripe is still owed", async () => {
    using stripe = await startStripe();
    const hours = [0, 1, 5].map((hour) => [termsOf("s1"), hour * HOUR, HOUR]);
    const { ledger, push } = await billed(stripe, hours, 6);
    const left = async (table) => (await ledger.db.selectFrom(table).select("id").execute()).length;
    // As if these months had been invoiced.
    await ledger.db
      .insertInto("books")
      .values({ org_id: "acme", settled_ms: 0, invoiced_ms: T0 + 6 * HOUR })
      .execute();
    await ledger.retention.expire(T0 + 4 * HOUR, running.signal);
    expect(await left("usage")).toBe(3);
    stripe.faults.push(400);
    await push(6);
    await ledger.retention.expire(T0 + 4 * HOUR, running.signal);
    expect([await left("usage"), await ledger.stripe.expire(T0 + 399 * 24 * HOUR)]).toEqual([1, false]);
    await ledger.stripe.expire(T0 + 401 * 24 * HOUR);
    expect(await left("stripe_periods")).toBe(1);
  });
});
