import type { SandboxSpec } from "@kilnbox/model";

/** setTimeout can't wait for more than 24 days. */
const MAX_WAIT_MS = 86_400_000;

/** A sandbox's idle timeout and hard lifetime. */
export class Expiry {
  readonly #spec: SandboxSpec;
  readonly #expire: (reason: string) => void;
  #timer: NodeJS.Timeout | undefined;
  #activeCalls = 0;
  #idleSinceMs = performance.now();

  constructor(spec: SandboxSpec, expire: (reason: string) => void) {
    this.#spec = spec;
    this.#expire = expire;
    if (spec.lifecycle.idleTimeoutMs ?? spec.lifecycle.maxLifetimeMs) this.#timer = setTimeout(() => this.#check(), 0);
  }

  /** The sandbox isn't idle until this is disposed of. It touches no timer, since every call pays for it. */
  activity(): Disposable {
    this.#activeCalls++;
    return {
      [Symbol.dispose]: () => {
        this.#activeCalls--;
        this.#idleSinceMs = performance.now();
      },
    };
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #check(): void {
    const { idleTimeoutMs = Number.POSITIVE_INFINITY, maxLifetimeMs = Number.POSITIVE_INFINITY } = this.#spec.lifecycle;
    const lifeLeftMs = this.#spec.createdAtMs + maxLifetimeMs - Date.now();
    const idleLeftMs = idleTimeoutMs - (this.#activeCalls > 0 ? 0 : performance.now() - this.#idleSinceMs);
    if (lifeLeftMs <= 0) this.#expire(`It reached its maxLifetimeMs of ${maxLifetimeMs}.`);
    else if (idleLeftMs <= 0) this.#expire(`It was idle for its idleTimeoutMs of ${idleTimeoutMs}.`);
    else this.#timer = setTimeout(() => this.#check(), Math.min(lifeLeftMs, idleLeftMs, MAX_WAIT_MS));
  }
}
