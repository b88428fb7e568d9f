import { appendFileSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { openDatabase } from "@kilnbox/database";
import { ledgerIn, totalUsage } from "@kilnbox/ledger";
import { UsageTick } from "@kilnbox/model";
import { createLogger } from "@kilnbox/telemetry";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { HOUR, T0, termsOf } from "../../../tests/support/databases.ts";
import { Intervals } from "./intervals.ts";
import { Outbox } from "./outbox.ts";

const dir = mkdtempSync(`${tmpdir()}/kilnbox-outbox-`);
const log = createLogger("test", "silent");
let made = 0;
afterAll(() => rmSync(dir, { recursive: true }));

const step = fc.oneof(
  { weight: 4, arbitrary: fc.record({ do: fc.constantFrom("toggle", "relabel"), id: fc.constantFrom("sa", "sb") }) },
  {
    weight: 4,
    arbitrary: fc.record({
      do: fc.constant("wait"),
      ms: fc.oneof(fc.integer({ min: 1, max: 2000 }), fc.integer({ min: 1, max: 3 * HOUR })),
    }),
  },
  {
    weight: 4,
    arbitrary: fc.record({ do: fc.constant("tick"), fate: fc.constantFrom("lost", "unconfirmed", "confirmed") }),
  },
  fc.record({ do: fc.constant("redeliver"), which: fc.nat() }),
  fc.record({ do: fc.constant("step"), ms: fc.integer({ min: -30 * HOUR, max: 30 * HOUR }) }),
  fc.record({ do: fc.constant("restart"), torn: fc.boolean() }),
);

test("whatever is lost, repeated, restarted or stepped, the ledger has what ran, once, and never changes what is complete", async () => {
  const property = fc.asyncProperty(fc.array(step, { maxLength: 60, size: "max" }), async (steps) => {
    const db = await openDatabase("sqlite::memory:");
    const { intake, usage } = ledgerIn(db);
    const total = (toMs, by = []) => totalUsage(usage.slices({ orgId: "acme", fromMs: 0, toMs }), by);
    const host = { uptimeMs: 5000, offsetMs: T0 + 1234 };
    const clocks = { bootId: "b", uptimeMs: () => host.uptimeMs, wallMs: () => host.uptimeMs + host.offsetMs };
    const path = `${dir}/${++made}`;
    let [outbox, intervals] = [];
    const start = async () => {
      outbox?.file.close();
      outbox = await Outbox.load(path, log);
      intervals = new Intervals(outbox, clocks);
      intervals.carryOn();
    };
    await start();

    // Each sandbox uses 7 microseconds and sends 3 bytes in every millisecond that it runs.
    const truth = { sa: { ms: 0, on: false }, sb: { ms: 0, on: false } };
    const gauge = (id) => ({ cpuUs: 7 * truth[id].ms, egressBytes: 3 * truth[id].ms });
    const [sent, promises] = [[], []];
    const pass = (ms) => {
      host.uptimeMs += ms;
      for (const each of Object.values(truth)) each.ms += each.on ? ms : 0;
    };
    const tick = async (fate) => {
      const totals = intervals.tick(new Map(Object.keys(truth).map((id) => [id, gauge(id)])));
      const message = UsageTick.parse({ incarnation: "i", lastNumber: 0, entries: [...outbox.pending], ...totals });
      sent.push({ ...message, nodeId: "n1" });
      if (fate !== "lost") await intake.record([sent.at(-1)], Number.MAX_SAFE_INTEGER);
      if (fate === "confirmed") outbox.change({ confirmed: message.entries.length });
      const throughMs = await usage.completeThroughMs({ orgId: "acme" });
      promises.push([throughMs, await total(throughMs)]);
    };
    const set = (id, on) => {
      const use = { terms: termsOf(id, { labels: { at: String(host.uptimeMs) } }), gaugeId: id, counters: gauge(id) };
      intervals.turn(id, truth[id].on ? gauge(id) : undefined, on ? use : undefined);
      truth[id].on = on;
    };
    for (const each of steps) {
      pass(each.do === "wait" ? each.ms : 2);
      if (each.do === "toggle") set(each.id, !truth[each.id].on);
      if (each.do === "relabel") set(each.id, truth[each.id].on);
      if (each.do === "tick") await tick(each.fate);
      if (each.do === "redeliver" && sent.length > 0)
        await intake.record([sent[each.which % sent.length]], Number.MAX_SAFE_INTEGER);
      if (each.do === "step") host.offsetMs += each.ms;
      if (each.torn) appendFileSync(path, '{"atMs":17');
      if (each.do === "restart") await start();
    }
    pass(2);
    await tick("confirmed");

    const items = await total(Number.MAX_SAFE_INTEGER, ["sandbox"]);
    const billed = items.map(({ sandboxId, seconds, usedCpuSeconds, egressBytes }) => [
      sandboxId,
      Math.round(1e3 * seconds),
      Math.round(1e6 * usedCpuSeconds),
      egressBytes,
    ]);
    expect(billed.sort()).toEqual(
      Object.entries(truth).flatMap(([id, { ms }]) => (ms > 0 ? [[id, ms, 7 * ms, 3 * ms]] : [])),
    );
    for (const [throughMs, then] of promises) expect(await total(throughMs)).toEqual(then);
    outbox.file.close();
    await db.destroy();
  });
  await fc.assert(property, { seed: 20_261_225, numRuns: 100 });
}, 180_000);

async function node(path, clocks) {
  const outbox = await Outbox.load(path, log);
  const intervals = new Intervals(outbox, clocks);
  intervals.carryOn();
  return { outbox, intervals };
}

test("rows grow with hours and not with ticks, and so does nothing on disk", async () => {
  const path = `${dir}/long`;
  let uptimeMs = 0;
  const { outbox, intervals } = await node(path, {
    bootId: "b",
    uptimeMs: () => uptimeMs,
    wallMs: () => T0 + 5 + uptimeMs,
  });
  intervals.turn("s", undefined, { terms: termsOf("s"), gaugeId: "g" });
  for (; uptimeMs < 20 * HOUR; uptimeMs += 1000) {
    intervals.tick(new Map([["g", { cpuUs: uptimeMs, egressBytes: 0 }]]));
    await outbox.file.tend({ durable: false });
  }
  expect(outbox.pending.filter(({ opened }) => opened)).toHaveLength(20);
  expect(statSync(path).size).toBeLessThan(4.1 * 2 ** 20);
  expect((await Outbox.load(path, log)).pending).toEqual(outbox.pending);
});

test("the time that a host was off is in no usage interval, even if its clock comes back behind", async () => {
  for (const wallMs of [T0 + 5 * HOUR, T0 - 5 * HOUR]) {
    const path = `${dir}/${++made}`;
    let uptimeMs = 0;
    const before = await node(path, { bootId: "first", uptimeMs: () => uptimeMs, wallMs: () => T0 + uptimeMs });
    before.intervals.turn("t", undefined, { terms: termsOf("t", { kind: "snapshot" }) });
    uptimeMs = 9000;
    const { throughMs } = before.intervals.tick(new Map());
    const { outbox } = await node(path, { bootId: "second", uptimeMs: () => 60_000, wallMs: () => wallMs });
    expect(outbox.pending).toMatchObject([
      { opened: {} },
      { closed: { durationMs: 9000 } },
      { opened: { startMs: Math.max(wallMs, throughMs + 1) } },
    ]);
  }
});

test("an outbox of a newer format stops the agent, and is left as it is", async () => {
  appendFileSync(`${dir}/newer`, '{"format":2}\n');
  await expect(Outbox.load(`${dir}/newer`, log)).rejects.toThrow("newer Kilnbox");
  expect(statSync(`${dir}/newer`).size).toBe(13);
});
