import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "@kilnbox/errors";
import type { Ledger } from "@kilnbox/ledger";
import { Id, UsageTick } from "@kilnbox/model";
import { counter, histogram, type Logger, startSpan, traceOf } from "@kilnbox/telemetry";
import type { Delivery, LedgerBus } from "@kilnbox/transport";

/** A batch costs a dozen statements whatever its size, so ticks gather for this long after one has begun. */
const BATCH_EVERY_MS = 100;
const MAX_COMMITS = 4;
/** Entries keep every other writer of the ledger waiting, and at the top of an hour each running sandbox has two. */
const BATCH_ENTRIES = 2000;

const readings = counter(
  "meter_readings",
  "Readings of running sandboxes and stored snapshots that have been committed",
);
const malformed = counter("meter_malformed_ticks", "Ticks that couldn't be read, and were dropped");
const commitSeconds = histogram("meter_commit", "Transactions that take ticks into the ledger");

type ReceivedTick = UsageTick & { nodeId: string; settle(): void };

/** Takes ticks into the ledger until the signal, several batches at once. A node's ticks are in one batch at a time. */
export async function takeTicks(bus: LedgerBus, ledger: Ledger, signal: AbortSignal, log: Logger): Promise<void> {
  /** Each node's latest, which stands for all before it. The node that has waited longest is first. */
  const waiting = new Map<string, Delivery>();
  const busyNodes = new Set<string>();
  const commits = new Set<Promise<void>>();
  let draining: Promise<void> | undefined;

  function read({ nodeId, read, settle }: Delivery): ReceivedTick[] {
    try {
      return [{ ...UsageTick.parse(read()), nodeId: Id.parse(nodeId), settle }];
    } catch (err) {
      malformed.inc();
      log.error({ err, nodeId }, "a tick can't be read");
      settle();
      return [];
    }
  }

  /** If the ledger refuses these together, halves are tried apart, so that one node's tick can't hold up every node's usage. */
  async function record(ticks: ReceivedTick[]): Promise<unknown> {
    const nodeIds = [...new Set(ticks.map(({ nodeId }) => nodeId))];
    try {
      await ledger.intake.record(ticks);
    } catch (err) {
      if (nodeIds.length === 1 || hasCode(err, "unavailable")) {
        log.error({ err, nodeIds: nodeIds.slice(0, 10) }, "usage could not be recorded, and stays with its nodes");
        return err;
      }
      const half = new Set(nodeIds.slice(0, nodeIds.length / 2));
      const first = await record(ticks.filter(({ nodeId }) => half.has(nodeId)));
      return (await record(ticks.filter(({ nodeId }) => !half.has(nodeId)))) ?? first;
    }
    for (const tick of ticks) {
      readings.inc(tick.readings.length);
      bus.publishReceipt(tick.nodeId, tick);
    }
    return undefined;
  }

  async function commit(ticks: ReceivedTick[]): Promise<void> {
    const parents = ticks.flatMap(({ entries }) => entries.flatMap(({ traceparent }) => traceOf(traceparent) ?? []));
    const spans = parents.map((parent) => startSpan("record usage", parent, "consumer"));
    const timed = commitSeconds.startTimer();
    const failure = await record(ticks);
    if (!failure) timed();
    for (const span of spans) span.end(failure);
    // Also after a failure, since each node's next tick has all that this one had.
    for (const tick of ticks) tick.settle();
  }

  function enqueue(delivery: Delivery): void {
    const known = waiting.get(delivery.nodeId);
    // One that isn't settled in time is delivered again, perhaps after a later one.
    const [kept, dropped] = known && known.sequence > delivery.sequence ? [known, delivery] : [delivery, known];
    waiting.set(delivery.nodeId, kept);
    dropped?.settle();
  }

  function takeBatch(): ReceivedTick[] {
    const ticks: ReceivedTick[] = [];
    let room = BATCH_ENTRIES;
    for (const [nodeId, delivery] of waiting) {
      if (room <= 0) break;
      if (busyNodes.has(nodeId)) continue;
      waiting.delete(nodeId);
      for (const tick of read(delivery)) {
        ticks.push(tick);
        room -= tick.entries.length;
      }
    }
    return ticks;
  }

  function beginCommit(): void {
    const ticks = commits.size < MAX_COMMITS ? takeBatch() : [];
    if (ticks.length === 0) return;
    for (const { nodeId } of ticks) busyNodes.add(nodeId);
    const committing = commit(ticks)
      .catch((err: unknown) => log.warn({ err }, "a tick wasn't acknowledged"))
      .finally(() => {
        commits.delete(committing);
        for (const { nodeId } of ticks) busyNodes.delete(nodeId);
      });
    commits.add(committing);
  }

  async function drain(): Promise<void> {
    // Lets those that have already arrived join in.
    await new Promise(setImmediate);
    while (waiting.size > 0) {
      beginCommit();
      await sleep(BATCH_EVERY_MS);
    }
    draining = undefined;
  }

  for await (const delivery of bus.ticks(signal)) {
    enqueue(delivery);
    draining ??= drain();
  }
  await draining;
  await Promise.all(commits);
}
