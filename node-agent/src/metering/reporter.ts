import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@kilnbox/errors";
import { newId, type UsageEntry } from "@kilnbox/model";
import { type Logger, type Span, startSpan, traceOf, traceparentOf } from "@kilnbox/telemetry";
import type { LedgerBus } from "@kilnbox/transport";
import type { UsageRecorder } from "./recorder.ts";

const TICK_MS = 1000;
const BACKLOG_TICK_MS = 100;
/** With the readings of a full node, this stays under what NATS takes by default. */
const MAX_ENTRY_CHARACTERS = 128 * 1024;

function oldest(pending: UsageEntry[]): UsageEntry[] {
  let room = MAX_ENTRY_CHARACTERS;
  const end = pending.findIndex((entry) => {
    const full = room <= 0;
    room -= JSON.stringify(entry).length;
    return full;
  });
  return pending.slice(0, end < 0 ? undefined : end);
}

/** Sends the meter a tick each second, and trims the outbox of what the meter says that SQL has. */
export function reportUsage(
  { nodeId, region }: { nodeId: string; region?: string | undefined },
  recorder: UsageRecorder,
  bus: LedgerBus,
  log: Logger,
): { close(): Promise<void> } {
  const { outbox } = recorder;
  const incarnation = newId("i");
  const stop = new AbortController();
  let [sentThrough, heard, failing] = [outbox.confirmedCount, true, false];
  let tending: Promise<void> | undefined;

  bus.onReceipt(nodeId, (receipt) => {
    if (receipt.incarnation !== incarnation) return;
    heard = true;
    const confirmed = receipt.lastNumber - outbox.confirmedCount;
    if (confirmed > 0) outbox.change({ confirmed });
  });

  /** Says whether more is waiting, and the meter is there to take it. */
  async function tick(): Promise<boolean> {
    const totals = await recorder.tick();
    const answered = heard;
    heard = false;
    // While the meter answers, SQL is the copy that outlasts this host.
    tending ??= outbox.file.tend({ durable: !answered }).finally(() => {
      tending = undefined;
    });
    const spans: Span[] = [];
    const entries = oldest(outbox.pending).map(({ traceparent, ...entry }, index) => {
      const parent = outbox.confirmedCount + index >= sentThrough ? traceOf(traceparent) : undefined;
      const span = parent && startSpan("publish usage", parent, "producer");
      if (span) spans.push(span);
      return { ...entry, traceparent: span && traceparentOf(span.trace) };
    });
    const whole = entries.length === outbox.pending.length;
    sentThrough = outbox.confirmedCount + entries.length;
    const failure = await bus
      .publishTick(nodeId, {
        incarnation,
        region,
        lastNumber: sentThrough,
        entries,
        readings: [],
        ...(whole && totals),
      })
      .then(
        () => undefined,
        (error: unknown) => error,
      );
    for (const span of spans) span.end(failure);
    if (failure && !failing) log.warn({ reason: messageOf(failure) }, "usage is kept until NATS and the meter take it");
    failing = failure !== undefined;
    return !whole && answered;
  }

  async function run(): Promise<void> {
    while (!stop.signal.aborted) {
      const startedMs = performance.now();
      const hurry = await tick().catch((err: unknown) => log.error({ err }, "usage could not be read"));
      const waitMs = startedMs + (hurry ? BACKLOG_TICK_MS : TICK_MS) - performance.now();
      await sleep(Math.max(waitMs, 0), undefined, { signal: stop.signal }).catch(() => {});
    }
  }
  const running = run();

  return {
    async close() {
      stop.abort();
      await running;
      await tending;
      await recorder.close();
    },
  };
}
