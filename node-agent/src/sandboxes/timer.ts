import { takeCheckpoint } from "./copy.ts";
import { type Due, nextDeadline } from "./deadlines.ts";
import { end } from "./end.ts";
import { pause } from "./pause.ts";
import { resume } from "./resume.ts";
import type { Sandbox } from "./sandbox.ts";
import { settledOf } from "./state.ts";

/** setTimeout can't wait for more than 24 days. */
const MAX_WAIT_MS = 86_400_000;
/** The wait after a failure doubles from the first of these to the second. */
const [FIRST_RETRY_MS, MAX_RETRY_MS] = [2000, 300_000];
const SPACE_POLL_MS = 500;

/** Does what a sandbox's lifecycle asks for when it falls due, by the same code as a call would. */
export class LifecycleTimer {
  readonly #sandbox: Sandbox;
  #timer: NodeJS.Timeout | undefined;
  #checkpointAtMs = performance.now();
  #checkpointing = false;
  #acting = false;
  #notBeforeMs = 0;
  #retryMs = FIRST_RETRY_MS;
  #stopped = false;

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
    // Activity only ever puts a deadline off, so that needs no reset.
    sandbox.events.on("changed", () => this.#reset());
    this.#reset();
  }

  #reset(): void {
    clearTimeout(this.#timer);
    if (this.#sandbox.status.state === "paused") this.#checkpointAtMs = performance.now();
    const next = this.#next();
    if (!next || this.#stopped || this.#acting) return;
    // A long wait after one failure must not let a sandbox that runs outlast a limit.
    const restMs = this.#notBeforeMs - performance.now();
    const waitMs = Math.max(next.inMs, this.#sandbox.instance ? Math.min(restMs, FIRST_RETRY_MS) : restMs);
    this.#timer = setTimeout(() => void this.#fire(), Math.min(waitMs, MAX_WAIT_MS));
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #next(): ReturnType<typeof nextDeadline> {
    const [{ spec, activity }, state] = [this.#sandbox, settledOf(this.#sandbox.state)];
    if (state.phase === "ended") return undefined;
    const sinceCheckpointMs = this.#checkpointing ? 0 : performance.now() - this.#checkpointAtMs;
    return nextDeadline(spec, state, { nowMs: Date.now(), idleForMs: activity.idleForMs, sinceCheckpointMs });
  }

  async #fire(): Promise<void> {
    const next = this.#next();
    const due = next?.inMs === 0 ? next.due : undefined;
    // What needs the disk waits for room. A sandbox that still runs is paused all the same, or else suspended.
    const urgent = due?.action === "kill" || (due?.action === "pause" && this.#sandbox.instance);
    if (this.#sandbox.services.diskSpace.short && !urgent) {
      this.#notBeforeMs = performance.now() + SPACE_POLL_MS;
      return this.#reset();
    }
    // A checkpoint may take long, and other deadlines don't wait for it.
    this.#acting = due?.action !== "checkpoint";
    let failed = true;
    try {
      if (due) await this.#act(due);
      failed = due !== undefined && settledOf(this.#sandbox.state).phase === "suspended";
    } catch (err) {
      if (!this.#stopped)
        this.#sandbox.services.log.error(
          { err, sandboxId: this.#sandbox.spec.id, action: due?.action },
          "a sandbox's timer failed",
        );
    }
    if (failed) this.#notBeforeMs = performance.now() + this.#retryMs;
    this.#retryMs = failed ? Math.min(2 * this.#retryMs, MAX_RETRY_MS) : FIRST_RETRY_MS;
    this.#acting = false;
    this.#reset();
  }

  async #act(due: Due): Promise<void> {
    const sandbox = this.#sandbox;
    // A call or a change may come in while this waits for the lock.
    const ifStillDue = (work: () => Promise<unknown>) => async (): Promise<void> => {
      const next = this.#next();
      if (next?.inMs === 0 && next.due.action === due.action) await work();
    };
    switch (due.action) {
      case "kill":
        return sandbox.locked(
          undefined,
          ifStillDue(() => end(sandbox, { state: "killed", reason: due.reason })),
        );
      case "pause":
        return sandbox.call(
          undefined,
          ifStillDue(() => pause(sandbox, { ...due, suspendOnFailure: true })),
        );
      case "resume":
        return sandbox.call(
          undefined,
          ifStillDue(() => resume(sandbox, { memory: true })),
        );
      case "checkpoint":
        return this.#takeCheckpoint();
    }
  }

  async #takeCheckpoint(): Promise<void> {
    this.#checkpointing = true;
    this.#reset();
    try {
      await takeCheckpoint(this.#sandbox);
    } finally {
      this.#checkpointing = false;
      this.#checkpointAtMs = performance.now();
    }
  }
}
