import type { Database } from "@kilnbox/database";
import type { LifecycleEvent, Reading, UsageInterval, UsageTick } from "@kilnbox/model";
import { type RawBuilder, sql } from "kysely";
import { appendEvents } from "./event-log.ts";
import { tickOfHoldings } from "./holdings-tick.ts";
import { Plans } from "./plans.ts";
import { priceRow, type Row, type Tariff } from "./pricing.ts";
import { batches, inLedgerTransaction, type LedgerTransaction } from "./transaction.ts";

type NodeTick = Pick<UsageTick, "entries" | "readings" | "throughMs" | "region"> & { nodeId: string };
type Progress = Reading & { closed: boolean };

/** The one way in to the ledger. Ticks may come in any order, any number of times. */
export class Intake {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** A node that has been declared dead isn't listened to. */
  record(all: NodeTick[], nowMs = Date.now()): Promise<void> {
    const eventsIn = (ticks: NodeTick[]): LifecycleEvent[] =>
      ticks.flatMap(({ entries }) => entries.flatMap(({ event }) => event ?? []));
    return inLedgerTransaction(this.#db, 1 + eventsIn(all).length, async (transaction) => {
      const dead = await transaction.db.selectFrom("nodes").select("id").where("state", "=", "dead").execute();
      const ticks = all.filter(({ nodeId }) => !dead.some(({ id }) => id === nodeId));
      const progress = progressIn(ticks);
      // Before new rows, whose carry comes from what these end at.
      await advanceRows(transaction, [...progress.values()]);
      await addRows(transaction, ticks, progress);
      await appendEvents(transaction, eventsIn(ticks));
      for (const { nodeId, throughMs = 0 } of ticks) {
        // The node has forgotten these, as after a crash of its host. One that it has open reaches to its tick.
        await closeRows(transaction, nodeId, throughMs);
        await transaction.db
          .insertInto("ledger_nodes")
          .values({ node_id: nodeId, through_ms: throughMs })
          .onConflict((known) =>
            known
              .column("node_id")
              .doUpdateSet({ through_ms: throughMs })
              .where("ledger_nodes.through_ms", "<", throughMs),
          )
          .execute();
      }
      await advanceCompletion(transaction, nowMs);
    });
  }

  /** Brings the usage of volumes and images up to now. They are on no node, so no tick has them. */
  async recordHoldings(nowMs = Date.now()): Promise<void> {
    const behind = this.#db.selectFrom("holdings").select("id").where("metered_ms", "<", nowMs);
    while (await behind.limit(1).executeTakeFirst())
      await inLedgerTransaction(this.#db, 1, async (transaction) => {
        const ticks = [await tickOfHoldings(transaction.db, nowMs)];
        const progress = progressIn(ticks);
        await advanceRows(transaction, [...progress.values()]);
        await addRows(transaction, ticks, progress);
        await advanceCompletion(transaction, nowMs);
      });
  }

  /** Bills a dead node's sandboxes to their last tick, and stops waiting for it. */
  forgetNode(nodeId: string): Promise<void> {
    return inLedgerTransaction(this.#db, 1, async (transaction) => {
      await closeRows(transaction, nodeId, Number.MAX_SAFE_INTEGER);
      await transaction.db.deleteFrom("ledger_nodes").where("node_id", "=", nodeId).execute();
      await advanceCompletion(transaction, Date.now());
    });
  }

  nodes(): Promise<{ nodeId: string; throughMs: number }[]> {
    return this.#db
      .selectFrom("ledger_nodes")
      .select(["node_id as nodeId", "through_ms as throughMs"])
      .orderBy("node_id")
      .execute();
  }
}

function progressIn(ticks: NodeTick[]): Map<string, Progress> {
  const all = new Map<string, Progress>();
  const merge = ({ id, durationMs, cpuUs, egressBytes }: Reading, closed: boolean): void => {
    const known = all.get(id);
    all.set(id, {
      id,
      durationMs: Math.max(durationMs, known?.durationMs ?? 0),
      cpuUs: Math.max(cpuUs, known?.cpuUs ?? 0),
      egressBytes: Math.max(egressBytes, known?.egressBytes ?? 0),
      closed: closed || known?.closed === true,
    });
  };
  for (const { entries, readings } of ticks) {
    for (const { closed } of entries) if (closed) merge(closed, true);
    for (const reading of readings) merge(reading, false);
  }
  return all;
}

/** Written out, since PostgreSQL can't tell the types of parameters in VALUES. An id is letters and digits. */
function valuesOf(rows: [id: string, ...numbers: number[]][]): RawBuilder<unknown> {
  return sql.raw(
    rows.map(([id, ...numbers]) => `(${[`'${id.replaceAll("'", "''")}'`, ...numbers].join(",")})`).join(","),
  );
}

async function advanceRows({ db, number }: LedgerTransaction, progress: Progress[]): Promise<void> {
  const greater = (column: string): RawBuilder<unknown> =>
    sql.raw(`${column} = case when news.${column} > usage.${column} then news.${column} else usage.${column} end`);
  for (const batch of batches(progress)) {
    const news = valuesOf(batch.map((each) => [each.id, each.durationMs, each.cpuUs, each.egressBytes]));
    // The sum keeps SQLite from going through the index of all open rows for each batch.
    await sql`with news (id, duration_ms, cpu_us, egress_bytes) as (values ${news})
      update usage set ${sql.join(["duration_ms", "cpu_us", "egress_bytes"].map(greater))}
      from news where usage.id = news.id and usage.closed_in + 0 = 0`.execute(db);
  }
  // Apart, since a statement that names an indexed column rewrites the index whether or not it changes.
  for (const batch of batches(progress.filter(({ closed }) => closed))) {
    const ids = batch.map(({ id }) => id);
    await db
      .updateTable("usage")
      .set({ closed_in: number })
      .where("id", "in", ids)
      .where(sql`closed_in + 0`, "=", 0)
      .execute();
  }
}

async function addRows(
  { db, number, completeThroughMs }: LedgerTransaction,
  ticks: NodeTick[],
  progress: Map<string, Progress>,
): Promise<void> {
  const opened = new Map<string, UsageInterval & Pick<NodeTick, "nodeId" | "region">>();
  for (const { nodeId, region, entries } of ticks)
    for (const entry of entries) if (entry.opened) opened.set(entry.opened.id, { ...entry.opened, nodeId, region });
  for (const ids of batches([...opened.keys()]))
    for (const { id } of await db.selectFrom("usage").select("id").where("id", "in", ids).execute()) opened.delete(id);
  const intervals = [...opened.values()].sort((a, b) => a.startMs - b.startMs);

  const latest = new Map<string, Row>();
  for (const ids of batches([...new Set(intervals.map(({ terms }) => terms.resourceId))])) {
    const { rows } = await sql<Row>`with wanted (id) as (values ${valuesOf(ids.map((id) => [id]))})
      select usage.* from wanted join usage on usage.id =
        (select id from usage where resource_id = wanted.id order by start_ms desc, id desc limit 1)`.execute(db);
    for (const row of rows) latest.set(row.resource_id, row);
  }

  const tariffs = new Map<string, Tariff[]>();
  const rows: Row[] = [];
  for (const { id, nodeId, region, startMs, terms } of intervals) {
    const [last, news] = [latest.get(terms.resourceId), progress.get(id)];
    if (last && !tariffs.has(last.org_id)) tariffs.set(last.org_id, await new Plans(db).tariffs(last.org_id));
    const isHeld = terms.kind === "volume" || terms.kind === "image";
    const row: Row = {
      id,
      org_id: terms.orgId,
      node_id: nodeId,
      kind: terms.kind,
      resource_id: terms.resourceId,
      key_id: terms.keyId ?? null,
      name: terms.name ?? null,
      labels: JSON.stringify(terms.labels),
      milli_cpu: terms.milliCpu,
      memory_mb: terms.memoryMb,
      disk_gb: terms.diskGb,
      stored_bytes: isHeld ? 0 : terms.storedBytes,
      held_bytes: isHeld ? terms.storedBytes : 0,
      runtime: terms.runtime ?? null,
      image: terms.image ?? null,
      region: region ?? null,
      // What comes too late, from a new node whose clock is behind, is moved and not dropped.
      start_ms: Math.max(startMs, completeThroughMs, last ? last.start_ms + Math.max(last.duration_ms, 1) : 0),
      duration_ms: news?.durationMs ?? 0,
      cpu_us: news?.cpuUs ?? 0,
      egress_bytes: news?.egressBytes ?? 0,
      carry: last ? priceRow(last, tariffs.get(last.org_id) ?? []).carry : "0",
      closed_in: news?.closed ? number : 0,
    };
    latest.set(row.resource_id, row);
    rows.push(row);
  }
  for (const batch of batches(rows)) await db.insertInto("usage").values(batch).execute();
}

async function closeRows({ db, number }: LedgerTransaction, nodeId: string, endingBeforeMs: number): Promise<void> {
  await sql`update usage set closed_in = ${number}
    where node_id = ${nodeId} and closed_in = 0 and start_ms + duration_ms < ${endingBeforeMs}`.execute(db);
}

/** No further than our own clock, so that a node whose clock is far ahead doesn't settle the future. */
async function advanceCompletion({ db, completeThroughMs }: LedgerTransaction, nowMs: number): Promise<void> {
  const { slowestMs, heldMs } = await db
    .selectFrom("ledger_nodes")
    .select((is) => is.fn.min<number | null>("through_ms").as("slowestMs"))
    .select((is) =>
      is
        .selectFrom("holdings")
        .select((of) => of.fn.min<number>("metered_ms").as("ms"))
        .as("heldMs"),
    )
    .executeTakeFirstOrThrow();
  const throughMs = Math.min(slowestMs ?? nowMs, heldMs ?? nowMs, nowMs);
  if (throughMs > completeThroughMs) await db.updateTable("ledger").set({ complete_through_ms: throughMs }).execute();
}
