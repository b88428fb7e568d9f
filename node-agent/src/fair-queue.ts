/** Lets so many in at once. The organizations that are waiting take turns, however many each has waiting. */
export class FairQueue {
  #free: number;
  /** In the order of their next turns. */
  readonly #lines = new Map<string, Set<() => void>>();

  constructor(places: number) {
    this.#free = places;
  }

  get waiting(): number {
    return [...this.#lines.values()].reduce((sum, line) => sum + line.size, 0);
  }

  /** Rejects with the signal's reason if that comes first. */
  async enter(orgId: string, signal: AbortSignal): Promise<Disposable> {
    signal.throwIfAborted();
    if (this.#free > 0) this.#free--;
    else await this.#wait(orgId, signal);
    return { [Symbol.dispose]: () => this.#pass() };
  }

  #wait(orgId: string, signal: AbortSignal): Promise<void> {
    const line = this.#lines.get(orgId) ?? new Set();
    this.#lines.set(orgId, line);
    return new Promise((resolve, reject) => {
      const giveUp = (): void => {
        if (line.delete(admit) && line.size === 0) this.#lines.delete(orgId);
        reject(signal.reason);
      };
      const admit = (): void => {
        signal.removeEventListener("abort", giveUp);
        resolve();
      };
      line.add(admit);
      signal.addEventListener("abort", giveUp, { once: true });
    });
  }

  #pass(): void {
    const [[orgId, line] = []] = this.#lines;
    const [admit] = line ?? [];
    if (orgId === undefined || !line || !admit) return void this.#free++;
    line.delete(admit);
    this.#lines.delete(orgId);
    if (line.size > 0) this.#lines.set(orgId, line);
    admit();
  }
}
