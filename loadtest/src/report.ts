import { median } from "./statistics.ts";

type Spread = [least: number, most: number];

export interface Row {
  name: string;
  value: number;
  unit: "ms" | "MiB" | "requests/s" | "MiB/s" | "frames/s" | "% of a core" | "count";
  baseline?: string;
  ratio?: number;
  /** The most that the ratio may be, or the value if there is no baseline. */
  target?: number;
  /** The target is the least that it may be. */
  floor?: true;
  met?: boolean;
  /** Over several runs. */
  spread?: Spread;
  ratioSpread?: Spread;
}

export function baseline(name: string, value: number): Row {
  return { name, value, unit: "ms" };
}

export function against(base: Row, target: number | undefined, name: string, value: number): Row {
  const ratio = value / base.value;
  return {
    name,
    value,
    unit: base.unit,
    baseline: base.name,
    ratio,
    target,
    met: target === undefined ? undefined : ratio <= target,
  };
}

export function reaching(base: Row, target: number, name: string, value: number): Row {
  const ratio = value / base.value;
  return { name, value, unit: base.unit, baseline: base.name, ratio, target, floor: true, met: ratio >= target };
}

export function memory(name: string, value: number, target?: number): Row {
  return { name, value, unit: "MiB", target, met: target === undefined ? undefined : value <= target };
}

const spreadOf = (values: number[]): Spread => [Math.min(...values), Math.max(...values)];

/** Every run must have the same rows. A ratio is always of a figure to the baseline of its own run. */
export function acrossRuns(runs: Row[][]): Row[] {
  const [first = []] = runs;
  if (runs.length === 1) return first;
  return first.map((row, index) => {
    const values = runs.flatMap((rows) => rows[index]?.value ?? []);
    const ratios = runs.flatMap((rows) => rows[index]?.ratio ?? []);
    const own = { value: median(values), spread: spreadOf(values) };
    const relative = ratios.length > 0 ? { ratio: median(ratios), ratioSpread: spreadOf(ratios) } : undefined;
    const [judged, { target }] = [relative?.ratio ?? own.value, row];
    const met = target === undefined ? undefined : row.floor ? judged >= target : judged <= target;
    return { ...row, ...own, ...relative, met };
  });
}
