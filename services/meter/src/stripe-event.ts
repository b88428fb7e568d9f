import { hasCode } from "@kilnbox/errors";
import type { StripePeriod } from "@kilnbox/ledger";
import { z } from "zod";

/** For all the requests of one try together. */
export const TIMEOUT_MS = 20_000;
/** Stripe finalizes an invoice an hour after its period ends. This leaves it some minutes to process an event. */
const ON_TIME_MS = 45 * 60_000;
/** How many idempotency keys a period has. Once each holds a failure, the event goes with its identifier alone. */
const MAX_KEYS = 5;

export interface StripeAccount {
  key: string;
  url: string;
  eventName: string;
}

/** `refused` and `unknown` wait for the operator. `not_taken` and `in_doubt` are tried again. Stripe may have the second of each. */
export interface Outcome {
  result: "sent" | "refused" | "unknown" | "not_taken" | "in_doubt";
  error?: string;
}

const Failure = z.object({ type: z.string(), code: z.string(), message: z.string() }).partial();
const Refusal = z.object({ error: Failure });

interface Answer extends z.infer<typeof Failure> {
  status: number;
  /** It is what Stripe saved of an earlier request with the same idempotency key. */
  replayed: boolean;
}

const isTaken = ({ status, code }: Answer): boolean => status < 300 || code === "duplicate_meter_event";
/** The key holds the answer to a request with other parameters, and this request wasn't run. */
const isMismatch = ({ status, type }: Answer): boolean => status === 400 && type === "idempotency_error";

async function post(
  { key, url, eventName }: StripeAccount,
  period: StripePeriod,
  { dated, idempotencyKey, signal }: { dated: boolean; idempotencyKey: string | undefined; signal: AbortSignal },
): Promise<Answer> {
  const response = await fetch(`${url}/v1/billing/meter_events`, {
    method: "POST",
    headers: { authorization: `Bearer ${key}`, ...(idempotencyKey && { "idempotency-key": idempotencyKey }) },
    body: new URLSearchParams({
      event_name: eventName,
      identifier: period.id,
      ...(dated && { timestamp: String(Math.ceil(period.to_ms / 1000) - 1) }),
      "payload[stripe_customer_id]": period.customer,
      "payload[value]": period.cost,
    }),
    redirect: "error",
    signal,
  });
  return {
    ...Refusal.safeParse(await response.json().catch(() => ({}))).data?.error,
    status: response.status,
    replayed: response.headers.get("idempotent-replayed") === "true",
  };
}

function outcomeOf({ status, message = "" }: Answer, mayHaveArrived: boolean): Outcome {
  // An answer to a wrong key quotes a part of it.
  const error = `Stripe answered ${status}. ${status === 400 ? message.replaceAll("\0", "").slice(0, 300) : ""}`.trim();
  // Stripe refuses a repeated identifier with a 400 that has no code, so a refusal says nothing of an earlier try.
  if (status === 400) return { result: mayHaveArrived ? "unknown" : "refused", error };
  // With a 409, another request with this idempotency key is still running.
  return { result: status >= 500 || status === 409 ? "in_doubt" : "not_taken", error };
}

/**
 * Makes one try at sending a period as a meter event. The event's identifier keeps Stripe from counting it twice, and an
 * idempotency key has Stripe repeat an answer that was lost. A key repeats a failure too, so such a key is passed over for the
 * next. The keys follow from the period's id, so they are the same after a crash or a restore of the database.
 */
export async function sendEvent(account: StripeAccount, period: StripePeriod, nowMs: number): Promise<Outcome> {
  // Stripe accepts an event that is dated in a finalized invoice's period, and never bills it. Any customer may have renewed
  // since this period ended, so a late event goes without a date, and Stripe counts it in the billing period that is open.
  const dated = nowMs - period.to_ms < ON_TIME_MS;
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  let mayHaveArrived = period.in_doubt_ms !== null;
  try {
    for (let index = 0; ; index++) {
      const idempotencyKey = index < MAX_KEYS ? `kilnbox-${period.id}-${index}` : undefined;
      let answer = await post(account, period, { dated, idempotencyKey, signal });
      // The period has become late since the key was used. The earlier request only fetches its saved answer.
      if (isMismatch(answer)) answer = await post(account, period, { dated: !dated, idempotencyKey, signal });
      if (isTaken(answer)) return { result: "sent" };
      if (!idempotencyKey || !(answer.replayed || isMismatch(answer))) return outcomeOf(answer, mayHaveArrived);
      // A request that failed with a 500 may have taken effect. After a change of the event's name, no saved answer can be read.
      mayHaveArrived ||= answer.status >= 500 || isMismatch(answer);
    }
  } catch (error) {
    const unsent =
      error instanceof Error &&
      hasCode(error.cause, "ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "ENETUNREACH", "UND_ERR_CONNECT_TIMEOUT");
    return unsent
      ? { result: "not_taken", error: "Stripe can't be reached." }
      : { result: "in_doubt", error: "Stripe gave no answer." };
  }
}
