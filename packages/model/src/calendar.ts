import { HOUR_MS } from "./limits.ts";

// Billing goes by UTC.

export const hourStart = (ms: number): number => ms - (ms % HOUR_MS);

export function monthStart(ms: number, monthsLater = 0): number {
  const date = new Date(ms);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + monthsLater);
}

/** As YYYY-MM. */
export const monthName = (ms: number): string => new Date(ms).toISOString().slice(0, 7);
