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
