import { type EventType, eventId, newId, type SandboxSpec, type UsageEntry } from "@kilnbox/model";
import type { LedgerBus } from "@kilnbox/transport";

const MAX_ENTRIES = 400;

/** A simulated node's outbox, in memory. Its sandboxes use no CPU and send nothing. */
export class SimulatedUsage {
  readonly #nodeId: string;
  readonly #bus: LedgerBus;
  readonly #incarnation = newId("i");
  readonly #open = new Map<string, { id: string; startMs: number }>();
  readonly #pending: UsageEntry[] = [];
  #confirmed = 0;

  constructor(nodeId: string, bus: LedgerBus) {
    this.#nodeId = nodeId;
    this.#bus = bus;
    bus.onReceipt(nodeId, ({ incarnation, lastNumber }) => {
      if (incarnation === this.#incarnation)
        this.#confirmed += this.#pending.splice(0, lastNumber - this.#confirmed).length;
    });
  }

  note({ id: resourceId, orgId, keyId, name, metadata: labels, shape }: SandboxSpec, type: EventType): void {
    const [atMs, was] = [Date.now(), this.#open.get(resourceId)];
    const event = { id: eventId(type, resourceId), type, atMs, orgId, resourceId, name, labels };
    this.#open.delete(resourceId);
    if (type !== "sandbox.created" && type !== "sandbox.resumed")
      return void this.#pending.push({ event, closed: was && readingOf(was, atMs) });
    const size = {
      milliCpu: Math.round(1000 * shape.cpu),
      memoryMb: shape.memoryMb,
      diskGb: shape.diskGb,
      storedBytes: 0,
    };
    const opened = {
      id: newId("u"),
      startMs: atMs,
      terms: { kind: "sandbox", resourceId, orgId, keyId, name, labels, ...size },
    };
    this.#open.set(resourceId, opened);
    this.#pending.push({ event, opened });
  }

  tick(): Promise<void> {
    const [entries, throughMs] = [this.#pending.slice(0, MAX_ENTRIES), Date.now()];
    const totals = entries.length === this.#pending.length && {
      throughMs,
      readings: [...this.#open.values()].map((each) => readingOf(each, throughMs)),
    };
    const lastNumber = this.#confirmed + entries.length;
    return this.#bus.publishTick(this.#nodeId, {
      incarnation: this.#incarnation,
      lastNumber,
      entries,
      readings: [],
      ...totals,
    });
  }
}

function readingOf({ id, startMs }: { id: string; startMs: number }, atMs: number): NonNullable<UsageEntry["closed"]> {
  return { id, durationMs: atMs - startMs, cpuUs: 0, egressBytes: 0 };
}
