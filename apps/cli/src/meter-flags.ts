import { InvalidArgumentError, type Option } from "commander";
import { durationMs, httpOrigin, setting } from "./flags.ts";

const HOUR_MS = 3_600_000;

/** The flags that `up` hands on to its meter. */
export interface MeterFlags {
  stripeKey?: string;
  stripeUrl?: string;
  stripeEventName?: string;
  stripePeriod?: number;
  keepUsage?: number;
}

function period(text: string): number {
  const ms = durationMs(text);
  if (ms % 1000 === 0 && (24 * HOUR_MS) % ms === 0) return ms;
  throw new InvalidArgumentError("Give a whole number of seconds that a day divides into, such as 15m or 1h.");
}

/** Spend limits need this month's usage, and invoices need last month's. */
function retention(text: string): number {
  const ms = durationMs(text);
  if (ms >= 62 * 24 * HOUR_MS) return ms;
  throw new InvalidArgumentError("Give 62d or more, so that this month's and last month's usage are kept.");
}

export function meterOptions(): Option[] {
  return [
    setting("--stripe-key <key>", "push usage to Stripe with this secret key"),
    setting("--stripe-url <url>", "where Stripe's API is, if not at its own address").argParser(httpOrigin),
    setting("--stripe-event-name <name>", "the Stripe meter's event name (default: kilnbox_cost)"),
    setting("--stripe-period <duration>", "how much time each event covers (default: 1h)").argParser(period),
    setting("--keep-usage <duration>", "delete usage that is older, such as 400d (default: keep it all)").argParser(
      retention,
    ),
  ];
}

export function stripeConfig({
  stripeKey: key,
  stripeUrl,
  stripeEventName,
  stripePeriod,
}: MeterFlags): { key: string; url: string; eventName: string; periodMs: number } | undefined {
  if (key && !/^[!-~]+$/.test(key))
    throw new Error("The Stripe key has spaces or other stray characters. Check KILNBOX_STRIPE_KEY.");
  if (key)
    return {
      key,
      url: stripeUrl ?? "https://api.stripe.com",
      eventName: stripeEventName ?? "kilnbox_cost",
      periodMs: stripePeriod ?? HOUR_MS,
    };
  if (stripeUrl || stripeEventName || stripePeriod)
    throw new Error("Stripe's settings do nothing without its key. Set KILNBOX_STRIPE_KEY.");
  return undefined;
}

/** As variables, since one is a secret. */
export function meterVariables({
  stripeKey,
  stripeUrl,
  stripeEventName,
  stripePeriod,
  keepUsage,
}: MeterFlags): Record<string, string | undefined> {
  return {
    KILNBOX_STRIPE_KEY: stripeKey,
    KILNBOX_STRIPE_URL: stripeUrl,
    KILNBOX_STRIPE_EVENT_NAME: stripeEventName,
    KILNBOX_STRIPE_PERIOD: stripePeriod === undefined ? undefined : `${stripePeriod}ms`,
    KILNBOX_KEEP_USAGE: keepUsage === undefined ? undefined : `${keepUsage}ms`,
  };
}
