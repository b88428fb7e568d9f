import { type Database, inTransaction, selectRows } from "@kilnbox/database";
import type { LifecycleEvent, Reading, UsageInterval } from "@kilnbox/model";
import { sql } from "kysely";
import { appendEvents } from "./event-log.ts";
import { tickOfHoldings } from "./holdings-tick.ts";
import { advanceRows, closeRows, lockOpenRows, type NodeTick, progressIn, rowsLeftBehind } from "./open-rows.ts";
import { Plans } from "./plans.ts";
import { priceRow, type Row, type Tariff } from "./pricing.ts";
import { batches, inLedgerTransaction, type LedgerTransaction } from "./transaction.ts";

/** The one way in to the ledger. Ticks may come in any order, any number of times. */
export class Intake {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /**
   * Readings are nearly all of the work. They go in first, beside other writers, and only entries take their turn.
   * A node that has been declared dead isn't listened to.
   */
  async record(all: NodeTick[], nowMs = Date.now()): Promise<void> {
    const heard = await fromLivingNodes(this.#db, all);
    const progress = progressIn(heard);
    if (heard.some(({ readings }) => readings.length > 0))
      await inTransaction(this.#db, async (db) => {
        await lockOpenRows(db, "shared");
        await advanceRows(db, [...progress.values()]);
      });
    const behind = await rowsLeftBehind(this.#db, timesOf(heard));

    await inLedgerTransaction(this.#db, 1 + eventsIn(heard).length, async (transaction) => {
      const { db } = transaction;
      const ticks = await fromLivingNodes(db, heard);
      const closed = await applyEntries(transaction, ticks, progress);
      await appendEvents(transaction, eventsIn(ticks));
      // A node may have forgotten a row, as after a crash of its host. It may also be one that has just been added.
      const inDoubt = new Set(behind.flatMap(({ id, node_id }) => (closed.has(id) ? [] : node_id)));
      for (const { nodeId, entries } of ticks) if (entries.some(({ opened }) => opened)) inDoubt.add(nodeId);
      await closeRowsBefore(transaction, timesOf(ticks.filter(({ nodeId }) => inDoubt.has(nodeId))));
      await advanceNodes(db, timesOf(ticks));
      await advanceCompletion(transaction, nowMs);
    });
  }

  /** Brings the usage of volumes and images up to now. They are on no node, so no tick has them. */
  async recordHoldings(nowMs = Date.now()): Promise<void> {
    const behind = this.#db.selectFrom("holdings").select("id").where("metered_ms", "<", nowMs);
    while (await behind.limit(1).executeTakeFirst())
      await inLedgerTransaction(this.#db, 1, async (transaction) => {
        const ticks = [await tickOfHoldings(transaction.db, nowMs)];
        // Each of its readings comes with its interval's entry.
        await applyEntries(transaction, ticks, progressIn(ticks));
        await advanceCompletion(transaction, nowMs);
      });
  }

  /** Bills a dead node's sandboxes to their last tick, and stops waiting for it. */
  forgetNode(nodeId: string): Promise<void> {
    return inLedgerTransaction(this.#db, 1, async (transaction) => {
      await lockOpenRows(transaction.db, "exclusive");
      await closeRowsBefore(transaction, new Map([[nodeId, Number.MAX_SAFE_INTEGER]]));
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

const eventsIn = (ticks: NodeTick[]): LifecycleEvent[] =>
  ticks.flatMap(({ entries }) => entries.flatMap(({ event }) => event ?? []));

/** The time that each node has reported through. */
function timesOf(ticks: NodeTick[]): Map<string, number> {
  const times = new Map<string, number>();
  for (const { nodeId, throughMs = 0 } of ticks) times.set(nodeId, Math.max(throughMs, times.get(nodeId) ?? 0));
  return times;
}

async function fromLivingNodes(db: Database, ticks: NodeTick[]): Promise<NodeTick[]> {
  const rows = await db.selectFrom("nodes").select("id").where("state", "=", "dead").execute();
  const dead = new Set(rows.map(({ id }) => id));
  return ticks.filter(({ nodeId }) => !dead.has(nodeId));
}

/** Opens and closes rows. Gives the ids of those that the ticks close. */
async function applyEntries(
  transaction: LedgerTransaction,
  ticks: NodeTick[],
  progress: Map<string, Reading>,
): Promise<Set<string>> {
  const entries = ticks.flatMap((tick) => tick.entries);
  const closed = new Set(entries.flatMap((entry) => entry.closed?.id ?? []));
  const named = new Set([...closed, ...entries.flatMap(({ opened }) => opened?.id ?? [])]);
  // Another writer may have added one since the readings went in. It is before new rows, whose carry comes from what these end at.
  await advanceRows(
    transaction.db,
    [...named].flatMap((id) => progress.get(id) ?? []),
  );
  await closeRows(transaction, [...closed]);
  await addRows(transaction, ticks, progress, closed);
  return closed;
}

async function addRows(
  { db, number, completeThroughMs }: LedgerTransaction,
  ticks: NodeTick[],
  progress: Map<string, Reading>,
  closed: Set<string>,
): Promise<void> {
  const opened = new Map<string, UsageInterval & Pick<NodeTick, "nodeId" | "region">>();
  for (const { nodeId, region, entries } of ticks)
    for (const entry of entries) if (entry.opened) opened.set(entry.opened.id, { ...entry.opened, nodeId, region });
  for (const ids of batches([...opened.keys()]))
    for (const { id } of await db.selectFrom("usage").select("id").where("id", "in", ids).execute()) opened.delete(id);
  const intervals = [...opened.values()].sort((a, b) => a.startMs - b.startMs);

  const latest = new Map<string, Row>();
  for (const ids of batches([...new Set(intervals.map(({ terms }) => terms.resourceId))])) {
    const { rows } = await sql<Row>`with wanted (id) as (${selectRows(db, ids)})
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
      closed_in: closed.has(id) ? number : 0,
    };
    latest.set(row.resource_id, row);
    rows.push(row);
  }
  for (const batch of batches(rows)) await db.insertInto("usage").values(batch).execute();
}

async function closeRowsBefore(transaction: LedgerTransaction, throughMs: Map<string, number>): Promise<void> {
  const rows = await rowsLeftBehind(transaction.db, throughMs);
  await closeRows(
    transaction,
    rows.map(({ id }) => id),
  );
}

async function advanceNodes(db: Database, throughMs: Map<string, number>): Promise<void> {
  for (const batch of batches([...throughMs]))
    await db
      .insertInto("ledger_nodes")
      .values(batch.map(([node_id, through_ms]) => ({ node_id, through_ms })))
      .onConflict((known) =>
        known
          .column("node_id")
          .doUpdateSet((is) => ({ through_ms: is.ref("excluded.through_ms") }))
          .whereRef("ledger_nodes.through_ms", "<", "excluded.through_ms"),
      )
      .execute();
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
