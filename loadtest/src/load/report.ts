import { build, decodeFromCompressedBase64, encodeIntoCompressedBase64, type Histogram } from "hdr-histogram-js";
import { z } from "zod";

export const PERCENTILES = { p50: 50, p90: 90, p99: 99, p999: 99.9, max: 100 } as const;
export type Percentile = keyof typeof PERCENTILES;

/** What all the generators of one run must agree on. */
export const Plan = z.object({
  scenario: z.string(),
  run: z.string(),
  /** Arrivals a second, over all generators. */
  rate: z.number(),
  durationMs: z.number(),
  size: z.int(),
  timeoutMs: z.number(),
  isolation: z.enum(["shared", "dedicated", "hardened"]).optional(),
  image: z.string().optional(),
  generators: z.int(),
});
export type Plan = z.infer<typeof Plan>;

const Second = z.object({ count: z.int(), failures: z.int(), sumMs: z.number(), maxMs: z.number() });
export type Second = z.infer<typeof Second>;

const Measure = z.object({
  /** HdrHistogram's compressed form, in microseconds. */
  histogram: z.string(),
  /** By the Unix second in which each was due. */
  seconds: z.record(z.string().regex(/^\d+$/), Second),
  /** By error code. */
  failures: z.record(z.string(), z.object({ count: z.int(), example: z.string() })),
});
export type Measure = z.infer<typeof Measure>;

export const LoadReport = z.object({
  format: z.literal(1),
  plan: Plan,
  /** Which generators' results these are, from 1. */
  shares: z.array(z.int()),
  interrupted: z.boolean(),
  /** Its sandboxes were those of simulated nodes. */
  simulated: z.boolean(),
  /** What its sandboxes turned out to be, such as "dedicated, kvm, from pool", and how many of each. */
  sandboxes: z.record(z.string(), z.int()),
  /** The latest that a generator was with an arrival, which is counted against the fleet. */
  lagMs: z.number(),
  measures: z.record(z.string(), Measure),
});
export type LoadReport = z.infer<typeof LoadReport>;

export const newHistogram = (): Histogram => build({ numberOfSignificantValueDigits: 3 });
export const histogramOf = ({ histogram }: Measure): Histogram => decodeFromCompressedBase64(histogram);

export interface Summary extends Record<Percentile, number> {
  name: string;
  count: number;
  failures: number;
}

export function summarize({ measures }: LoadReport): Summary[] {
  return Object.entries(measures).map(([name, measure]) => {
    const histogram = histogramOf(measure);
    const at = (key: Percentile): number => histogram.getValueAtPercentile(PERCENTILES[key]) / 1000;
    const failures = Object.values(measure.failures).reduce((sum, { count }) => sum + count, 0);
    return {
      name,
      count: histogram.totalCount,
      failures,
      p50: at("p50"),
      p90: at("p90"),
      p99: at("p99"),
      p999: at("p999"),
      max: at("max"),
    };
  });
}

function joined<T>(a: Record<string, T>, b: Record<string, T>, add: (a: T, b: T) => T): Record<string, T> {
  const all = new Map(Object.entries(a));
  for (const [key, value] of Object.entries(b)) {
    const known = all.get(key);
    all.set(key, known === undefined ? value : add(known, value));
  }
  return Object.fromEntries(all);
}

export const addSeconds = (a: Second, b: Second): Second => ({
  count: a.count + b.count,
  failures: a.failures + b.failures,
  sumMs: a.sumMs + b.sumMs,
  maxMs: Math.max(a.maxMs, b.maxMs),
});

function addMeasures(a: Measure, b: Measure): Measure {
  const histogram = newHistogram();
  for (const each of [a, b]) histogram.add(histogramOf(each));
  return {
    histogram: encodeIntoCompressedBase64(histogram),
    seconds: joined(a.seconds, b.seconds, addSeconds),
    failures: joined(a.failures, b.failures, (first, next) => ({ ...first, count: first.count + next.count })),
  };
}

/** Histograms are added, so the percentiles are those of all the calls together. */
export function mergeReports(a: LoadReport, b: LoadReport): LoadReport {
  const differing = Plan.keyof().options.filter((key) => a.plan[key] !== b.plan[key]);
  if (differing.length > 0)
    throw new Error(
      `These results differ in ${differing.join(", ")}. Give every generator the same flags, but for its --share.`,
    );
  const twice = a.shares.find((share) => b.shares.includes(share));
  if (twice) throw new Error(`Share ${twice} is there twice. Name each generator's results once.`);
  return {
    ...a,
    shares: [...a.shares, ...b.shares].sort((x, y) => x - y),
    interrupted: a.interrupted || b.interrupted,
    simulated: a.simulated || b.simulated,
    sandboxes: joined(a.sandboxes, b.sandboxes, (x, y) => x + y),
    lagMs: Math.max(a.lagMs, b.lagMs),
    measures: joined(a.measures, b.measures, addMeasures),
  };
}

/** What a reader must know before believing the figures. */
export function caveats({ simulated, interrupted, shares, plan, sandboxes, lagMs }: LoadReport): string[] {
  const all = {
    "SIMULATED: these sandboxes ran nothing. The figures are those of the gateway, Redis and NATS alone.": simulated,
    "These microVMs were emulated, so their times say little about KVM.":
      !simulated && Object.keys(sandboxes).some((kind) => kind.includes("emulated")),
    "The run was interrupted.": interrupted,
    [`These are the results of ${shares.length} of ${plan.generators} generators.`]: shares.length < plan.generators,
    [`A generator fell ${Math.round(lagMs)} ms behind, which is in these times. Share the run among more.`]:
      lagMs > 100,
  };
  return Object.keys(all).filter((text) => all[text]);
}
