import { type LoadReport, PERCENTILES, type Percentile, summarize } from "./report.ts";

export interface Thresholds {
  /** In milliseconds, by MEASURE.PERCENTILE. */
  limits: Record<string, number>;
  /** The part of any measure's calls that may fail. */
  maxFailures: number;
}

const isPercentile = (text: string): text is Percentile => Object.hasOwn(PERCENTILES, text);

/** Throws for a limit on something that isn't measured. */
export function readLimits(
  { limits }: Thresholds,
  measures: string[],
): { name: string; key: Percentile; ms: number }[] {
  return Object.entries(limits).map(([text, ms]) => {
    const [, name = "", key = ""] = /^(.*)\.(.*)$/.exec(text) ?? [];
    if (measures.includes(name) && isPercentile(key)) return { name, key, ms };
    throw new Error(
      `There is no ${text} to limit. Name one of ${measures.join(", ")}, a dot, and one of ${Object.keys(PERCENTILES).join(", ")}.`,
    );
  });
}

export function breaches(report: LoadReport, thresholds: Thresholds): string[] {
  const limits = readLimits(thresholds, Object.keys(report.measures));
  return summarize(report).flatMap((summary) => {
    const { name, count, failures } = summary;
    const own = limits.filter((limit) => limit.name === name);
    if (count === 0) return own.length > 0 ? `Nothing was measured of ${name}.` : [];
    return [
      ...(failures > thresholds.maxFailures * count ? [`${failures} of ${count} ${name} failed.`] : []),
      ...own.flatMap(({ key, ms }) =>
        summary[key] > ms ? `${name}.${key} is ${summary[key].toFixed(1)} ms, over ${ms}.` : [],
      ),
    ];
  });
}
