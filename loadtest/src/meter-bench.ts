import { setMaxListeners } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { openDatabase } from "@kilnbox/database";
import { natsAccess } from "@kilnbox/fleet";
import { ledgerIn } from "@kilnbox/ledger";
import { HOUR_MS, newId, type UsageEntry, type UsageInterval } from "@kilnbox/model";
import { Admin } from "@kilnbox/sdk";
import { createLogger } from "@kilnbox/telemetry";
import { Bus } from "@kilnbox/transport";
import type { BenchCluster, BenchOptions } from "./bench-cluster.ts";
import { cpuMsOf, peaksMibDuring } from "./host-use.ts";
import { startLocalPostgres } from "./local-postgres.ts";
import { against, baseline, memory, type Row } from "./report.ts";
import { median } from "./statistics.ts";

const SECONDS = 30;
/** The meter drops a tick that SQL has failed to take, since a node always sends another. */
const RESEND_AFTER_MS = 10_000;
const RATES = { cpuHour: "0.02", memoryGbHour: "0.004", diskGbHour: "0.0001", usedCpuHour: "0.01", egressGb: "0.05" };

function variablesOf(pid: number): (name: string) => string {
  const lines = readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
  return (name) => lines.find((line) => line.startsWith(`${name}=`))?.slice(name.length + 1) ?? "";
}

function intervalOf(orgId: string, resourceId: string, startMs: number): UsageInterval {
  const labels = { customer: resourceId.slice(-2), run: "benchmark" };
  const size = { milliCpu: 1000, memoryMb: 2048, diskGb: 20, storedBytes: 0 };
  return { id: newId("u"), startMs, terms: { kind: "sandbox", resourceId, orgId, keyId: "k", labels, ...size } };
}

async function pricedOrganization(admin: Admin): Promise<string> {
  const { id } = await admin.createOrganization({ name: newId("o") });
  await admin.createPlan(id, { rates: RATES });
  return id;
}

interface Feed {
  nodes: number;
  onEach: number;
  seconds: number;
  /** The second in which every usage interval is cut, as at the top of an hour. */
  cutAt?: number;
  /** Called when half of all the ticks have been committed, and when all have. */
  onHalf?(): Promise<void>;
}

/** Simulated nodes send the real meter their ticks, and the ledger's total is checked. Gives each tick's wait for its commit, by second. */
async function feedMeter(cluster: BenchCluster, feed: Feed, signal: AbortSignal): Promise<number[][]> {
  const { nodes, onEach, seconds, cutAt, onHalf } = feed;
  setMaxListeners(0, signal);
  const admin = new Admin({ url: cluster.url, apiKey: cluster.adminKey });
  const variable = variablesOf(cluster.pids.meter);
  const bus = await Bus.connect(
    { urls: [variable("KILNBOX_NATS_URL")], ...(await natsAccess(variable("KILNBOX_SECRET_KEY"))) },
    createLogger("bench", "silent"),
  );
  const orgId = await pricedOrganization(admin);
  const firstMs = Date.now();
  const waitsMs = Array.from({ length: seconds }, (): number[] => []);
  let committed = 0;

  const simulate = async (index: number): Promise<void> => {
    const nodeId = `simulated${index}`;
    let confirmed = (_second: number): void => {};
    bus.ledger.onReceipt(nodeId, ({ lastNumber }) => confirmed(lastNumber));
    let open = Array.from({ length: onEach }, () => intervalOf(orgId, newId("s"), firstMs));
    for (let second = 1; second <= seconds; second++) {
      const throughMs = firstMs + 1000 * second;
      const dueMs = throughMs + (1000 * index) / nodes;
      await sleep(Math.max(0, dueMs - Date.now()), undefined, { signal });
      const read = (): NonNullable<UsageEntry["closed"]>[] =>
        open.map(({ id, startMs }) => ({
          id,
          durationMs: throughMs - startMs,
          cpuUs: throughMs - startMs,
          egressBytes: second,
        }));
      let entries: UsageEntry[] = second === 1 ? open.map((opened) => ({ opened })) : [];
      if (second === cutAt) {
        entries = read().map((closed) => ({ closed }));
        open = open.map(({ terms }) => intervalOf(orgId, terms.resourceId, throughMs));
        entries.push(...open.map((opened) => ({ opened })));
      }
      const receipt = new Promise<boolean>((resolve) => (confirmed = (number) => number === second && resolve(true)));
      const tick = { incarnation: "i", lastNumber: second, entries, readings: read(), throughMs };
      do {
        signal.throwIfAborted();
        await bus.ledger.publishTick(nodeId, tick);
      } while (!(await Promise.race([receipt, sleep(RESEND_AFTER_MS, false, { ref: false })])));
      waitsMs[second - 1]?.push(Date.now() - dueMs);
      if (++committed % ((nodes * seconds) / 2) === 0) await onHalf?.();
    }
  };
  await Promise.all(Array.from({ length: nodes }, (_, index) => simulate(index))).finally(() => bus.close());
  const { items } = await admin.account(orgId).usage();
  if (items[0]?.seconds !== nodes * onEach * seconds) throw new Error(`The ledger has ${items[0]?.seconds} seconds.`);
  return waitsMs;
}

const SECOND = baseline("the time between ticks", 1000);

async function onSqlite(cluster: BenchCluster, signal: AbortSignal): Promise<Row[]> {
  const beforeMs = cpuMsOf(cluster.pids.meter);
  const feed = { nodes: 10, onEach: 1000, seconds: SECONDS, cutAt: SECONDS / 2 };
  const waitsMs = (await feedMeter(cluster, feed, signal)).flat();
  const cpuMs = (cpuMsOf(cluster.pids.meter) - beforeMs) / SECONDS;
  return [
    SECOND,
    against(SECOND, 1, "meter's CPU each second, 10,000 simulated sandboxes", cpuMs),
    against(SECOND, 1, "from a tick to its commit", median(waitsMs)),
    against(SECOND, 2, "the slowest, with every row cut at once", Math.max(...waitsMs)),
  ];
}

/** All the rows are opened in the first second, as at the top of an hour. That is timed apart from the seconds that follow. */
export async function benchMeterOnPostgres({ startCluster, postgres, say, signal }: BenchOptions): Promise<Row[]> {
  await using server = await startLocalPostgres(await postgres());
  await using cluster = await startCluster({}, { databaseUrl: server.url });
  say("Feeding the meter 100,000 simulated sandboxes, on PostgreSQL...");
  const used: [meterMs: number, serverMs: number][] = [];
  const onHalf = async (): Promise<void> => void used.push([cpuMsOf(cluster.pids.meter), await server.cpuMs()]);
  const waitsMs = await feedMeter(cluster, { nodes: 1000, onEach: 100, seconds: 2 * SECONDS, onHalf }, signal);
  const eachSecond = (at: 0 | 1): number => ((used[1]?.[at] ?? 0) - (used[0]?.[at] ?? 0)) / SECONDS;
  return [
    SECOND,
    against(SECOND, 1 / 2, "meter's CPU each second, 100,000 on PostgreSQL", eachSecond(0)),
    against(SECOND, undefined, "PostgreSQL's CPU each second", eachSecond(1)),
    against(SECOND, 1, "from a tick to its commit", median(waitsMs.slice(SECONDS).flat())),
    against(
      SECOND,
      undefined,
      "the slowest, with every row opened at once",
      Math.max(...waitsMs.map((each) => Math.max(...each))),
    ),
  ];
}

/** A thousand sandboxes, each with a row an hour. */
async function fillLedger(url: string, orgId: string, rows: number, signal: AbortSignal): Promise<void> {
  const db = await openDatabase(url);
  const ids = Array.from({ length: 1000 }, () => newId("s"));
  const firstMs = Math.ceil(Date.now() / HOUR_MS + 1) * HOUR_MS;
  for (let hour = 0; hour < rows / ids.length; hour++) {
    const entries = ids.flatMap((resourceId, index) => {
      // In order, which keeps a million inserts from taking minutes.
      const opened = {
        ...intervalOf(orgId, resourceId, firstMs + hour * HOUR_MS + index),
        id: `u${orgId.slice(-8)}${1e9 + hour * ids.length + index}`,
      };
      return [
        { opened },
        { closed: { id: opened.id, durationMs: HOUR_MS - 1000, cpuUs: 123_456_789, egressBytes: 987_654 } },
      ];
    });
    await ledgerIn(db).intake.record([{ nodeId: "simulated0", entries, readings: [] }]);
    await sleep(1, undefined, { signal });
  }
  await db.destroy();
}

async function timeExport(admin: Admin, orgId: string, rows: number, signal: AbortSignal): Promise<number> {
  const startedMs = performance.now();
  let lines = 0;
  for await (const chunk of await admin.account(orgId).exportUsage({ format: "csv", signal }))
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) lines++;
  if (lines !== rows + 1) throw new Error(`An export of ${rows} rows had ${lines} lines.`);
  return performance.now() - startedMs;
}

export async function benchMeter({ startCluster, say, signal }: BenchOptions): Promise<Row[]> {
  await using cluster = await startCluster({});
  const admin = new Admin({ url: cluster.url, apiKey: cluster.adminKey });
  say("Feeding the meter 10,000 simulated sandboxes...");
  const fed = await onSqlite(cluster, signal);

  const exportOf = async (rows: number): Promise<{ ms: number; peakMib: number }> => {
    say(`Exporting ${rows} rows...`);
    const orgId = await pricedOrganization(admin);
    await fillLedger(variablesOf(cluster.pids.meter)("KILNBOX_DATABASE_URL"), orgId, rows, signal);
    const times: number[] = [];
    const [peakMib = Number.NaN] = await peaksMibDuring([cluster.pids.gateway], async () => {
      while (times.length < 3) times.push(await timeExport(admin, orgId, rows, signal));
    });
    return { ms: median(times), peakMib };
  };
  const [few, many] = [await exportOf(100_000), await exportOf(1_000_000)];
  const base = baseline("export of 100,000 rows", few.ms);
  return [
    ...fed,
    base,
    against(base, 12, "export of 1,000,000 rows", many.ms),
    memory("gateway's peak, exporting 100,000", few.peakMib),
    memory("gateway's peak, exporting 1,000,000", many.peakMib, Math.round(1.25 * few.peakMib)),
  ];
}
