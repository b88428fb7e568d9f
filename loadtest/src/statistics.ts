export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** One sample after another. */
export async function medianOf(count: number, signal: AbortSignal, sample: () => Promise<number>): Promise<number> {
  const values: number[] = [];
  while (values.length < count) {
    signal.throwIfAborted();
    values.push(await sample());
  }
  return median(values);
}

export async function timeMs(work: () => Promise<boolean>): Promise<number> {
  const startedMs = performance.now();
  if (!(await work())) throw new Error("A measured call gave the wrong answer.");
  return performance.now() - startedMs;
}

/** The least value that so many percent are no greater than. */
export function percentile(values: number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1] ?? Number.NaN;
}

/** The medians of two measures that take turns, after a round that is thrown away, so that what else the host does falls on both alike. */
export async function compare(
  rounds: number,
  signal: AbortSignal,
  bare: () => Promise<number>,
  ours: () => Promise<number>,
): Promise<[number, number]> {
  const taken: [number, number][] = [];
  while (taken.length <= rounds) {
    signal.throwIfAborted();
    taken.push([await bare(), await ours()]);
  }
  return [median(taken.slice(1).map(([value]) => value)), median(taken.slice(1).map(([, value]) => value))];
}

/** So many times, a few at once. */
export async function repeat<T>(
  count: number,
  atOnce: number,
  signal: AbortSignal,
  work: (index: number) => Promise<T>,
): Promise<T[]> {
  const results: T[] = [];
  let begun = 0;
  const worker = async (): Promise<void> => {
    while (begun < count) {
      signal.throwIfAborted();
      results.push(await work(begun++));
    }
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
  return results;
}
