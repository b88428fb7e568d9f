import { uptime } from "node:os";
import { join } from "node:path";
import { ServiceError } from "@kilnbox/errors";
import {
  describeSize,
  type EndedStatus,
  type EventType,
  eventId,
  fingerprint,
  imageNameIn,
  type Reading,
  runtimeOf,
  type SandboxSpec,
  type Size,
  type Snapshot,
  type Terms,
} from "@kilnbox/model";
import { isExported, type Logger, type Trace, traceparentOf } from "@kilnbox/telemetry";
import { bootId } from "../host/cpu.ts";
import type { Slot } from "../slots/slots.ts";
import type { SandboxDetails } from "../storage/records.ts";
import { readGauge, readGauges } from "./gauges.ts";
import { Intervals, type Told, type Use } from "./intervals.ts";
import { type Counters, Outbox } from "./outbox.ts";

const MAX_PENDING_ENTRIES = 200_000;

const CREATED = { type: "sandbox.created" } as const;
const RESUMED = { type: "sandbox.resumed" } as const;
const REVERTED = { type: "sandbox.reverted" } as const;
const RECOVERED = { type: "sandbox.recovered", reason: "It had failed, and was booted from its disk." } as const;

interface News {
  type: EventType;
  terms: Terms;
  reason?: string;
  recoveries?: number;
  trace?: Trace;
}

function termsOf(spec: SandboxSpec): Terms {
  const { id, orgId, keyId, name, metadata, shape } = spec;
  const size = {
    milliCpu: Math.round(shape.cpu * 1000),
    memoryMb: shape.memoryMb,
    diskGb: shape.diskGb,
    storedBytes: 0,
  };
  return {
    kind: "sandbox",
    resourceId: id,
    orgId,
    keyId,
    name,
    labels: metadata,
    ...size,
    runtime: runtimeOf(spec),
    image: imageNameIn(shape.image),
  };
}

const sizeOf = ({ milliCpu, memoryMb, diskGb }: Terms): string => [milliCpu, memoryMb, diskGb].join();

function toldOf(resourceId: string, { type, terms: { orgId, name, labels }, reason, recoveries, trace }: News): Told {
  return {
    event: { id: eventId(type, resourceId, recoveries), type, orgId, resourceId, name, labels, reason },
    traceparent: trace && isExported(trace) ? traceparentOf(trace) : undefined,
  };
}

/** Is told of every change to a sandbox or a snapshot as it takes effect, and makes usage and lifecycle events of them. */
export class UsageRecorder {
  readonly outbox: Outbox;
  readonly #intervals: Intervals;
  /** Of those that run, by sandbox. */
  readonly #slots = new Map<string, Slot>();
  readonly #lastRead = new WeakMap<Slot, Counters>();
  #samples: { atMs: number; gauges: Map<string, Counters> }[] = [];

  private constructor(outbox: Outbox) {
    this.outbox = outbox;
    this.#intervals = new Intervals(outbox, {
      bootId: bootId(),
      uptimeMs: () => Math.round(1000 * uptime()),
      wallMs: () => Date.now(),
    });
  }

  /** Then tell it how all that has been recovered stands, and call `carryOn`. */
  static async load(dir: string, log: Logger): Promise<UsageRecorder> {
    return new UsageRecorder(await Outbox.load(join(dir, "usage.jsonl"), log));
  }

  /** Ends the usage of all but these, which the node still has. */
  carryOn(kept: Set<string>): void {
    for (const [id, { terms }] of [...this.outbox.open])
      if (!kept.has(id))
        this.#turn(id, undefined, { type: terms.kind === "sandbox" ? "sandbox.killed" : "snapshot.deleted", terms });
    this.#intervals.carryOn();
  }

  /** Safe to repeat. */
  paused(spec: SandboxSpec, reason = "A call paused it.", trace?: Trace): void {
    if (this.outbox.open.has(spec.id))
      this.#turn(spec.id, undefined, { type: "sandbox.paused", terms: termsOf(spec), reason, trace });
  }

  /** Safe to repeat. */
  running({ spec, pauses, version }: SandboxDetails, slot: Slot, trace?: Trace): void {
    const [was, terms] = [this.outbox.open.get(spec.id), termsOf(spec)];
    const use = { terms, gaugeId: slot.id };
    if (was?.gaugeId !== slot.id) {
      const isNew = !was && pauses + version === 0;
      const news = was ? REVERTED : !isNew ? RESUMED : spec.recoveries ? RECOVERED : CREATED;
      const counters = this.#read(slot, isNew ? "unused" : undefined);
      // `resized` tells of a boot at another size.
      const resized = was && sizeOf(was.terms) !== sizeOf(terms);
      this.#turn(spec.id, { ...use, counters }, resized ? undefined : { ...news, terms, trace });
    } else if (fingerprint(was.terms) !== fingerprint(terms)) this.#turn(spec.id, use);
    this.#slots.set(spec.id, slot);
  }

  /** Only the event. Usage has followed the new size since `running` was told of it. */
  resized(spec: SandboxSpec, old: Size, trace?: Trace): void {
    const reason = `It went from ${describeSize(old)} to ${describeSize(spec.shape)}.`;
    this.#intervals.post(toldOf(spec.id, { type: "sandbox.resized", terms: termsOf(spec), reason, trace }));
  }

  /** Also for one that never started, and so used nothing. */
  ended(spec: SandboxSpec, { state, reason }: EndedStatus, trace?: Trace): void {
    this.#turn(spec.id, undefined, {
      type: `sandbox.${state}`,
      terms: termsOf(spec),
      reason,
      recoveries: spec.recoveries,
      trace,
    });
  }

  /** Ends its usage, and posts no event. For one that has moved to another node, or whose guest has died and is yet to be ended. */
  stopBilling(id: string): void {
    if (this.outbox.open.has(id)) this.#turn(id, undefined);
  }

  /** Safe to repeat. */
  snapshot({ id, name, kind, source, sizeBytes, epoch }: Snapshot): void {
    if (kind === "fork" || kind === "recovery") return;
    const size = { milliCpu: 0, memoryMb: 0, diskGb: 0, storedBytes: sizeBytes };
    const terms = { ...termsOf(source), kind: "snapshot", resourceId: id, name, ...size };
    if (!this.outbox.open.has(id))
      this.#turn(id, { terms }, epoch > 0 ? undefined : { type: "snapshot.created", terms });
  }

  snapshotDeleted(id: string): void {
    const terms = this.outbox.open.get(id)?.terms;
    if (terms) this.#turn(id, undefined, { type: "snapshot.deleted", terms });
  }

  async tick(): Promise<{ throughMs: number; readings: Reading[] }> {
    const sample = { atMs: performance.now(), gauges: await readGauges([...this.#slots.values()]) };
    this.#samples = [...this.#samples.slice(-1), sample];
    return this.#intervals.tick(sample.gauges);
  }

  /** In vCPUs, between the last two ticks. */
  cpuUsedBy({ id }: Slot): number {
    const [before, after] = this.#samples.map(({ atMs, gauges }) => ({ atMs, cpuUs: gauges.get(id)?.cpuUs }));
    if (before?.cpuUs === undefined || after?.cpuUs === undefined) return 0;
    return Math.max(0, Math.round((after.cpuUs - before.cpuUs) / (after.atMs - before.atMs)) / 1000);
  }

  get clockOffsetMs(): number {
    return this.#intervals.offsetMs;
  }

  /** Usage is never dropped, so it is new work that gives way. */
  requireRoom(): void {
    if (this.outbox.pending.length >= MAX_PENDING_ENTRIES)
      throw new ServiceError(
        "no_capacity",
        "The node holds all the usage that it can. The operator must bring the meter back.",
      );
  }

  async close(): Promise<void> {
    await this.tick();
    await this.outbox.file.tend({ durable: true });
    this.outbox.file.close();
  }

  /** A change of state has already taken effect, so it must be recorded even if the gauge can't be read just now. */
  #read(slot: Slot, links?: "unused"): Counters | undefined {
    try {
      this.#lastRead.set(slot, readGauge(slot, links));
    } catch {}
    return this.#lastRead.get(slot);
  }

  #turn(resourceId: string, next: Use | undefined, news?: News): void {
    const slot = this.#slots.get(resourceId);
    this.#slots.delete(resourceId);
    this.#intervals.turn(resourceId, slot && this.#read(slot), next, news && toldOf(resourceId, news));
  }
}
