import { createLogger } from "@kilnbox/telemetry";
import { expect, test } from "vitest";
import { HOUR, onEachDatabase, T0, termsOf, tickOf } from "../../../tests/support/databases.ts";
import { STRIPE_KEY, startStripe } from "../../../tests/support/mock-stripe.ts";
import { pushToStripe } from "./stripe.ts";

const running = { signal: new AbortController().signal, log: createLogger("test", "silent") };

onEachDatabase(({ open }) => {
  /** A dollar an hour for each sandbox. */
  async function billed(stripe, stretches, throughHours) {
    const ledger = await open();
    await ledger.plans.add("acme", { id: "p", name: "p", rates: { sandboxHour: "1" }, effectiveMs: T0 });
    await ledger.db
      .updateTable("organizations")
      .set({ stripe_customer_id: "cus_own", stripe_customer_label: "payer", stripe_through_ms: T0 })
      .execute();
    await ledger.intake.record([tickOf(stretches, T0 + throughHours * HOUR)], T0 + 99 * HOUR);
    const config = { key: STRIPE_KEY, url: stripe.url, eventName: "kilnbox_cost", periodMs: HOUR };
    const push = (hours, changes) =>
      pushToStripe(ledger.stripe, { ...config, ...changes }, running, () => T0 + hours * HOUR);
    return { push, states: async () => (await ledger.stripe.unsent(9)).map(({ state }) => state) };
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
    const sent = stripe.events.map(({ customer, value, timestamp }) => [
      (timestamp * 1000 - T0) / HOUR,
      customer,
      value,
    ]);
    expect(sent.sort()).toEqual([
      [0, "cus_own", 1_000_000_000n],
      [1, "cus_own", 500_000_000n],
      [1, "cus_theirs", 250_000_000n],
    ]);
    expect(await states()).toEqual([]);
  });

  test("a period that may have arrived isn't sent again once Stripe may have forgotten it", async () => {
    using stripe = await startStripe();
    const { push, states } = await billed(stripe, [[termsOf("s1"), 0, HOUR]], 1);
    stripe.faults.push("silent");
    await push(1);
    stripe.known.clear();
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
    await push(60);
    expect([stripe.events.length, await states()]).toEqual([1, ["refused"]]);
  });
});
