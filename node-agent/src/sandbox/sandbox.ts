import { ServiceError } from "@kilnbox/errors";
import {
  applySettings,
  type EndedStatus,
  LIMITS,
  type LiveStatus,
  type SandboxSpec,
  type SandboxStatus,
  type SettingsPatch,
} from "@kilnbox/model";
import type { Logger, Trace } from "@kilnbox/telemetry";
import type { Admission } from "../admission.ts";
import type { Guest } from "../channel/guest.ts";
import { Wakeup } from "../channel/wakeup.ts";
import type { Controls } from "../drivers/driver.ts";
import type { Instance, InstanceMaker, Live } from "../instances.ts";
import type { Plot } from "../plots.ts";
import { orDiskFull } from "../store/faults.ts";
import type { Basis } from "../store/generations.ts";
import { type Context, generationOf, type SandboxRecord } from "../store/records.ts";
import { Activity } from "./activity.ts";
import { forgetFrozen, reconnect, type Store, saveCopy, saveToPause, wake } from "./saving.ts";
import { Turns } from "./turns.ts";

const DRAIN_MS = 250;

export interface SandboxServices extends Store {
  admission: Admission;
  maker: InstanceMaker;
  log: Logger;
}

/** Where a sandbox is. A frozen one is a paused container, whose memory is still on the host. */
export type Presence =
  | { phase: "running"; live: Live }
  | { phase: "frozen"; plot: Plot; controls: Controls }
  | { phase: "stored" }
  | { phase: "ended"; status: EndedStatus };

export interface Report {
  spec: SandboxSpec;
  status: SandboxStatus;
}

export function endedError(id: string, { state, reason }: EndedStatus): ServiceError {
  return new ServiceError("not_running", `Sandbox ${id} is ${state}. ${reason}`);
}

/**
 * One sandbox's state machine. Its transitions take turns and are safe to repeat. Each takes effect at the instant that its
 * record is written: before that nothing old has been touched, and after it the rest is only clearing away.
 */
export class Sandbox {
  readonly activity = new Activity();
  readonly #services: SandboxServices;
  readonly #onChange: (trace: Trace | undefined) => void;
  readonly #turns = new Turns();
  readonly #changed = new Wakeup();
  #record: SandboxRecord;
  #presence: Presence = { phase: "stored" };
  #transition: "pausing" | "resuming" | undefined;
  #revision = Date.now();
  #lineage = 0;
  #detached = false;
  #clearing: Promise<unknown> = Promise.resolve();

  /** It starts out stored. If it has a guest, hand that over with `run` or `adopt`, having charged admission for it. */
  constructor(services: SandboxServices, record: SandboxRecord, onChange: (trace: Trace | undefined) => void) {
    this.#services = services;
    this.#record = record;
    this.#onChange = onChange;
  }

  get record(): SandboxRecord {
    return this.#record;
  }

  get spec(): SandboxSpec {
    return this.#record.spec;
  }

  /** Changes whenever its processes are replaced by others, by a revert or a boot. */
  get lineage(): number {
    return this.#lineage;
  }

  get status(): SandboxStatus {
    if (this.#presence.phase === "ended") return this.#presence.status;
    const { start, acceleration, memory, home } = this.#record;
    const status: LiveStatus = {
      state: this.#transition ?? home.state,
      revision: this.#revision,
      start,
      acceleration,
      memory,
    };
    return home.state === "paused"
      ? { ...status, pausedAtMs: home.atMs, frozen: this.#presence.phase === "frozen" }
      : status;
  }

  get report(): Report {
    return { spec: this.spec, status: this.status };
  }

  run(live: Live, awake: string[]): void {
    this.#presence = { phase: "running", live };
    this.activity.touch();
    for (const id of awake) this.keepAwake(live.guest, id);
    void live.guest.channel.closed.then(({ message: reason }) =>
      this.inBackground(async () => {
        if (this.#presence.phase === "running" && this.#presence.live === live)
          await this.#end({ state: "failed", reason });
      }),
    );
  }

  /** Takes over what an earlier agent left, which may be halted in the middle of a save. */
  adopt(presence: Presence): void {
    this.#presence = presence;
    if (presence.phase !== "running") return;
    this.run(presence.live, []);
    this.inBackground(() => this.#wake(presence.live));
  }

  keepAwake(guest: Guest, processId: string): void {
    const hold = this.activity.hold({ kind: "keepAwake", processId });
    const release = (): void => hold[Symbol.dispose]();
    guest.processes.outlast(processId).then(release, release);
  }

  /** Hands its guest to `use` once no transition is under way, having woken it if need be. */
  async enter<T>(use: (guest: Guest) => T, trace: Trace): Promise<T> {
    if (this.#turns.pending === 0 && this.#presence.phase === "running") return use(this.#presence.live.guest);
    return this.#turn(async () => {
      if (this.#presence.phase !== "running" && !this.spec.lifecycle.autoResume)
        throw new ServiceError(
          "paused",
          `Sandbox ${this.spec.id} is paused, and its autoResume is off. Resume it first.`,
        );
      return use((await this.#resume(true, trace)).guest);
    });
  }

  /** Waits until something else has woken it. */
  async whenRunning(signal: AbortSignal): Promise<Guest> {
    const onAbort = (): void => this.#changed.notify();
    signal.addEventListener("abort", onAbort);
    try {
      for (; ; await this.#changed.wait()) {
        signal.throwIfAborted();
        if (this.#presence.phase === "ended") throw endedError(this.spec.id, this.#presence.status);
        if (this.#presence.phase === "running" && !this.#transition) return this.#presence.live.guest;
      }
    } finally {
      signal.removeEventListener("abort", onAbort);
    }
  }

  /** `unless` is asked when its turn has come. */
  pause(memory: boolean, trace?: Trace, unless = (): boolean => false): Promise<Report> {
    return this.#turn(async () => {
      // To give up the memory of one that is paused, what it has cached must first reach its disk.
      const needed = this.#presence.phase === "running" || (!memory && this.#record.memory);
      if (needed && !unless()) await this.#pause(await this.#resume(true, trace), memory, trace);
      return this.report;
    });
  }

  resume(memory: boolean, trace: Trace): Promise<Report> {
    return this.#turn(async () => {
      await this.#resume(memory, trace);
      this.activity.touch();
      return this.report;
    });
  }

  /** Puts another guest in place of the one that it has, running or paused. */
  replace(
    requestId: string,
    trace: Trace,
    start: () => Promise<Instance & { memory: boolean; context: Context }>,
  ): Promise<void> {
    return this.#turn(async () => {
      if (this.#record.lastRevertId === requestId) return;
      await this.#moveTo(trace, async () => {
        const { memory, context, ...instance } = await start();
        return { instance, sameProcesses: false, changes: { memory, context, lastRevertId: requestId } };
      });
    });
  }

  /** Fills an unsealed generation with the sandbox as it is now, without waking it. */
  copyTo(name: string): Promise<{ record: SandboxRecord; basis: Basis; stoppedMs: number }> {
    const { generations } = this.#services;
    return this.#turn(async () => {
      const [record, presence] = [this.#record, this.#presence];
      if (presence.phase === "running")
        return { record, ...(await saveCopy(this.#services, record, presence.live, name)) };
      const own = await generations.open(generationOf(record), { memory: true });
      await generations.share(own, name, { copy: presence.phase === "frozen" });
      return { record, basis: own.basis, stoppedMs: 0 };
    });
  }

  update(patch: SettingsPatch, trace: Trace): Promise<void> {
    return this.#turn(async () => {
      await this.#commit({ spec: { ...this.spec, ...applySettings(this.spec, patch) } });
      // A new idle timeout counts from now.
      if (patch.lifecycle?.idleTimeoutMs !== undefined) this.activity.touch();
      this.#announce(trace);
    });
  }

  end(status: EndedStatus, trace?: Trace, unless = (): boolean => false): Promise<void> {
    return this.#take(async () => (unless() ? undefined : this.#end(status, trace)));
  }

  /** Leaves it as it is, for the next agent. */
  detach(): Promise<void> {
    this.#detached = true;
    return this.#take(async () => {
      if (this.#presence.phase === "running") this.#presence.live.guest.channel.close(restarting());
    });
  }

  inBackground(work: () => Promise<void>): void {
    this.#turns
      .take(async () => (this.#detached ? undefined : work()))
      .catch((err: unknown) => this.#services.log.error({ err, sandboxId: this.spec.id }, "a sandbox's upkeep failed"));
  }

  async #turn<T>(work: () => Promise<T>): Promise<T> {
    if (this.#turns.pending >= LIMITS.maxWaitingCalls)
      throw new ServiceError(
        "sandbox_busy",
        `${LIMITS.maxWaitingCalls} calls are waiting for the sandbox. Retry shortly.`,
      );
    return this.#take(async () => {
      if (this.#detached) throw restarting();
      if (this.#presence.phase === "ended") throw endedError(this.spec.id, this.#presence.status);
      return work();
    });
  }

  async #pause(live: Live, memory: boolean, trace: Trace | undefined): Promise<void> {
    using _transition = this.#during("pausing", trace);
    await this.activity.drain(DRAIN_MS);
    this.#record = await saveToPause(this.#services, this.#record, live, memory);
    const { plot, controls } = live;
    this.#leave(this.#record.home.plotId ? { phase: "frozen", plot, controls } : { phase: "stored" }, "paused");
    if (this.#record.home.plotId) return;
    this.#services.admission.charge(this.spec.shape, -1);
    this.#clearAway(plot.release());
  }

  async #resume(memory: boolean, trace: Trace | undefined): Promise<Live> {
    const { generations, maker } = this.#services;
    if (this.#presence.phase === "running") return this.#presence.live;
    if (this.#presence.phase === "frozen") {
      const { plot, controls } = this.#presence;
      const live = memory ? await reconnect(plot, controls).catch(() => undefined) : undefined;
      if (live) return this.#thaw(live, trace);
      this.#record = await forgetFrozen(this.#services, this.#record);
      this.#presence = { phase: "stored" };
      this.#services.admission.charge(this.spec.shape, -1);
      await plot.release();
    }
    return this.#moveTo(trace, async () => {
      const restorer = await maker.restorer(
        this.spec.shape,
        await generations.open(generationOf(this.#record), { memory }),
      );
      const instance = await restorer.start({ identity: this.#record.identity });
      return { instance, sameProcesses: restorer.memory, changes: { memory: restorer.memory } };
    });
  }

  /** The record goes first here, since the container is about to write to the disk that its generation holds. */
  async #thaw(live: Live, trace: Trace | undefined): Promise<Live> {
    using _transition = this.#during("resuming", trace);
    await this.#commit({ home: { state: "running", plotId: live.plot.id } }).catch((error: unknown) => {
      live.guest.channel.close(restarting());
      throw error;
    });
    this.run(live, []);
    await this.#wake(live);
    await this.#services.generations.remove(generationOf(this.#record));
    return live;
  }

  async #moveTo(
    trace: Trace | undefined,
    start: () => Promise<{ instance: Instance; sameProcesses: boolean; changes: Partial<SandboxRecord> }>,
  ): Promise<Live> {
    const { admission, generations } = this.#services;
    const old = this.#presence;
    if (old.phase === "stored") admission.admit(this.spec.shape);
    using _transition = this.#during("resuming", trace);
    let started: Awaited<ReturnType<typeof start>> | undefined;
    try {
      started = await start();
      const { plot, acceleration } = started.instance;
      await this.#commit({ ...started.changes, acceleration, home: { state: "running", plotId: plot.id } });
    } catch (error) {
      if (old.phase === "stored") admission.charge(this.spec.shape, -1);
      await started?.instance.plot.release();
      throw orDiskFull(error);
    }
    if (!started.sameProcesses) this.#lineage++;
    this.#leave({ phase: "stored" }, "reverted");
    this.run(started.instance, started.instance.awake);
    this.#clearAway(Promise.all([plotOf(old)?.release(), generations.remove(generationOf(this.#record))]));
    return started.instance;
  }

  async #end(status: EndedStatus, trace?: Trace): Promise<void> {
    const { journal, generations, admission } = this.#services;
    const old = this.#presence;
    if (old.phase === "ended") return;
    await journal.sandboxes.erase(this.spec.id, { durable: this.#record.pauses > 0 });
    this.#presence = { phase: "ended", status };
    if (old.phase === "running") old.live.guest.channel.close(endedError(this.spec.id, status));
    try {
      await Promise.all([plotOf(old)?.release(), generations.remove(generationOf(this.#record))]);
    } finally {
      if (plotOf(old)) admission.charge(this.spec.shape, -1);
      this.#announce(trace);
    }
  }

  /** No caller waits for this, but the next turn does: a container's disk is written to as it is unmounted. */
  #clearAway(work: Promise<unknown>): void {
    this.#clearing = work.catch((err: unknown) =>
      this.#services.log.error(
        { err, sandboxId: this.spec.id },
        "a sandbox's old plot or generation could not be removed",
      ),
    );
  }

  #take<T>(work: () => Promise<T>): Promise<T> {
    return this.#turns.take(() => this.#clearing.then(work));
  }

  #wake(live: Live): Promise<void> {
    return wake(live, (ids) => {
      for (const id of ids) this.keepAwake(live.guest, id);
    });
  }

  #leave(next: Presence, why: string): void {
    const old = this.#presence;
    this.#presence = next;
    const message = `Sandbox ${this.spec.id} was ${why} during this call, which may or may not have taken effect. Make it again.`;
    if (old.phase === "running") old.live.guest.channel.close(new ServiceError("interrupted", message));
  }

  async #commit(changes: Partial<SandboxRecord>): Promise<void> {
    const record = { ...this.#record, ...changes };
    await this.#services.journal.sandboxes.write(record.spec.id, record, { durable: true }).catch((error: unknown) => {
      throw orDiskFull(error);
    });
    this.#record = record;
  }

  #during(transition: "pausing" | "resuming", trace: Trace | undefined): Disposable {
    const show = (state: typeof transition | undefined): void => {
      this.#transition = state;
      this.#announce(trace);
    };
    show(transition);
    return { [Symbol.dispose]: () => show(undefined) };
  }

  #announce(trace: Trace | undefined): void {
    // From the clock, so that it also rises across a restart of the agent.
    this.#revision = Math.max(this.#revision + 1, Date.now());
    this.#changed.notify();
    this.#onChange(trace);
  }
}

function plotOf(presence: Presence): Plot | undefined {
  return presence.phase === "running" ? presence.live.plot : presence.phase === "frozen" ? presence.plot : undefined;
}

export function restarting(): ServiceError {
  return new ServiceError("unavailable", "The sandbox's node is restarting. Retry shortly.");
}
