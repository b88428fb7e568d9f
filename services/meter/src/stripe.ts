import type { StripePeriods } from "@kilnbox/ledger";
import { HOUR_MS } from "@kilnbox/model";
import type { Logger } from "@kilnbox/telemetry";
import { type StripeAccount, sendEvent, TIMEOUT_MS } from "./stripe-event.ts";

/** Stripe keeps an identifier and an idempotency key for 24 hours. After that, an event that may have arrived is never sent again. */
const REMEMBERED_MS = 23 * HOUR_MS;
const MAX_WAIT_MS = 600_000;
const AT_ONCE = 8;

export interface StripeConfig extends StripeAccount {
  periodMs: number;
}

/** Sends each customer's cost for each complete period as one meter event, in billionths of the organization's currency. */
export async function pushToStripe(
  periods: StripePeriods,
  config: StripeConfig,
  { signal, log }: { signal: AbortSignal; log: Logger },
  now = Date.now,
): Promise<void> {
  for (const { orgId, err } of await periods.close(config.periodMs))
    log.error({ err, orgId }, "an organization's usage could not be added up for Stripe");
  const work = async (): Promise<void> => {
    while (!signal.aborted) {
      const leaseMs = now() + 2 * TIMEOUT_MS;
      const period = await periods.lease(now(), leaseMs);
      if (!period) return;
      const forgotten = period.in_doubt_ms !== null && now() - period.in_doubt_ms > REMEMBERED_MS;
      const { result, error = null } = forgotten
        ? ({ result: "unknown", error: "It may have arrived, too long ago for Stripe to know a repeat." } as const)
        : await sendEvent(config, period, now());
      if (error) log.warn({ periodId: period.id, orgId: period.org_id, result }, "a period wasn't sent to Stripe");
      if (result !== "not_taken" && result !== "in_doubt") {
        await periods.settle(period.id, leaseMs, { state: result, error });
        continue;
      }
      // The longer it has gone on, the longer the wait.
      const due_ms = now() + Math.round(Math.min(Math.max(1000, (now() - period.to_ms) / 10), MAX_WAIT_MS));
      return periods.settle(period.id, leaseMs, {
        due_ms,
        error,
        ...(result === "not_taken" && { in_doubt_ms: period.in_doubt_ms }),
      });
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}
