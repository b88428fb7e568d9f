import { text } from "node:stream/consumers";
import { openDatabase } from "@kilnbox/database";
import { HTTP } from "cloudevents";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { billionths, HOUR, onEachDatabase, sumOf, T0, termsOf, tickOf } from "../../../tests/support/databases.ts";
import { run } from "../../../tests/support/host.ts";
import { refusal } from "../../../tests/support/refusal.ts";
import { exportUsage, totalUsage } from "./index.ts";

fc.configureGlobal({ seed: 20_261_225, numRuns: 25 });

const LATER = T0 + 100 * HOUR;
const ALL = { orgId: "acme", fromMs: 0, toMs: LATER };
/** $0.114 an hour for 4 vCPU, 8 GB and 20 GB. */
const RATES = { cpuHour: "0.02", memoryGbHour: "0.004", diskGbHour: "0.0001" };
const AWKWARD = {
  ...RATES,
  sandboxHour: "0.000000000007",
  usedCpuHour: "0.0317",
  egressGb: "0.09",
  storedGbHour: "0.00003",
};
const BILLING = { org: { id: "acme", name: "acme", currency: "USD" }, operatorName: "=Operator" };

const totals = (ledger, selection, dimensions = []) =>
  totalUsage(ledger.usage.slices({ ...ALL, ...selection }), dimensions);
const exported = (ledger, format, selection) =>
  text(exportUsage(ledger.usage.slices({ ...ALL, ...selection }), format, BILLING));

/** By another implementation than ours. */
function readCsv(input, delimiter = ",") {
  expect(input).toMatch(/^\p{ASCII}*$/u);
  return parse(input, { delimiter, relax_quotes: delimiter !== ",", relax_column_count: delimiter !== "," });
}
const recordsIn = ([head, ...lines]) =>
  lines.map((line) => Object.fromEntries(head.map((name, index) => [name, line[index]])));

onEachDatabase(({ open, newUrl }) => {
  test("services that start at once migrate a new database once", async () => {
    const url = await newUrl();
    const script = `const { openDatabase } = await import(process.argv[1]); await (await openDatabase(process.argv[2])).destroy()`;
    const { buildSync } = await import("esbuild");
    const outfile = new URL("../../../node_modules/.cache/database.mjs", import.meta.url).pathname;
    buildSync({
      entryPoints: ["packages/database/src/index.ts"],
      bundle: true,
      format: "esm",
      platform: "node",
      target: "node20",
      external: ["libsql", "pg"],
      outfile,
    });
    const results = await Promise.all(
      [1, 2, 3].map(() => run(["node", "--input-type=module", "-e", script, outfile, url])),
    );
    expect(results.map(({ code, stderr }) => [code, stderr])).toEqual([
      [0, ""],
      [0, ""],
      [0, ""],
    ]);
    const db = await openDatabase(url);
    expect(await db.selectFrom("ledger").selectAll().execute()).toHaveLength(1);
    await db.destroy();
  });

  test("an hour costs exactly 0.114, however pauses cut it up", async () => {
    const ledger = await open();
    await ledger.plans.add("acme", { id: "p", name: "p", rates: RATES, effectiveMs: T0 });
    let made = 0;
    const cuts = fc.uniqueArray(fc.integer({ min: 1, max: HOUR - 1 }), { maxLength: 60, size: "max" });
    await fc.assert(
      fc.asyncProperty(cuts, fc.nat(), async (points, split) => {
        const [terms, edges] = [termsOf(`s${++made}`), [0, ...points.sort((a, b) => a - b), HOUR]];
        const intervals = edges.slice(1).map((end, index) => [terms, edges[index] + 777 * index, end - edges[index]]);
        const at = split % intervals.length;
        await ledger.intake.record([tickOf(intervals.slice(0, at))]);
        await ledger.intake.record([tickOf(intervals.slice(at))]);
        expect(await totals(ledger, { resourceId: terms.resourceId })).toMatchObject([
          {
            cost: "0.114",
            seconds: 3600,
            provisionedCpuSeconds: 14_400,
            memoryMbSeconds: 8192 * 3600,
            diskGbSeconds: 72_000,
          },
        ]);
      }),
    );
  });

  test("adjacent windows, groups and exports each add up to the whole", async () => {
    const ledger = await open();
    await ledger.plans.add("acme", { id: "p1", name: "p", rates: AWKWARD, effectiveMs: T0 + 1234 });
    await ledger.plans.add("acme", {
      id: "p2",
      name: "p",
      rates: { ...AWKWARD, cpuHour: "0.07" },
      effectiveMs: T0 + 1.5 * HOUR + 1,
    });
    const drawn = fc.sample(fc.tuple(fc.integer({ min: 1, max: HOUR }), fc.nat(), fc.maxSafeNat()), 600);
    const intervals = drawn.map(([ms, cpuUs, bytes], index) => {
      const stored = index % 7 === 0 && { kind: "snapshot", milliCpu: 0, memoryMb: 0, diskGb: 0, storedBytes: cpuUs };
      const terms = termsOf(`${stored ? "t" : "s"}${index % 150}`, {
        keyId: `k${index % 3}`,
        labels: index % 5 ? { team: `t${index % 4}` } : {},
        ...stored,
      });
      return [terms, Math.floor(index / 150) * HOUR + index, ms, stored ? {} : { cpuUs, egressBytes: bytes % 1e11 }];
    });
    await ledger.intake.record([tickOf(intervals)]);
    const [whole] = await totals(ledger);
    const ran = intervals.filter(([{ kind }]) => kind === "sandbox");
    expect([whole.seconds, whole.egressBytes]).toEqual([
      ran.reduce((sum, each) => sum + each[2], 0) / 1000,
      ran.reduce((sum, each) => sum + each[3].egressBytes, 0),
    ]);
    const expectWhole = (items) => {
      const sum = (name, scale) => items.reduce((total, item) => total + Math.round(scale * item[name]), 0) / scale;
      expect([
        sumOf(items.map(({ cost }) => cost)),
        sum("seconds", 1e3),
        sum("usedCpuSeconds", 1e6),
        sum("egressBytes", 1),
      ]).toEqual([billionths(whole.cost), whole.seconds, whole.usedCpuSeconds, whole.egressBytes]);
    };
    for (const dimensions of [["sandbox"], ["key", "day"], [{ label: "team" }, "hour"], [{ label: "constructor" }]])
      expectWhole(await totals(ledger, {}, dimensions));
    await fc.assert(
      fc.asyncProperty(fc.array(fc.integer({ min: T0, max: T0 + 5 * HOUR }), { maxLength: 4 }), async (points) => {
        const edges = [0, ...points.sort((a, b) => a - b), LATER];
        const windows = edges.slice(1).map((toMs, index) => ({ fromMs: edges[index], toMs }));
        expectWhole((await Promise.all(windows.map((window) => totals(ledger, window)))).flat());
      }),
    );
    const halves = [{ toMs: T0 + HOUR + 4321 }, { fromMs: T0 + HOUR + 4321 }];
    const both = async (format, read) =>
      (await Promise.all(halves.map(async (half) => read(await exported(ledger, format, half))))).flat();
    expectWhole(
      await both("jsonl", (lines) =>
        lines
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line)),
      ),
    );
    expectWhole(await both("csv", async (lines) => recordsIn(readCsv(lines))));
    const events = await both("cloudevents", (body) =>
      HTTP.toEvent({ headers: { "content-type": "application/cloudevents-batch+json" }, body }),
    );
    expect(new Set(events.filter((event) => event.validate()).map(({ id }) => id)).size).toBe(events.length);
    expectWhole(events.map(({ data }) => data));
    const charges = await both("focus", async (lines) => recordsIn(readCsv(lines)));
    expect(sumOf(charges.map(({ BilledCost }) => BilledCost))).toBe(billionths(whole.cost));
    for (const charge of charges) {
      expect(Math.abs(charge.ListUnitPrice * charge.PricingQuantity - charge.ListCost)).toBeLessThan(1.1e-9);
      const times = [
        charge.BillingPeriodStart,
        charge.ChargePeriodStart,
        charge.ChargePeriodEnd,
        charge.BillingPeriodEnd,
      ];
      expect(times.filter((time) => /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/.test(time)).sort()).toEqual(times);
    }
  });

  test("a window takes provisioned usage exactly, and measured usage in proportion, each at the price of its time", async () => {
    const ledger = await open();
    await ledger.plans.add("acme", { id: "p1", name: "p", rates: { sandboxHour: "3600" }, effectiveMs: T0 + 10_000 });
    await ledger.plans.add("acme", { id: "p2", name: "p", rates: { sandboxHour: "7200" }, effectiveMs: T0 + 20_000 });
    await ledger.intake.record([tickOf([[termsOf("s1"), 0, 100_000, { cpuUs: 50e6, egressBytes: 1000 }]])]);
    expect(await totals(ledger, { fromMs: T0 + 5000, toMs: T0 + 25_000 })).toMatchObject([
      { seconds: 20, usedCpuSeconds: 10, egressBytes: 200, cost: "20" },
    ]);
    expect(await totals(ledger, { orgId: "other", resourceId: "s1" })).toMatchObject([{ seconds: 0, cost: "0" }]);
  });

  test("no plan changes the price of what has been recorded", async () => {
    const { plans, intake } = await open();
    const add = (id, effectiveMs) => plans.add("acme", { id, name: "p", rates: RATES, effectiveMs });
    await add("old", T0);
    await intake.record([tickOf([[termsOf("s1"), 0, HOUR]])]);
    await expect(add("late", T0 + HOUR / 2)).rejects.toThrow(refusal("invalid_request", "never changes"));
    await expect(plans.remove("acme", "old")).rejects.toThrow(refusal("invalid_request", "never changes"));
    expect((await add("now", undefined)).effectiveMs).toBe(T0 + HOUR);
    await add("next", T0 + 2 * HOUR);
    await plans.remove("acme", "next");
    expect((await plans.list("acme")).map(({ id }) => id)).toEqual(["old", "now"]);
  });

  test("completeThrough waits for the slowest node and for rows that grow, and what comes too late is moved past it", async () => {
    const ledger = await open();
    const complete = async (filter) => (await ledger.usage.completeThroughMs({ orgId: "acme", ...filter })) - T0;
    const opened = (id, afterMs, labels) => ({
      opened: { id, startMs: T0 + afterMs, terms: termsOf(`s${id}`, { labels }) },
    });
    const reading = (id, durationMs) => ({ id, durationMs, cpuUs: 0, egressBytes: 0 });
    const slow = {
      nodeId: "slow",
      entries: [opened("a", 1000, { team: "a" })],
      readings: [reading("a", 4000)],
      throughMs: T0 + 5000,
    };
    await ledger.intake.record([slow, tickOf([], T0 + 9000)], LATER);
    expect([await complete(), await complete({ labels: { team: "b" } }), await complete({ orgId: "other" })]).toEqual([
      1000, 5000, 5000,
    ]);

    await ledger.intake.forgetNode("slow");
    await ledger.intake.record([tickOf([], T0 + 9000)], LATER);
    expect(await complete()).toBe(9000);
    const before = await totals(ledger, { toMs: T0 + 9000 });
    const returned = {
      ...slow,
      entries: [{ closed: reading("a", 8000) }, opened("b", 6000, {}), { closed: reading("b", 500) }],
      readings: [],
    };
    await ledger.intake.record([returned], LATER);
    expect([await totals(ledger, { toMs: T0 + 9000 }), await complete()]).toEqual([before, 9000]);
    expect((await totals(ledger, {}, ["sandbox"])).map(({ seconds }) => seconds)).toEqual([4, 0.5]);
  });

  test("ticks that come at once, twice or out of order bill as they do one by one", async () => {
    const ledger = await open();
    let run = 0;
    const SECONDS = 5;
    const life = fc.record({ first: fc.nat(SECONDS - 2), length: fc.integer({ min: 1, max: SECONDS }) });
    const nodes = fc.array(fc.array(life, { minLength: 1, maxLength: 3 }), { minLength: 2, maxLength: 3 });
    await fc.assert(
      fc.asyncProperty(nodes, fc.infiniteStream(fc.nat()), async (lives, random) => {
        const [orgId, startMs] = [`o${++run}`, T0 + run * HOUR];
        const tickAt = (node, second) => {
          const tick = { nodeId: `n${run}n${node}`, entries: [], readings: [], throughMs: startMs + 1000 * second };
          for (const [index, { first, length }] of lives[node].entries()) {
            if (second <= first) continue;
            const [id, seconds] = [`u${run}n${node}s${index}`, Math.min(second - first, length)];
            const reading = { id, durationMs: 1000 * seconds, cpuUs: 1e6 * seconds, egressBytes: 0 };
            // With no receipt, each tick has every entry so far.
            tick.entries.push({ opened: { id, startMs: startMs + 1000 * first, terms: termsOf(id, { orgId }) } });
            if (second - first <= length) tick.readings.push(reading);
            else tick.entries.push({ closed: reading });
          }
          return tick;
        };
        const ticks = lives.flatMap((_, node) => Array.from({ length: SECONDS }, (_, at) => tickAt(node, at + 1)));
        const shuffled = [...ticks, ...ticks].map((tick) => [random.next().value, tick]).sort(([a], [b]) => a - b);
        // Nothing is complete yet by this clock, so no row is moved for being late.
        await Promise.all(shuffled.map(([, tick]) => ledger.intake.record([tick], 0)));
        const rows = await ledger.db
          .selectFrom("usage")
          .selectAll()
          .where("org_id", "=", orgId)
          .orderBy("id")
          .execute();
        expect(rows.map((row) => [row.duration_ms / 1000, row.cpu_us / 1e6, row.closed_in > 0])).toEqual(
          lives
            .flat()
            .map(({ first, length }) => [
              ...Array(2).fill(Math.min(SECONDS - first, length)),
              first + length < SECONDS,
            ]),
        );
      }),
      { numRuns: 8 },
    );
  });

  test("a row that its node has forgotten is closed where it was last read", async () => {
    const { intake, db } = await open();
    const opened = (id) => ({ opened: { id, startMs: T0, terms: termsOf(`s${id}`) } });
    const tick = (ms, ids, entries = []) => {
      const readings = ids.map((id) => ({ id, durationMs: ms, cpuUs: 0, egressBytes: 0 }));
      return intake.record([{ nodeId: "n1", entries, readings, throughMs: T0 + ms }]);
    };
    await tick(1000, ["a", "b"], ["a", "b", "c"].map(opened));
    await tick(2000, ["a"]);
    await tick(3000, ["a", "b", "c"]);
    const rows = await db.selectFrom("usage").selectAll().orderBy("id").execute();
    expect(rows.map((row) => [row.duration_ms, row.closed_in > 0])).toEqual([
      [3000, false],
      [1000, true],
      [0, true],
    ]);
  });

  test("a label is matched exactly, and stays text in a spreadsheet", async () => {
    const ledger = await open();
    const values = [
      "=1+1",
      "a;=cmd|' /C calc'!A0",
      'x",@SUM(A1)\r\n-2\t+3',
      "é😀",
      "100%",
      "100_",
      "Team",
      "team",
      "!",
      "\\",
      "",
    ];
    await ledger.intake.record([
      tickOf(values.map((value, index) => [termsOf(`s${index}`, { labels: { l: value } }), index, 1000])),
    ]);
    for (const value of values) expect(await totals(ledger, { labels: { l: value } })).toMatchObject([{ seconds: 1 }]);
    for (const [format, column] of [
      ["csv", "metadata"],
      ["focus", "Tags"],
    ]) {
      const lines = await exported(ledger, format);
      expect(recordsIn(readCsv(lines)).map((record) => JSON.parse(record[column]).l)).toEqual(values);
      for (const delimiter of [",", ";", "\t"])
        expect(
          readCsv(lines, delimiter)
            .flat()
            .filter((cell) => /^\s*[-=+@]/.test(cell)),
        ).toEqual([]);
    }
    expect(JSON.parse(await exported(ledger, "cloudevents", { toMs: 1 }))).toEqual([]);
  });

  test("a month's spend is kept up to date as rows grow and close, and starts again with the next month", async () => {
    const ledger = await open();
    await ledger.plans.add("acme", { id: "p", name: "p", rates: AWKWARD, effectiveMs: T0 });
    const spending = ledger.spendingOf("acme");
    for (let step = 0; step < 16; step++) {
      const [startMs, terms] = [
        (step * HOUR) / 4,
        termsOf(`s${step % 3}`, { labels: { team: `t${step % 2}`, other: "x" } }),
      ];
      const {
        entries: [opened, closed],
        ...tick
      } = tickOf([[terms, startMs, HOUR / 5, { cpuUs: 12_345_678 }]]);
      for (const news of [
        { entries: [opened], readings: [{ ...closed.closed, durationMs: 999 }] },
        { entries: [closed] },
      ]) {
        await ledger.intake.record([{ ...tick, ...news }]);
        const { spent, running } = await spending.look(["team"], T0 + startMs);
        const teams = await totals(ledger, { fromMs: step < 8 ? T0 : T0 + 2 * HOUR }, [{ label: "team" }]);
        const expected = teams.map(({ metadata, cost }) => [`team=${metadata.team}`, billionths(cost)]);
        expect([spent, running.length]).toEqual([
          new Map([["", sumOf(teams.map(({ cost }) => cost))], ...expected]),
          news.readings ? 1 : 0,
        ]);
      }
    }
  });

  test("events and audit entries are stored once, and go when their time is up", async () => {
    const { events, audit, webhooks } = await open();
    await webhooks.add("acme", { id: "w", url: "https://a.test/", types: ["sandbox.killed"] });
    const told = ["created", "killed"].map((type) => ({
      id: `e${type}`,
      type: `sandbox.${type}`,
      atMs: T0,
      orgId: "acme",
      labels: {},
    }));
    const entry = {
      id: "r",
      atMs: T0,
      orgId: "acme",
      actorType: "key",
      address: "",
      action: "a",
      targets: [],
      outcome: "ok",
      traceId: "t",
    };
    for (const _ of [1, 2])
      await Promise.all([events.append(told), audit.record({ entries: [entry], keysUsedAtMs: {} })]);
    const counts = async (days) => {
      for (const table of [events, audit]) await table.expire(T0 + days * 24 * HOUR);
      const entries = await audit.list({ orgId: "acme", fromMs: 0, before: { atMs: LATER, id: "" }, limit: 9 });
      return [(await events.after("acme", 0)).length, (await webhooks.list("acme"))[0].pending, entries.length];
    };
    expect([await counts(29), await counts(31), await counts(401)]).toEqual([
      [2, 1, 1],
      [0, 0, 1],
      [0, 0, 0],
    ]);
  });
});
