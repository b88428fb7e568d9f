import type { Tables } from "@kilnbox/database";
import { HOUR_MS, Money, parseMoney } from "@kilnbox/model";
import { z } from "zod";

export type Row = Tables["usage"];

/** A rate that is absent is zero. */
export const Rates = z
  .object({
    sandboxHour: Money,
    cpuHour: Money,
    memoryGbHour: Money,
    diskGbHour: Money,
    usedCpuHour: Money,
    egressGb: Money,
    storedGbHour: Money,
    volumeGbHour: Money,
    imageGbHour: Money,
  })
  .partial();
export type Rates = z.infer<typeof Rates>;
export type Meter = keyof Rates;
export const METERS = Rates.keyof().options;

/** What a plan has beside its rates. */
export const PlanTerms = z
  .object({
    monthlyFee: Money,
    includedCredit: Money,
    ratesByRuntime: z.record(z.string(), Rates),
    ratesByImage: z.record(z.string(), Rates),
  })
  .partial();
export type PlanTerms = z.infer<typeof PlanTerms>;

const HOUR = BigInt(HOUR_MS);
const GB = 2n ** 30n;

/** How many of a meter's quantity make the unit that its rate is for. */
export const UNITS: Record<Meter, bigint> = {
  sandboxHour: HOUR,
  cpuHour: 1000n * HOUR,
  memoryGbHour: 1024n * HOUR,
  diskGbHour: HOUR,
  usedCpuHour: 1000n * HOUR,
  egressGb: GB,
  storedGbHour: GB * HOUR,
  volumeGbHour: GB * HOUR,
  imageGbHour: GB * HOUR,
};

/** Every unit divides this, so a cost is a whole number of 1/COMMON trillionths, and nothing is lost before rounding. */
const COMMON = 1000n * GB * HOUR;
const BILLIONTH = 1000n * COMMON;
const rounded = (exact: bigint): bigint => (exact + BILLIONTH / 2n) / BILLIONTH;

/** The rates that a plan has for one runtime and image. */
export interface RateCard {
  planId: string | undefined;
  rates: Rates;
  /** For each rate that isn't the plan's general one, what it is for. */
  special: Partial<Record<Meter, { runtime?: string; image?: string }>>;
  /** The exact cost of one of each quantity that has a rate. */
  weights: [Meter, bigint][];
}

export interface Tariff {
  fromMs: number;
  cardFor(row: Pick<Row, "runtime" | "image">): RateCard;
}

/** An image's rate goes over a runtime's, and that over the general one. */
export function tariffOf(planId: string | undefined, fromMs: number, prices: PlanTerms & { rates: Rates }): Tariff {
  const byRuntime = new Map(Object.entries(prices.ratesByRuntime ?? {}));
  const byImage = new Map(Object.entries(prices.ratesByImage ?? {}));
  const cards = new Map<string, RateCard>();
  function makeCard(runtime: string, image: string): RateCard {
    const [ofRuntime = {}, ofImage = {}] = [byRuntime.get(runtime), byImage.get(image)];
    const card: RateCard = { planId, rates: { ...prices.rates, ...ofRuntime, ...ofImage }, special: {}, weights: [] };
    for (const meter of METERS) {
      const weight = (parseMoney(card.rates[meter] ?? "0") * COMMON) / UNITS[meter];
      if (weight > 0n) card.weights.push([meter, weight]);
      if (ofImage[meter] ?? ofRuntime[meter]) card.special[meter] = ofImage[meter] ? { image } : { runtime };
    }
    return card;
  }
  return {
    fromMs,
    cardFor({ runtime, image }) {
      const name = `${runtime}/${image}`;
      const card = cards.get(name) ?? makeCard(runtime ?? "", image ?? "");
      cards.set(name, card);
      return card;
    },
  };
}

const FREE = tariffOf(undefined, 0, { rates: {} });

/** A part of a row, within one hour and under one plan. */
export interface Slice {
  row: Row;
  fromMs: number;
  toMs: number;
  card: RateCard;
  quantities: Record<Meter, bigint>;
  /** In billionths. Those of the meters add up to `cost`. */
  costs: Partial<Record<Meter, bigint>>;
  cost: bigint;
}

function quantitiesOf(row: Row, fromMs: number, toMs: number): Record<Meter, bigint> {
  const ms = BigInt(toMs - fromMs);
  // Whole at each instant, so that the parts of a row add up to it.
  const by = (total: number, atMs: number): bigint =>
    (BigInt(total) * BigInt(atMs - row.start_ms)) / BigInt(row.duration_ms);
  const prorated = (total: number): bigint =>
    toMs - fromMs === row.duration_ms ? BigInt(total) : by(total, toMs) - by(total, fromMs);
  return {
    sandboxHour: row.kind === "sandbox" ? ms : 0n,
    cpuHour: ms * BigInt(row.milli_cpu),
    memoryGbHour: ms * BigInt(row.memory_mb),
    diskGbHour: ms * BigInt(row.disk_gb),
    usedCpuHour: prorated(row.cpu_us),
    egressGb: prorated(row.egress_bytes),
    storedGbHour: ms * BigInt(row.stored_bytes),
    volumeGbHour: row.kind === "volume" ? ms * BigInt(row.held_bytes) : 0n,
    imageGbHour: row.kind === "image" ? ms * BigInt(row.held_bytes) : 0n,
  };
}

/**
 * Prices the part of a row that is in a window, under tariffs in order of time. A slice costs its resource's rounded total
 * at its end less that at its start. So however usage is cut up or grouped, the parts add up to the whole.
 */
export function priceRow(
  row: Row,
  tariffs: Tariff[],
  window = { fromMs: 0, toMs: Number.POSITIVE_INFINITY },
): { slices: Slice[]; carry: string } {
  const slices: Slice[] = [];
  const endMs = Math.min(row.start_ms + row.duration_ms, window.toMs);
  let exact = BigInt(row.carry);
  for (let fromMs = row.start_ms; fromMs < endMs; ) {
    const index = tariffs.findLastIndex((each) => each.fromMs <= fromMs);
    const card = (tariffs[index] ?? FREE).cardFor(row);
    const before = fromMs < window.fromMs;
    const nextHourMs = fromMs - (fromMs % HOUR_MS) + HOUR_MS;
    const toMs = Math.min(endMs, nextHourMs, tariffs[index + 1]?.fromMs ?? endMs, before ? window.fromMs : endMs);
    const quantities = quantitiesOf(row, fromMs, toMs);
    const costs: Slice["costs"] = {};
    const atStart = rounded(exact);
    let total = atStart;
    for (const [meter, weight] of card.weights) {
      exact += weight * quantities[meter];
      const next = rounded(exact);
      costs[meter] = next - total;
      total = next;
    }
    if (!before) slices.push({ row, fromMs, toMs, card, quantities, costs, cost: total - atStart });
    fromMs = toMs;
  }
  return { slices, carry: (exact % BILLIONTH).toString() };
}

const Labels = z.record(z.string(), z.string());

export const labelsOf = ({ labels }: Pick<Row, "labels">): Record<string, string> => Labels.parse(JSON.parse(labels));

/** A label may be named "constructor". */
export function labelOf(row: Pick<Row, "labels">, label: string): string | undefined {
  const labels = labelsOf(row);
  return Object.hasOwn(labels, label) ? labels[label] : undefined;
}
