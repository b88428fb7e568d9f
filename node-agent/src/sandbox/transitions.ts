import { type EndedStatus, type SandboxStatus, writesToVolumes } from "@kilnbox/model";
import { inSpan, type Logger, type Trace } from "@kilnbox/telemetry";
import type { Admission } from "../admission.ts";
import type { Gates } from "../egress/gates.ts";
import type { Instance, InstanceMaker, Live } from "../instances.ts";
import { startSeconds } from "../metrics.ts";
import { orDiskFull } from "../store/faults.ts";
import { generationOf, type SandboxRecord } from "../store/records.ts";
import type { Shelf } from "../store/shelf.ts";
import type { UsageRecorder } from "../usage/recorder.ts";
import type { Volumes } from "../volumes/volumes.ts";
import { specOnWaking } from "./deadlines.ts";
import { endedError, hangUp, interrupted, moved, type Presence, plotOf, restarting } from "./presence.ts";
import { commit, forgetFrozen, reconnect, type Store, saveToPause } from "./saving.ts";

export interface SandboxServices extends Store {
  admission: Admission;
  gates: Gates;
  maker: InstanceMaker;
  usage: UsageRecorder;
  shelf: Shelf;
  volumes: Volumes;
  log: Logger;
}

export interface Move {
  instance: Instance;
  sameProcesses: boolean;
  changes: Partial<SandboxRecord>;
}

export interface Observer {
  changed(): void;
  /** With no list of the processes that keep it awake, it is still halted and must be woken. */
  running(live: Live, awake: string[] | undefined): Promise<void>;
}

/**
 * One sandbox's state, and the changes to it, which must be made one at a time. Each takes effect at the instant that its
 * record is written: before that nothing old has been touched, and after it the rest is only clearing away.
 */
export class Transitions {
  record: SandboxRecord;
  presence: Presence;
  /** Changes whenever its processes are replaced by others, by a revert or a boot. */
  lineage = 0;
  /** No caller waits for this, but the next change must: a container's disk is written to as it is unmounted. */
  clearing: Promise<unknown> = Promise.resolve();
  /** Of the call whose turn it is. */
  trace: Trace | undefined;
  readonly #services: SandboxServices;
  readonly #observer: Observer;
  #passing: "pausing" | "resuming" | undefined;
  #revision = Date.now();

  constructor(services: SandboxServices, record: SandboxRecord, presence: Presence, observer: Observer) {
    this.#services = services;
    this.record = record;
    this.presence = presence;
    this.#observer = observer;
  }

  get status(): SandboxStatus {
    if (this.presence.phase === "ended") return this.presence.status;
    const { start, acceleration, memory, home, epoch, recoveredFromMs } = this.record;
    const status = {
      state: this.#passing ?? home.state,
      revision: this.#revision,
      start,
      acceleration,
      memory,
      epoch,
      recoveredFromMs,
    };
    return home.state === "paused"
      ? {
          ...status,
          pausedAtMs: home.atMs,
          frozen: this.presence.phase === "frozen",
          stored: home.stored === true && !this.#passing,
        }
      : status;
  }

  async update(changes: Partial<SandboxRecord>): Promise<void> {
    const { home } = this.record;
    // The catalogue's copy has the settings too, so it is offered again.
    const stale = changes.spec && home.state === "paused" && { home: { ...home, stored: false } };
    this.record = await commit(this.#services, this.record, { ...stale, ...changes });
    this.#become(this.presence);
    this.#announce();
  }

  async pause(live: Live, memory: boolean, drain: () => Promise<void>, wakeLater?: true): Promise<void> {
    using _passing = this.#during("pausing");
    await drain();
    this.record = await inSpan("save", this.trace, () =>
      saveToPause(this.#services, this.record, live, memory, wakeLater),
    );
    const { plot, controls } = live;
    hangUp(this.presence, interrupted(this.record.spec.id, "paused"));
    if (this.record.home.plotId) this.#become({ phase: "frozen", plot, controls });
    else this.#store();
  }

  async resume(memory: boolean): Promise<Live> {
    const { generations, maker } = this.#services;
    if (this.presence.phase === "running") return this.presence.live;
    await this.#claim();
    if (this.presence.phase === "frozen") {
      const live = memory && (await reconnect(this.presence.plot, this.presence.controls).catch(() => undefined));
      if (live) return this.#thaw(live);
      this.record = await forgetFrozen(this.#services, this.record);
      this.#store();
      this.#announce();
      await this.clearing;
    }
    return this.#moveTo(async () => {
      const generation = await generations.open(generationOf(this.record), { memory });
      const restorer = await maker.restorer(this.record.spec, generation);
      const instance = await restorer.start({ spec: this.record.spec, identity: this.record.identity });
      return { instance, sameProcesses: restorer.memory, changes: { memory: restorer.memory } };
    });
  }

  /** Puts a new guest in place of whatever it has. */
  async moveTo(start: () => Promise<Move>): Promise<Live> {
    await this.#claim();
    return this.#moveTo(start);
  }

  /** This copy is void. Nothing is said of it, since the sandbox may live on elsewhere. */
  depart(): Promise<void> {
    return this.end({ state: "killed", reason: "It has moved." }, true);
  }

  async #claim(): Promise<void> {
    const { home, spec, epoch, version } = this.record;
    if (home.state !== "paused" || !home.offered) return;
    const granted = await inSpan("claim", this.trace, () =>
      this.#services.shelf.claim({ id: spec.id, orgId: spec.orgId, epoch, version }),
    );
    if (granted) return;
    await this.depart();
    throw moved(spec.id);
  }

  async #moveTo(start: () => Promise<Move>): Promise<Live> {
    const { admission } = this.#services;
    const [old, { id, shape }] = [this.presence, this.record.spec];
    if (!plotOf(old)) admission.admit(shape);
    using _passing = this.#during("resuming");
    let move: Move | undefined;
    try {
      const timed = startSeconds.startTimer({
        kind: old.phase === "running" ? "revert" : "resume",
        isolation: shape.isolation,
      });
      move = await inSpan("restore", this.trace, start);
      timed();
      const { plot, acceleration } = move.instance;
      const home = { state: "running", plotId: plot.id } as const;
      this.record = await commit(this.#services, this.record, {
        ...move.changes,
        spec: specOnWaking(this.record),
        acceleration,
        home,
      });
    } catch (error) {
      if (!plotOf(old)) admission.charge(shape, -1);
      await move?.instance.plot.release();
      throw orDiskFull(error);
    }
    if (!move.sameProcesses) this.lineage++;
    hangUp(old, interrupted(id, "reverted"));
    this.#become({ phase: "running", live: move.instance });
    await this.#observer.running(move.instance, move.instance.awake);
    this.#clearAway(this.#discard(old));
    return move.instance;
  }

  async end(status: EndedStatus, departed?: true): Promise<void> {
    const [old, { id, shape }] = [this.presence, this.record.spec];
    if (old.phase === "ended") return;
    await this.#services.volumes.takeBack(this.record, old.phase === "running" ? old.live : undefined);
    await this.#services.journal.sandboxes.erase(id, {
      durable: this.record.pauses > 0 || writesToVolumes(this.record.spec),
    });
    const ended = { phase: "ended", status, departed } as const;
    this.#become(ended);
    hangUp(old, endedError(id, ended));
    try {
      await this.#discard(old);
    } finally {
      if (plotOf(old)) this.#services.admission.charge(shape, -1);
      this.#announce();
    }
  }

  /** The record goes first here, since the container is about to write to the disk that its generation holds. */
  async #thaw(live: Live): Promise<Live> {
    using _passing = this.#during("resuming");
    try {
      this.record = await commit(this.#services, this.record, {
        spec: specOnWaking(this.record),
        home: { state: "running", plotId: live.plot.id },
      });
    } catch (error) {
      live.guest.channel.close(restarting());
      throw error;
    }
    this.#become({ phase: "running", live });
    await this.#observer.running(live, undefined);
    this.#clearAway(this.#discard({ phase: "stored" }));
    return live;
  }

  /** Usage follows from this, and so can't disagree with the state. */
  #become(presence: Presence): void {
    this.presence = presence;
    this.#services.usage.sandbox(this.record, presence, this.trace);
  }

  #store(): void {
    this.#services.gates.hangUp(this.record.spec.id);
    const plot = plotOf(this.presence);
    this.#become({ phase: "stored" });
    this.#clearAway(plot?.release());
    this.#services.admission.charge(this.record.spec.shape, -1);
  }

  #discard(old: Presence): Promise<unknown> {
    return Promise.all([plotOf(old)?.release(), this.#services.generations.remove(generationOf(this.record))]);
  }

  #clearAway(work: Promise<unknown> = Promise.resolve()): void {
    const sandboxId = this.record.spec.id;
    this.clearing = work.catch((err: unknown) =>
      this.#services.log.error({ err, sandboxId }, "what a sandbox left could not be removed"),
    );
  }

  #during(state: "pausing" | "resuming"): Disposable {
    const show = (passing: typeof state | undefined): void => {
      this.#passing = passing;
      this.#announce();
    };
    show(state);
    return { [Symbol.dispose]: () => show(undefined) };
  }

  #announce(): void {
    // From the clock, so that it also rises across a restart of the agent.
    this.#revision = Math.max(this.#revision + 1, Date.now());
    this.#observer.changed();
  }
}
