import type { Logger } from "@kilnbox/telemetry";
import { nextDeadline } from "./deadlines.ts";
import type { Sandbox } from "./sandbox.ts";

/** setTimeout can't wait for more than 24 days. */
const MAX_WAIT_MS = 86_400_000;
const RETRY_MS = 5000;

/** Does what a sandbox's lifecycle asks for when it falls due, by the same code as a call would. */
export class LifecycleTimer {
  readonly #sandbox: Sandbox;
  readonly #checkpoint: () => Promise<void>;
  readonly #log: Logger;
  #timer: NodeJS.Timeout | undefined;
  #checkpointAtMs = performance.now();
  #checkpointing = false;
  #acting = false;
  #notBeforeMs = 0;
  #stopped = false;

  constructor(sandbox: Sandbox, checkpoint: () => Promise<void>, log: Logger) {
    this.#sandbox = sandbox;
    this.#checkpoint = checkpoint;
    this.#log = log;
    this.reset();
  }

  /** Call it whenever the sandbox changes. Activity only ever puts a deadline off, so that needs no call. */
  reset(): void {
    clearTimeout(this.#timer);
    if (this.#sandbox.record.home.state === "paused") this.#checkpointAtMs = performance.now();
    const next = this.#next();
    if (!next || this.#stopped || this.#acting) return;
    const waitMs = Math.max(next.inMs, this.#notBeforeMs - performance.now());
    this.#timer = setTimeout(() => void this.#fire(), Math.min(waitMs, MAX_WAIT_MS));
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #next(): ReturnType<typeof nextDeadline> {
    const { record, activity } = this.#sandbox;
    const sinceCheckpointMs = this.#checkpointing ? 0 : performance.now() - this.#checkpointAtMs;
    return nextDeadline(record, { nowMs: Date.now(), idleForMs: activity.idleForMs, sinceCheckpointMs });
  }

  async #fire(): Promise<void> {
    const next = this.#next();
    const due = next?.inMs === 0 ? next.due : undefined;
    // A call or a change may come in while this waits for its turn.
    const noLongerDue = (): boolean => this.#next()?.inMs !== 0 || this.#next()?.due.action !== due?.action;
    // A checkpoint may take long, and other deadlines don't wait for it.
    this.#acting = due?.action !== "checkpoint";
    try {
      if (due?.action === "kill")
        await this.#sandbox.end({ state: "killed", reason: due.reason }, undefined, noLongerDue);
      if (due?.action === "pause") await this.#sandbox.pause(due.memory, undefined, noLongerDue);
      if (due?.action === "resume") await this.#sandbox.resume(true, undefined, noLongerDue);
      if (due?.action === "checkpoint") await this.#takeCheckpoint();
    } catch (err) {
      if (!this.#stopped)
        this.#log.error({ err, sandboxId: this.#sandbox.spec.id, action: due?.action }, "a sandbox's timer failed");
      this.#notBeforeMs = performance.now() + RETRY_MS;
    }
    this.#acting = false;
    this.reset();
  }

  async #takeCheckpoint(): Promise<void> {
    this.#checkpointing = true;
    this.reset();
    try {
      await this.#checkpoint();
    } finally {
      this.#checkpointing = false;
      this.#checkpointAtMs = performance.now();
    }
  }
}
