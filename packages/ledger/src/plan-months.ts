import { monthStart, parseCost } from "@kilnbox/model";
import type { Plan } from "./plans.ts";

export interface Window {
  fromMs: number;
  toMs: number;
}

/** The part of a calendar month for which a plan is in effect. */
export interface PlanMonth extends Window {
  plan: Plan;
}

/** Cuts a window at the start of each month and of each plan. Time before the first plan is left out. */
export function planMonths(plans: Plan[], window: Window): PlanMonth[] {
  return plans.flatMap((plan, index) => {
    const endMs = Math.min(window.toMs, plans[index + 1]?.effectiveMs ?? window.toMs);
    const parts: PlanMonth[] = [];
    for (let fromMs = Math.max(window.fromMs, plan.effectiveMs); fromMs < endMs; fromMs = monthStart(fromMs, 1))
      parts.push({ plan, fromMs, toMs: Math.min(endMs, monthStart(fromMs, 1)) });
    return parts;
  });
}

/** The part of a monthly amount that falls in a window within one month, in billionths. A month's parts add up to the whole. */
export function prorate(monthly: string, { fromMs, toMs }: Window): bigint {
  const startMs = monthStart(fromMs);
  const by = (atMs: number): bigint =>
    (parseCost(monthly) * BigInt(atMs - startMs)) / BigInt(monthStart(fromMs, 1) - startMs);
  return by(toMs) - by(fromMs);
}

export const feesIn = (plans: Plan[], window: Window): (PlanMonth & { amount: bigint })[] =>
  planMonths(plans, window)
    .map((part) => ({ ...part, amount: prorate(part.plan.monthlyFee ?? "0", part) }))
    .filter(({ amount }) => amount > 0n);
