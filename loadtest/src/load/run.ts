import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { SIMULATED_IMAGE } from "@kilnbox/model";
import { type ConnectionOptions, Sandbox, type SandboxSettings } from "@kilnbox/sdk";
import { Recorder } from "./recorder.ts";
import type { LoadReport, Plan } from "./report.ts";

const MAX_UNDER_WAY = 20_000;
/** Beyond the run's own length. It ends the sandboxes of a generator that was killed. */
const GRACE_MS = 3_600_000;

export interface Call {
  signal: AbortSignal;
}

export interface Scenario {
  summary: string;
  /** What `--size` is, if it is anything. */
  size?: string;
  defaults: Pick<Plan, "rate" | "size"> & Partial<Pick<Plan, "durationMs" | "image">>;
  /** The first is the whole of an arrival, from when it was due. */
  measures: [string, ...string[]];
  /** Each generator takes its part of every arrival, rather than some of the arrivals. */
  bursts?: true;
  /** Makes what it needs, unmeasured. */
  prepare(run: Run): Promise<{ arrive(dueMs: number, number: number): Promise<unknown>; finish?(): Promise<unknown> }>;
}

export interface RunOptions {
  plan: Plan;
  share: number;
  connection: ConnectionOptions;
  /** When the first arrival is due, so that several generators begin together. */
  startAtMs: number | undefined;
  signal: AbortSignal;
  progress(line: string): void;
}

class Recorded extends Error {}

/** One generator's part in a run. */
export class Run {
  readonly options: RunOptions;
  readonly #scenario: Scenario;
  readonly #recorders: Map<string, Recorder>;
  readonly #kinds: Record<string, number> = {};
  readonly #metadata: Record<string, string>;
  readonly #underWay = new Set<Promise<unknown>>();
  readonly #calls = new Set<AbortController>();
  #simulated = false;
  #lagMs = 0;

  constructor(scenario: Scenario, options: RunOptions) {
    const { plan, share, signal } = options;
    this.options = options;
    this.#scenario = scenario;
    this.#recorders = new Map(scenario.measures.map((name) => [name, new Recorder(plan.timeoutMs)]));
    this.#metadata = { loadtest: plan.run, generator: String(share) };
    setMaxListeners(0, signal);
    signal.addEventListener("abort", () => {
      for (const call of this.#calls) call.abort(signal.reason);
    });
  }

  /** This generator's part of `--size`. */
  get size(): number {
    const { plan, share } = this.options;
    return Math.floor((plan.size + plan.generators - share) / plan.generators);
  }

  /** Ctrl-C doesn't cancel it, or the sandbox could appear after the clean-up. */
  async create(settings: SandboxSettings = {}): Promise<Sandbox> {
    const { connection, plan, signal } = this.options;
    signal.throwIfAborted();
    const { isolation, image, durationMs, timeoutMs } = plan;
    const lifecycle = { idleTimeoutMs: null, maxLifetimeMs: Math.ceil(durationMs + GRACE_MS) };
    const own = { isolation, image, metadata: this.#metadata, lifecycle, signal: AbortSignal.timeout(timeoutMs) };
    return this.count(await Sandbox.create({ ...connection, ...own, ...settings }));
  }

  count(box: Sandbox): Sandbox {
    const { isolation, authority, start, image } = box.info;
    this.#simulated ||= image === SIMULATED_IMAGE;
    const kind = `${isolation}, ${image === SIMULATED_IMAGE ? "simulated" : authority.acceleration}, from ${start}`;
    this.#kinds[kind] = (this.#kinds[kind] ?? 0) + 1;
    return box;
  }

  /** Times some work, from now or from when it was due. Its failure is also that of whatever is being timed around it. */
  async time<T>(name: string, work: (call: Call) => Promise<T>, sinceMs = performance.now()): Promise<T> {
    const { signal, plan } = this.options;
    signal.throwIfAborted();
    const call = new AbortController();
    const timer = setTimeout(
      () => call.abort(new DOMException(`No answer in ${plan.timeoutMs} ms.`, "TimeoutError")),
      plan.timeoutMs,
    );
    this.#calls.add(call);
    try {
      const result = await work(call);
      this.#recorders.get(name)?.add(sinceMs);
      return result;
    } catch (error) {
      const cause = error instanceof Recorded ? error.cause : error;
      if (!signal.aborted) this.#recorders.get(name)?.add(sinceMs, { error: cause });
      throw new Recorded(name, { cause });
    } finally {
      clearTimeout(timer);
      this.#calls.delete(call);
    }
  }

  /** Waits for all, whichever fail. */
  async all<T>(works: Promise<T>[]): Promise<T[]> {
    await Promise.allSettled(works);
    return Promise.all(works);
  }

  /** Whatever happens, it deletes what it made. */
  async perform(): Promise<LoadReport> {
    const { plan, share, signal, connection, progress } = this.options;
    // A wrong URL or key is an error, and not a result.
    await Sandbox.clusterInfo({ ...connection, signal });
    const startedMs = performance.now();
    const showing = setInterval(() => progress(this.#standing(performance.now() - startedMs)), 1000);
    try {
      const { arrive, finish } = await this.#scenario.prepare(this);
      await this.#dispatch(arrive);
      await this.all([...this.#underWay]);
      await finish?.().catch(unlessRecorded);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      await Promise.allSettled(this.#underWay);
      clearInterval(showing);
      await Sandbox.killAll({ ...connection, metadata: this.#metadata });
    }
    const measures = Object.fromEntries([...this.#recorders].map(([name, { measure }]) => [name, measure]));
    const facts = {
      interrupted: signal.aborted,
      simulated: this.#simulated,
      sandboxes: this.#kinds,
      lagMs: this.#lagMs,
    };
    return { format: 1, plan, shares: [share], ...facts, measures };
  }

  /** Open-loop: each arrival comes when it is due, however the earlier ones are faring. */
  async #dispatch(arrive: (dueMs: number, number: number) => Promise<unknown>): Promise<void> {
    const { plan, share, signal, startAtMs } = this.options;
    const { bursts, measures } = this.#scenario;
    if (startAtMs !== undefined && startAtMs < Date.now())
      throw new Error("The start time had passed when this generator was ready. Give a later --start-at.");
    const firstMs = performance.now() + (startAtMs === undefined ? 0 : startAtMs - Date.now());
    const [first, step] = bursts ? [0, 1] : [share - 1, plan.generators];
    for (let number = first; (1000 * number) / plan.rate < plan.durationMs - 1e-6; number += step) {
      const dueMs = firstMs + (1000 * number) / plan.rate;
      while (performance.now() < dueMs) await sleep(dueMs - performance.now(), undefined, { signal });
      signal.throwIfAborted();
      this.#lagMs = Math.max(this.#lagMs, performance.now() - dueMs);
      if (this.#underWay.size >= MAX_UNDER_WAY) {
        const error = new RangeError(`${MAX_UNDER_WAY} arrivals were under way.`);
        this.#recorders.get(measures[0])?.add(dueMs, { error });
        continue;
      }
      const arrival = arrive(dueMs, (number - first) / step).catch(unlessRecorded);
      this.#underWay.add(arrival);
      // One that throws stays, so that the run does too.
      arrival.then(
        () => this.#underWay.delete(arrival),
        () => {},
      );
    }
  }

  #standing(elapsedMs: number): string {
    const [name] = this.#scenario.measures;
    const histogram = this.#recorders.get(name)?.histogram;
    const failed = Math.max(...[...this.#recorders.values()].map((each) => each.failed));
    const at = (percentile: number): string => ((histogram?.getValueAtPercentile(percentile) ?? 0) / 1000).toFixed(1);
    return `${Math.round(elapsedMs / 1000)} s: ${histogram?.totalCount} done, ${this.#underWay.size} under way, ${failed} failed; ${name} p50 ${at(50)} ms, p99 ${at(99)} ms`;
  }
}

function unlessRecorded(error: unknown): void {
  if (!(error instanceof Recorded)) throw error;
}
