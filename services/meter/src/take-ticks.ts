import type { Ledger } from "@kilnbox/ledger";
import { Id, UsageTick } from "@kilnbox/model";
import { counter, histogram, type Logger, startSpan, traceOf } from "@kilnbox/telemetry";
import type { Delivery, LedgerBus } from "@kilnbox/transport";

const readings = counter(
  "meter_readings",
  "Readings of running sandboxes and stored snapshots that have been committed",
);
const malformed = counter("meter_malformed_ticks", "Ticks that couldn't be read, and were dropped");
const commitSeconds = histogram("meter_commit", "Transactions that take ticks into the ledger");

type Arrival = UsageTick & { nodeId: string; settle(): void };

/** Takes ticks into the ledger until the signal. All that came during one transaction go in the next. */
export async function takeTicks(bus: LedgerBus, ledger: Ledger, signal: AbortSignal, log: Logger): Promise<void> {
  const waiting: Arrival[] = [];
  let committing: Promise<void> | undefined;

  function read({ nodeId, read, settle }: Delivery): Arrival[] {
    try {
      return [{ ...UsageTick.parse(read()), nodeId: Id.parse(nodeId), settle }];
    } catch (err) {
      malformed.inc();
      log.error({ err, nodeId }, "a tick can't be read");
      settle();
      return [];
    }
  }

  async function commit(ticks: Arrival[]): Promise<void> {
    const parents = ticks.flatMap(({ entries }) => entries.flatMap(({ traceparent }) => traceOf(traceparent) ?? []));
    const spans = parents.map((parent) => startSpan("record usage", parent, "consumer"));
    const timed = commitSeconds.startTimer();
    let failure: unknown;
    try {
      await ledger.intake.record(ticks);
      timed();
      for (const tick of ticks) {
        readings.inc(tick.readings.length);
        bus.publishReceipt(tick.nodeId, tick);
      }
    } catch (err) {
      failure = err;
      log.error({ err }, "usage could not be recorded, and stays with its nodes");
    }
    for (const span of spans) span.end(failure);
    // Also after a failure, since each node's next tick has all that this one had.
    for (const tick of ticks) tick.settle();
  }

  async function drain(): Promise<void> {
    // Lets those that have already arrived join in.
    await new Promise(setImmediate);
    while (waiting.length > 0)
      await commit(waiting.splice(0)).catch((err: unknown) => log.warn({ err }, "a tick wasn't acknowledged"));
    committing = undefined;
  }

  for await (const delivery of bus.ticks(signal)) {
    waiting.push(...read(delivery));
    committing ??= drain();
  }
  await committing;
}
