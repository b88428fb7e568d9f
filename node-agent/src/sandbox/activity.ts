import { setTimeout as sleep } from "node:timers/promises";

/** `call` is over in a moment, or moves data. The others wait: for a command, for a file to change, for a process to end. */
export interface Hold {
  kind: "call" | "command" | "watch" | "keepAwake";
  processId?: string;
}

/** What keeps a sandbox from being idle. It touches no timer, since every call pays for it. */
export class Activity {
  readonly #holds = new Set<Hold>();
  #idleSinceMs = performance.now();

  hold(reason: Hold): Disposable {
    const hold = { ...reason };
    this.#holds.add(hold);
    return {
      [Symbol.dispose]: () => {
        if (this.#holds.delete(hold)) this.touch();
      },
    };
  }

  touch(): void {
    this.#idleSinceMs = performance.now();
  }

  get idleForMs(): number {
    return this.#holds.size > 0 ? 0 : performance.now() - this.#idleSinceMs;
  }

  holds(): Hold[] {
    return [...this.#holds];
  }

  /** Gives calls that can't be taken up again a moment to finish. */
  async drain(limitMs: number): Promise<void> {
    const deadline = performance.now() + limitMs;
    while (this.holds().some(({ kind }) => kind === "call") && performance.now() < deadline) await sleep(5);
  }
}
