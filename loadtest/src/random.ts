import { createHash } from "node:crypto";

/** The same names give the same choices. */
export class Random {
  readonly #name: string;
  #drawn = 0;

  constructor(...names: (string | number)[]) {
    this.#name = names.join("/");
  }

  /** From 0 up to 1. */
  next(): number {
    return (
      createHash("sha256")
        .update(`${this.#name}/${this.#drawn++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
  }

  between(low: number, high: number): number {
    return low + (high - low) * this.next();
  }

  pick<T>(items: Iterable<T>): T | undefined {
    const all = [...items];
    return all[Math.floor(this.next() * all.length)];
  }

  shuffled<T>(items: T[]): T[] {
    return items
      .map((item) => ({ item, order: this.next() }))
      .sort((a, b) => a.order - b.order)
      .map(({ item }) => item);
  }
}
