import { type PoolSetting, type Shape, shapeKey } from "@kilnbox/model";
import { LRUCache } from "lru-cache";

const MEMORY_MS = 600_000;
/** How many sizes that have been asked for only once are remembered. */
const MAX_SEEN = 1000;

const differsOnlyInSize = (pooled: Shape, shape: Shape): boolean =>
  shapeKey({ ...pooled, cpu: shape.cpu, memoryMb: shape.memoryMb, diskGb: shape.diskGb }) === shapeKey(shape);

/**
 * Chooses the sizes that get a pool because creates ask for them. A size earns one with its second create in ten minutes, and keeps it
 * while creates go on. A newcomer never takes the place of another, so a tenant that runs through sizes can't empty everyone's pools.
 */
export class OtherSizes {
  readonly #limit: number;
  readonly #now: () => number;
  readonly #seenAtMs = new LRUCache<string, number>({ max: MAX_SEEN });
  readonly #chosen = new Map<string, { shape: Shape; askedAtMs: number }>();
  #operators = new Map<string, PoolSetting>();

  constructor(limit: number, now = (): number => performance.now()) {
    this.#limit = limit;
    this.#now = now;
  }

  note(shape: Shape): void {
    const [key, nowMs] = [shapeKey(shape), this.#now()];
    if (this.#boundOf(shape) === 0) return;
    const again = nowMs - (this.#seenAtMs.get(key) ?? Number.NEGATIVE_INFINITY) < MEMORY_MS;
    this.#seenAtMs.set(key, nowMs);
    if (this.#chosen.has(key) || (again && this.#chosen.size < this.#limit))
      this.#chosen.set(key, { shape, askedAtMs: nowMs });
  }

  /** The pools to keep beside the operator's. */
  beside(operators: PoolSetting[]): PoolSetting[] {
    this.#operators = new Map(operators.map((pool) => [shapeKey(pool.shape), pool]));
    for (const [key, { shape, askedAtMs }] of this.#chosen)
      if (this.#now() - askedAtMs >= MEMORY_MS || this.#boundOf(shape) === 0) this.#chosen.delete(key);
    return [...this.#chosen.values()].map(({ shape }) => ({ shape, min: 1, max: this.#boundOf(shape) }));
  }

  /** That of the operator's largest pool for the image and tier. It is 0 for a size that the operator has set, even to nothing. */
  #boundOf(shape: Shape): number {
    if (this.#operators.has(shapeKey(shape))) return 0;
    const alike = [...this.#operators.values()].filter((pool) => differsOnlyInSize(pool.shape, shape));
    return Math.max(0, ...alike.map(({ max }) => max));
  }
}
