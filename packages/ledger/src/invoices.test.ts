import { text } from "node:stream/consumers";
import { Organizations, syncHoldings } from "@kilnbox/database";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { billionths, HOUR, onEachDatabase, sumOf, T0, termsOf, tickOf } from "../../../tests/support/databases.ts";
import { refusal } from "../../../tests/support/refusal.ts";
import { balanceAt, exportUsage, invoiceCsv, ledgerIn, totalUsage } from "./index.ts";

const ACME = { id: "acme", name: "acme", currency: "USD" };
const [JANUARY, FEBRUARY, MARCH] = [0, 1, 2].map((month) => Date.UTC(2100, month));
const [ONE, MINUTE] = [10n ** 9n, 60_000];
const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0n);
const signed = (amount) => (amount.startsWith("-") ? -billionths(amount.slice(1)) : billionths(amount));
const plan = (ledger, terms, effectiveMs = T0, orgId = "acme") =>
  ledger.plans.add(orgId, { id: `p${orgId}${effectiveMs}`, name: "pro", rates: {}, ...terms, effectiveMs });
const grant = (ledger, id, units, expiresMs = null, atMs = T0) =>
  ledger.credits.grant("acme", { id, amount: BigInt(units) * ONE, note: id, expiresMs }, atMs);
const record = (ledger, intervals, throughMs) => ledger.intake.record([tickOf(intervals, throughMs)], throughMs);
const invoiceOf = (ledger, monthMs, more, org = ACME) => ledger.invoices.get(org, monthMs, { nowMs: MARCH, ...more });
const linesOf = ({ lines }) => lines.map(({ description, amount }) => [description, amount]);

onEachDatabase(({ open }) => {
  test("credit is used soonest to expire first, and only while it is valid", async () => {
    const ledger = await open();
    await plan(ledger, { rates: { sandboxHour: "10" } });
    await grant(ledger, "lasting", 100);
    await grant(ledger, "soon", 20, T0 + HOUR / 2);
    await grant(ledger, "later", 3, T0 + 10 * HOUR);
    await grant(ledger, "withdrawn", 50, T0 + 20 * HOUR);
    await ledger.credits.withdraw("acme", "withdrawn", T0 + HOUR);
    await record(
      ledger,
      [0, HOUR].map((afterMs) => [termsOf("s"), afterMs, HOUR]),
      FEBRUARY,
    );
    const credits = await ledger.credits.at("acme", FEBRUARY);
    expect(credits.map(({ id, used }) => `${id} ${used / ONE}`)).toEqual([
      "soon 5",
      "later 3",
      "withdrawn 2",
      "lasting 10",
    ]);
    expect(balanceAt(credits, FEBRUARY)).toBe(90n * ONE);
    await expect(grant(ledger, "stale", 1, T0 + HOUR)).rejects.toThrow(refusal("invalid_request", "has passed"));
  });

  test("an invoice has a line for each rate, the fee and the credit, and an image's rate goes over a runtime's", async () => {
    const ledger = await open();
    const special = {
      ratesByRuntime: { gvisor: { sandboxHour: "2" } },
      ratesByImage: { desktop: { sandboxHour: "4" } },
    };
    const terms = { rates: { sandboxHour: "1", cpuHour: "0.001" }, monthlyFee: "30", includedCredit: "5", ...special };
    await plan(ledger, terms, JANUARY);
    const kinds = [
      ["runc", "base"],
      ["gvisor", "base"],
      ["gvisor", "desktop"],
    ];
    const runs = kinds.map(([runtime, image], n) => [termsOf(`s${n}`, { runtime, image }), 0, HOUR]);
    await record(ledger, runs, FEBRUARY);
    const invoice = await invoiceOf(ledger, JANUARY);
    expect(linesOf(invoice)).toEqual([
      ["Running time", "1.00"],
      ["Running time (gvisor)", "2.00"],
      ["Running time (desktop)", "4.00"],
      ["Provisioned CPU", "0.01"],
      ["Monthly fee (pro)", "30.00"],
      ["Credit: Included in pro", "-5.00"],
    ]);
    expect(invoice).toMatchObject({ final: false, subtotal: "37.01", credits: "5.00", total: "32.01" });
    expect((await invoiceOf(ledger, JANUARY, {}, { ...ACME, currency: "JPY" })).total).toBe("32");
    expect((await invoiceOf(ledger, JANUARY, {}, { ...ACME, currency: "KWD" })).total).toBe("32.012");
    // Credit pays for no fee, and what a month leaves of it is lost.
    expect(linesOf(await invoiceOf(ledger, FEBRUARY))).toEqual([["Monthly fee (pro)", "30.00"]]);
    expect(balanceAt(await ledger.credits.at("acme", MARCH), MARCH)).toBe(5n * ONE);
  });

  test("a final invoice outlasts its usage, is announced once, and keeps users' text as text", async () => {
    const ledger = await open();
    await plan(ledger, { rates: { sandboxHour: "1" } });
    await record(ledger, [[termsOf("s", { labels: { who: "=1+1" } }), 0, HOUR]], MARCH);
    const expire = () => ledger.retention.expire(MARCH, new AbortController().signal);
    await expire();
    await Promise.all([ledger.invoices.close(), ledger.invoices.close()]);
    const final = await invoiceOf(ledger, JANUARY);
    expect(final).toMatchObject({ final: true, total: "1.00" });
    const csv = invoiceCsv(await invoiceOf(ledger, JANUARY, { label: "who" }));
    expect(parse(csv, { bom: true, columns: true })).toMatchObject([{ labelValue: "'=1+1", amount: "1.00" }]);
    expect(await ledger.events.after("acme", 0)).toMatchObject([{ event: { type: "invoice.finalized" } }]);
    await expire();
    expect(await invoiceOf(ledger, JANUARY)).toEqual(final);
    await expect(invoiceOf(ledger, JANUARY, { label: "who" })).rejects.toThrow(refusal("not_found", "no longer kept"));
  });

  test("a volume is metered while it exists, and costs nothing until a plan has a rate for it", async () => {
    const ledger = await open();
    await plan(ledger, { rates: { storedGbHour: "1", diskGbHour: "1" } });
    await plan(ledger, { rates: { volumeGbHour: "0.5" } }, T0 + HOUR);
    const volume = { id: "v", org_id: "acme", name: "data", size_gb: 4, files: "[]", created_ms: T0 };
    await ledger.db.insertInto("volumes").values(volume).execute();
    await syncHoldings(ledger.db, "acme", T0);
    for (const minutes of [1, 1, 70]) await ledger.intake.recordHoldings(T0 + minutes * MINUTE);
    await ledger.db.deleteFrom("volumes").execute();
    await syncHoldings(ledger.db, "acme", T0 + 3 * HOUR);
    await ledger.intake.recordHoldings(T0 + 50 * HOUR);
    const [total] = await totalUsage(ledger.usage.slices({ orgId: "acme", fromMs: 0, toMs: MARCH }), []);
    expect(total).toMatchObject({ volumeByteSeconds: 3 * 3600 * 4 * 2 ** 30, seconds: 0, cost: "4" });
  });

  const minutes = (max) => fc.integer({ min: 1, max });
  const STEP = fc.oneof(
    {
      weight: 4,
      arbitrary: fc.record({ run: minutes(59), who: fc.constantFrom("a", "b", undefined), isLate: fc.boolean() }),
    },
    { weight: 2, arbitrary: fc.record({ credit: fc.bigInt(1n, 3n * ONE), lasts: fc.option(minutes(200)) }) },
    fc.record({ withdraw: fc.nat() }),
    fc.record({
      rate: fc.constantFrom("0.7", "3.333333333333"),
      monthlyFee: fc.constantFrom(undefined, "99.99"),
      includedCredit: fc.constantFrom(undefined, "200"),
    }),
    { weight: 2, arbitrary: fc.constant({ restart: true }) },
  );

  test("invoices, usage, exports, balances and Stripe agree, through restarts and late usage", async () => {
    const property = async (steps) => {
      const { db } = await open();
      let [ledger, nowMs] = [ledgerIn(db), T0];
      const [granted, finals] = [[], []];
      await new Organizations(db).change("acme", { stripeCustomerId: "own", stripeCustomerLabel: "who" });
      await db.updateTable("organizations").set({ stripe_through_ms: T0 }).execute();
      await plan(ledger, { rates: { sandboxHour: "1.1", usedCpuHour: "0.37" } });
      async function restart() {
        ledger = ledgerIn(db);
        expect([...(await ledger.invoices.close()), ...(await ledger.stripe.close(HOUR))]).toEqual([]);
        const january = await invoiceOf(ledger, JANUARY, { nowMs });
        if (january.final) finals.push(january);
      }
      for (const [n, step] of steps.entries()) {
        if (step.run) {
          const [terms, ms] = [termsOf(`s${n}`, { labels: step.who ? { who: step.who } : {} }), step.run * MINUTE];
          await record(ledger, [[terms, step.isLate ? 0 : nowMs - T0, ms, { cpuUs: 7_777_777 }]], nowMs + ms);
          nowMs += ms;
        } else if (step.credit) {
          const expiresMs = step.lasts && nowMs + step.lasts * MINUTE;
          granted.push(
            await ledger.credits.grant("acme", { id: `c${n}`, amount: step.credit, note: "", expiresMs }, nowMs),
          );
        } else if (step.rate) {
          const { rate: sandboxHour, ...terms } = step;
          await ledger.plans.add("acme", {
            id: `p${n}`,
            name: "p",
            rates: { sandboxHour },
            ...terms,
            effectiveMs: nowMs,
          });
        } else if (step.restart) await restart();
        else await ledger.credits.withdraw("acme", granted[step.withdraw % granted.length]?.id ?? "", nowMs);
      }
      nowMs = Math.max(FEBRUARY, nowMs - (nowMs % HOUR)) + HOUR;
      await record(ledger, [], nowMs);
      await restart();

      const all = { orgId: "acme", fromMs: 0, toMs: nowMs };
      const invoices = [await invoiceOf(ledger, JANUARY, { nowMs }), await invoiceOf(ledger, FEBRUARY, { nowMs })];
      expect(finals).toEqual(Array(Math.max(1, finals.length)).fill(invoices[0]));
      const exact = (lines) => sum(lines.map(({ exactAmount }) => signed(exactAmount)));
      const billed = (kind) => exact(invoices.flatMap(({ lines }) => lines.filter((line) => line.kind === kind)));
      const [usage, fees, paid] = [billed("usage"), billed("fee"), -billed("credit")];
      expect(sumOf((await totalUsage(ledger.usage.slices(all), [])).map(({ cost }) => cost))).toBe(usage);

      const months = ledger.credits.adjustmentsByMonth("acme", all);
      const focus = parse(
        await text(exportUsage(ledger.usage.slices(all), "focus", { org: ACME, operatorName: "o" }, months)),
        { columns: true },
      );
      const charged = (category) =>
        sum(focus.filter((line) => line.ChargeCategory === category).map((line) => signed(line.BilledCost)));
      expect(["Usage", "Purchase", "Credit"].map(charged)).toEqual([usage, fees, -paid]);

      const periods = await db.selectFrom("stripe_periods").select("cost").execute();
      expect(sum(periods.map(({ cost }) => BigInt(cost)))).toBe(usage + fees - paid);

      const credits = await ledger.credits.at("acme", nowMs);
      expect(sum(credits.map(({ used }) => used))).toBe(paid);
      expect([paid <= usage, credits.every(({ used, amount }) => used >= 0n && used <= amount)]).toEqual([true, true]);
      // What has been settled is only a short cut.
      await db.deleteFrom("credit_uses").execute();
      await db.updateTable("books").set({ settled_ms: 0 }).execute();
      expect(await ledger.credits.at("acme", nowMs)).toEqual(credits);

      for (const { total, lines, from } of invoices) {
        expect(sum(lines.map(({ amount }) => signed(amount)))).toBe(billionths(total));
        expect(Math.abs(Number(billionths(total) - exact(lines)))).toBeLessThanOrEqual(5e6);
        expect((await invoiceOf(ledger, Date.parse(from), { nowMs, label: "who" })).total).toBe(total);
      }
    };
    await fc.assert(fc.asyncProperty(fc.array(STEP, { minLength: 4, maxLength: 20, size: "max" }), property), {
      seed: 20_261_231,
      numRuns: 15,
    });
  });
});
