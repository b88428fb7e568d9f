import { ServiceError } from "@kilnbox/errors";
import { isWeaker, LIMITS, newId, type SandboxSpec, type Shape, type Snapshot, shapeKey } from "@kilnbox/model";
import type { Trace } from "@kilnbox/telemetry";
import type { Instance, Restorer } from "./instances.ts";
import { inheritedContext, type Newborn, newborn, ownVariables } from "./sandbox/birth.ts";
import type { Report, Sandbox } from "./sandbox/sandbox.ts";
import type { SandboxServices } from "./sandbox/transitions.ts";
import { Turns } from "./sandbox/turns.ts";
import { orDiskFull } from "./store/faults.ts";
import { FORMAT, type SnapshotRecord } from "./store/records.ts";
import { WarmPool } from "./warm-pool.ts";

interface Held {
  record: SnapshotRecord;
  pool: WarmPool<Instance & { restorer: Restorer }> | undefined;
  /** Starts that are reading its files. */
  users: Set<Promise<unknown>>;
  turns: Turns;
}

type Ref = { id: string; orgId: string };
type Wanted = Pick<Snapshot, "id" | "name" | "kind" | "poolSize">;

const sizeOf = (shape: Shape): string => shapeKey({ ...shape, isolation: "shared" });

/** The snapshots on this node, and their pools. */
export class Snapshots {
  readonly #services: SandboxServices;
  readonly #held = new Map<string, Held>();
  readonly #taking = new Map<string, Promise<Snapshot>>();

  constructor(services: SandboxServices) {
    this.#services = services;
  }

  adopt(record: SnapshotRecord): void {
    this.#services.usage.snapshot(record.snapshot);
    this.#held.set(record.snapshot.id, {
      record,
      pool: this.#poolOf(record.snapshot),
      users: new Set(),
      turns: new Turns(),
    });
  }

  /** Safe to repeat. */
  async take(sandbox: Sandbox, wanted: Wanted): Promise<Snapshot> {
    const held = this.#held.get(wanted.id);
    if (held) return held.record.snapshot;
    const taking =
      this.#taking.get(wanted.id) ?? this.#take(sandbox, wanted).finally(() => this.#taking.delete(wanted.id));
    this.#taking.set(wanted.id, taking);
    return taking;
  }

  async checkpoint(sandbox: Sandbox): Promise<void> {
    await this.take(sandbox, { id: newId("t"), kind: "checkpoint", poolSize: 0 });
    await this.removeCheckpoints(sandbox.spec, sandbox.status.state === "killed" ? 0 : LIMITS.maxCheckpoints);
  }

  async removeCheckpoints({ id, orgId }: Ref, keep = 0): Promise<void> {
    const own = [...this.#held.values()]
      .map(({ record }) => record.snapshot)
      .filter(({ kind, source }) => kind === "checkpoint" && source.id === id)
      .sort((a, b) => b.createdAtMs - a.createdAtMs);
    for (const snapshot of own.slice(keep)) await this.delete({ id: snapshot.id, orgId });
  }

  start(id: string, spec: SandboxSpec, env: Record<string, string>, memory: boolean): Promise<Newborn> {
    return this.#using(id, spec, async ({ record, pool }) => {
      const context = inheritedContext(record.context, spec, env);
      const arrival = { spec, env: ownVariables(spec, env) };
      const spare =
        memory && spec.shape.isolation === record.snapshot.source.shape.isolation ? pool?.take() : undefined;
      const restorer = spare?.restorer ?? (await this.#restorer(id, spec.shape, memory));
      const instance = await (spare ? restorer.claim(spare, arrival) : restorer.start(arrival));
      return newborn(spec, instance, context, restorer.memory);
    });
  }

  revert(
    sandbox: Sandbox,
    id: string,
    { requestId, memory }: { requestId: string; memory: boolean },
    trace: Trace,
  ): Promise<Report> {
    return sandbox.replace(requestId, trace, () =>
      this.#using(id, sandbox.spec, async () => {
        const { spec, identity } = sandbox.record;
        const restorer = await this.#restorer(id, spec.shape, memory);
        const env = { KILNBOX_SANDBOX_ID: spec.id };
        return { instance: await restorer.start({ spec, identity, env }), memory: restorer.memory };
      }),
    );
  }

  poolReport(ref: Ref): { poolReady: number; poolError: string | undefined } {
    const report = this.#find(ref).pool?.report();
    return { poolReady: report?.ready ?? 0, poolError: report?.error };
  }

  resizePool(ref: Ref, poolSize: number): Promise<Snapshot> {
    const held = this.#find(ref);
    return held.turns.take(async () => {
      const record = { ...this.#find(ref).record, snapshot: { ...held.record.snapshot, poolSize } };
      await this.#services.journal.snapshots.write(ref.id, record, { durable: true });
      await held.pool?.close();
      Object.assign(held, { record, pool: this.#poolOf(record.snapshot) });
      return record.snapshot;
    });
  }

  /** Sandboxes that came from it lose nothing, since they have their own links to its files. */
  async delete({ id, orgId }: Ref): Promise<void> {
    await this.#taking.get(id)?.catch(() => {});
    const held = this.#held.get(id);
    if (held?.record.snapshot.source.orgId !== orgId) return;
    await held.turns.take(async () => {
      await this.#services.journal.snapshots.erase(id, { durable: true });
      this.#held.delete(id);
      this.#services.usage.snapshotDeleted(id);
      await Promise.allSettled(held.users);
      await held.pool?.close();
      await this.#services.generations.remove(id);
    });
  }

  list(): { id: string; snapshot: Snapshot | undefined }[] {
    return [...new Set([...this.#held.keys(), ...this.#taking.keys()])].map((id) => ({
      id,
      snapshot: this.#held.get(id)?.record.snapshot,
    }));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#held.values()].map(({ pool }) => pool?.close()));
  }

  async #take(sandbox: Sandbox, wanted: Wanted): Promise<Snapshot> {
    const { generations, journal } = this.#services;
    try {
      const { record, basis } = await sandbox.copyTo(wanted.id);
      const createdAtMs = Date.now();
      // A checkpoint is seldom started from, and must be cheap to take.
      if (wanted.kind === "manual") await generations.merge(wanted.id, basis, Number.POSITIVE_INFINITY);
      const sizeBytes = await generations.sizeBytes(await generations.seal(wanted.id, basis, { durable: true }));
      const snapshot = { ...wanted, source: record.spec, memory: basis.vmm !== undefined, sizeBytes, createdAtMs };
      const saved: SnapshotRecord = { format: FORMAT, snapshot, context: record.context };
      await journal.snapshots.write(wanted.id, saved, { durable: true });
      this.adopt(saved);
      return snapshot;
    } catch (error) {
      await generations.remove(wanted.id);
      throw orDiskFull(error);
    }
  }

  #find({ id, orgId }: Ref): Held {
    const held = this.#held.get(id);
    if (held?.record.snapshot.source.orgId === orgId) return held;
    throw new ServiceError(
      "snapshot_not_found",
      `Snapshot ${id} has been deleted. List the snapshots to see which there are.`,
    );
  }

  async #using<T>(id: string, { orgId, shape }: SandboxSpec, work: (held: Held) => Promise<T>): Promise<T> {
    const held = this.#find({ id, orgId });
    const saved = held.record.snapshot.source.shape;
    if (sizeOf(shape) !== sizeOf(saved) || isWeaker(shape.isolation, saved.isolation)) {
      throw new ServiceError(
        "invalid_request",
        `Snapshot ${id} is of a sandbox with another image or size, or with stronger isolation. Create a sandbox from it instead.`,
      );
    }
    const result = work(held);
    held.users.add(result);
    return result.finally(() => held.users.delete(result));
  }

  async #restorer(id: string, shape: Shape, memory: boolean): Promise<Restorer> {
    return this.#services.maker.restorer(shape, await this.#services.generations.open(id, { memory }));
  }

  #poolOf({ id, source: { shape }, poolSize }: Snapshot): Held["pool"] {
    if (poolSize === 0) return undefined;
    const make = async (): Promise<Instance & { restorer: Restorer }> => {
      this.#services.admission.requireHeadroom();
      const restorer = await this.#restorer(id, shape, true);
      return { ...(await restorer.spare()), restorer };
    };
    return new WarmPool({ shape, target: poolSize, make, onChange: () => {}, log: this.#services.log });
  }
}
