/** Counts what is open, for each of some names and in all. */
export class Tally {
  readonly #maxEach: number;
  readonly #maxInAll: number;
  readonly #counts = new Map<string, number>();
  #total = 0;

  constructor(maxEach: number, maxInAll = Number.POSITIVE_INFINITY) {
    this.#maxEach = maxEach;
    this.#maxInAll = maxInAll;
  }

  /** Gives nothing if a limit is reached. Dispose of the result once. */
  take(name: string): Disposable | undefined {
    if ((this.#counts.get(name) ?? 0) >= this.#maxEach || this.#total >= this.#maxInAll) return undefined;
    this.#add(name, 1);
    return { [Symbol.dispose]: () => this.#add(name, -1) };
  }

  #add(name: string, change: number): void {
    const count = (this.#counts.get(name) ?? 0) + change;
    this.#total += change;
    if (count > 0) this.#counts.set(name, count);
    else this.#counts.delete(name);
  }
}
