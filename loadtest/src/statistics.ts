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
