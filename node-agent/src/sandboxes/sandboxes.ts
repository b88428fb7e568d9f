import { ServiceError } from "@kilnbox/errors";
import { firstEpochOf, type SandboxSpec, type SandboxStatus, type SavedState } from "@kilnbox/model";
import { continueTrace, type Trace } from "@kilnbox/telemetry";
import { LRUCache } from "lru-cache";
import type { SandboxDetails } from "../storage/records.ts";
import { bootKeptDisk, type RecoverRequest } from "./boot-kept-disk.ts";
import { type CreateRequest, create } from "./create.ts";
import { end } from "./end.ts";
import { endedError, moved } from "./errors.ts";
import { type Child, fork } from "./fork.ts";
import { evict, handOver, importSandbox } from "./migrate.ts";
import { recordStarts, type Started } from "./record-starts.ts";
import { type Report, Sandbox } from "./sandbox.ts";
import type { SandboxServices } from "./services.ts";
import { type Ended, type Settled, slotOf } from "./state.ts";
import { Supervisor } from "./supervisor.ts";
import { suspend, UNREACHABLE } from "./suspend.ts";
import { recordUsage } from "./views.ts";

export type Announce = (spec: SandboxSpec, status: SandboxStatus, trace: Trace) => void;

/** Its gateway tells the directory, so this can wait. The starts of a burst then go in one write, and wake the controller once. */
const ANNOUNCE_START_AFTER_MS = 50;
const REMEMBER_DEPARTED_MS = 3_600_000;
const REMEMBER_ENDED_MS = 5000;

type Ref = { id: string; orgId: string };

/** The sandboxes on this node, by id. */
export class Sandboxes {
  readonly #services: SandboxServices;
  readonly #announce: Announce;
  readonly #starting = new Map<string, { spec: SandboxSpec; started: Promise<unknown> }>();
  readonly #importing = new Map<string, Promise<Report>>();
  readonly #unannounced: Parameters<Announce>[] = [];
  readonly #live = new Map<string, Supervisor>();
  /** What became of each, for a while, since a call may still be on its way here. */
  readonly #gone = new LRUCache<string, { orgId: string; state: Ended }>({
    ttl: REMEMBER_ENDED_MS,
    ttlAutopurge: true,
  });

  constructor(services: SandboxServices, announce: Announce) {
    this.#services = services;
    this.#announce = announce;
  }

  /** Safe to repeat. */
  async create(request: CreateRequest, trace: Trace): Promise<SandboxStatus> {
    const { spec } = request;
    if (!this.#starting.has(spec.id) && !this.#live.has(spec.id))
      await this.#start([spec], trace, async () => [await create(this.#services, request)]);
    return (await this.get(spec)).status;
  }

  /** Safe to repeat. A copy from an earlier attempt, which this node never answered, gives way. */
  async recover(request: RecoverRequest, trace: Trace): Promise<SandboxStatus> {
    const { spec } = request;
    await this.evict(spec.id, firstEpochOf(spec));
    if (!this.#starting.has(spec.id) && !this.#live.has(spec.id))
      await this.#start([spec], trace, async () => [await bootKeptDisk(this.#services, request)]);
    return (await this.get(spec)).status;
  }

  async fork(ref: Ref, children: Child[], trace: Trace): Promise<{ statuses: SandboxStatus[]; stoppedMs: number }> {
    const specs = children.map(({ spec }) => spec);
    let stoppedMs = 0;
    const sandboxes = await this.#start(specs, trace, async () => {
      const forked = await fork(await this.get(ref), children);
      stoppedMs = forked.stoppedMs;
      return forked.started;
    });
    return { statuses: sandboxes.map(({ status }) => status), stoppedMs };
  }

  /** Waits for one that is starting. */
  async get(ref: Ref): Promise<Sandbox> {
    return (await this.#find(ref)).sandbox;
  }

  /** Makes a change under the sandbox's lock, and says what the sandbox is then. */
  async change(ref: Ref, trace: Trace, change: (sandbox: Sandbox) => Promise<unknown>): Promise<Report> {
    const sandbox = await this.get(ref);
    return sandbox.call(trace, async () => {
      await change(sandbox);
      return sandbox.report;
    });
  }

  /** Says whether it was here. */
  async delete(ref: Ref, trace: Trace): Promise<boolean> {
    const sandbox = await this.get(ref).catch(() => undefined);
    await sandbox?.locked(trace, () => end(sandbox, { state: "killed", reason: "It was deleted." }));
    await this.#services.snapshots.removeCheckpoints(ref);
    // It may have failed a moment before the call that deletes it.
    const { status } = sandbox ?? this.#gone.get(ref.id)?.state ?? {};
    const keptId = status?.state === "failed" && status.failure?.snapshotId;
    if (keptId) await this.#services.snapshots.delete({ id: keptId, orgId: ref.orgId });
    return sandbox?.state.phase === "ended" && !sandbox.state.departed;
  }

  async handOver(ref: Ref, trace: Trace): Promise<void> {
    const { sandbox, uploader } = await this.#find(ref);
    await handOver(sandbox, uploader, trace);
  }

  /** Takes a paused sandbox from the store. Safe to repeat. */
  receive(saved: SavedState, spec: SandboxSpec): Promise<Report> {
    const { id, epoch } = saved;
    const receive = async (): Promise<Report> => {
      await this.evict(id, epoch);
      const sandbox = this.#live.get(id)?.sandbox ?? this.#register(await importSandbox(this.#services, saved, spec));
      this.#gone.delete(id);
      return sandbox.report;
    };
    const importing = this.#importing.get(id) ?? receive().finally(() => this.#importing.delete(id));
    this.#importing.set(id, importing);
    return importing;
  }

  async evict(id: string, belowEpoch: number): Promise<void> {
    await this.#starting.get(id)?.started.catch(() => {});
    const sandbox = this.#live.get(id)?.sandbox;
    if (sandbox && sandbox.details.epoch < belowEpoch) await evict(sandbox);
  }

  holdsVolumes(id: string): boolean {
    return (
      [this.#starting, this.#importing, this.#live].some((map) => map.has(id)) || this.#services.volumes.isReturning(id)
    );
  }

  all(): Sandbox[] {
    return [...this.#live.values()].map(({ sandbox }) => sandbox);
  }

  list(): Report[] {
    const starting = [...this.#starting.values()].map(({ spec }) => ({ spec, status: { state: "starting" as const } }));
    return [...starting, ...this.all().map(({ report }) => report)];
  }

  /** Takes over a sandbox that an earlier agent left. */
  async adopt({ details, state }: { details: SandboxDetails; state: Settled }): Promise<void> {
    const { admission, egress, log } = this.#services;
    const [{ spec, hadRules }, slot] = [details, slotOf(state)];
    if (slot) admission.charge(spec.shape, 1);
    // Its rules are set again, in case the last agent died between recording a change and making it.
    const failed = await (slot && egress.apply(slot, spec, { fresh: !hadRules }))?.catch((err: unknown) => {
      log.error({ err, sandboxId: spec.id }, "a sandbox's egress rules could not be set");
      return true;
    });
    const sandbox = this.#register({ details, state });
    if (failed && hadRules) await sandbox.locked(undefined, () => suspend(sandbox, UNREACHABLE));
  }

  async detach(): Promise<void> {
    await Promise.all([...this.#live.values()].map((supervisor) => supervisor.detach()));
  }

  async #find({ id, orgId }: Ref): Promise<Supervisor> {
    await this.#starting.get(id)?.started.catch(() => {});
    const found = this.#live.get(id);
    if (found?.sandbox.spec.orgId === orgId) return found;
    const gone = this.#gone.get(id);
    if (this.#importing.has(id)) throw moved(id);
    if (gone?.orgId === orgId) throw endedError(id, gone.state);
    throw new ServiceError("not_running", `Sandbox ${id} has ended. Create a new one.`);
  }

  #start(specs: SandboxSpec[], trace: Trace, start: () => Promise<Started[]>): Promise<Sandbox[]> {
    const establish = async (): Promise<Sandbox[]> => {
      try {
        return (await recordStarts(this.#services, specs, trace, start)).map((each) => this.#registerNew(each, trace));
      } finally {
        for (const { id } of specs) this.#starting.delete(id);
      }
    };
    const started = establish();
    for (const spec of specs) this.#starting.set(spec.id, { spec, started });
    return started;
  }

  #registerNew({ details, instance }: Started, trace: Trace): Sandbox {
    const state = { phase: "running", instance } as const;
    recordUsage(this.#services.usage, details, state, trace);
    const sandbox = this.#register({ details, state }, instance.awake);
    const { spec, status } = sandbox;
    if (this.#unannounced.push([spec, status, trace]) === 1)
      setTimeout(() => {
        for (const news of this.#unannounced.splice(0)) this.#announce(...news);
      }, ANNOUNCE_START_AFTER_MS);
    return sandbox;
  }

  #register({ details, state }: { details: SandboxDetails; state: Settled }, awake?: string[]): Sandbox {
    const sandbox = new Sandbox(this.#services, details, state);
    sandbox.events.on("changed", () => this.#follow(sandbox));
    this.#live.set(details.spec.id, new Supervisor(sandbox, awake));
    return sandbox;
  }

  #follow({ spec, status, state, trace }: Sandbox): void {
    const { egress, snapshots, log } = this.#services;
    const departed = state.phase === "ended" && state.departed;
    if (!departed) this.#announce(spec, status, trace ?? continueTrace());
    if (state.phase !== "ended") return;
    this.#live.delete(spec.id);
    egress.forget(spec.id);
    this.#gone.set(spec.id, { orgId: spec.orgId, state }, { ttl: departed ? REMEMBER_DEPARTED_MS : REMEMBER_ENDED_MS });
    // Those of one that has failed are kept, since that is what they are for.
    if (status.state === "killed" && !departed)
      snapshots
        .removeCheckpoints(spec)
        .catch((err: unknown) => log.error({ err }, "a checkpoint could not be removed"));
  }
}
