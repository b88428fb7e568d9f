import type { Outages } from "./outages.ts";

/** How long a sandbox may run past its spend limit, as docs/tenants.md gives it. */
export const SPEND_LAG_MS = 10_000;
/** The limit, as running time. */
export const BUDGET_MS = 2000;

/** When a sandbox was asked for, and when that was answered. It began to run between the two. */
export interface Start {
  askedAtMs: number;
  answeredAtMs: number;
}

/**
 * Counts the time again, for a sandbox that has stood still for another reason since `stoppedAtMs`. As with its create,
 * it begins to run at some time between now and the answer to `wake`.
 */
export async function startAgain(
  start: Start,
  stoppedAtMs: number,
  wake: () => Promise<unknown>,
  now = (): number => performance.now(),
): Promise<void> {
  start.askedAtMs += now() - stoppedAtMs;
  try {
    await wake();
  } finally {
    start.answeredAtMs = now();
  }
}

export const stopDeadline = ({ answeredAtMs }: Start, outages: Outages): number =>
  outages.deadline(answeredAtMs + BUDGET_MS, SPEND_LAG_MS);

/** Says what is wrong, if a sandbox is billed for more than its limit, the lag and the outages account for. */
export function overspending(id: string, start: Start, billedMs: number, outages: Outages): string | undefined {
  const allowedMs = Math.round(stopDeadline(start, outages) - start.askedAtMs);
  if (billedMs <= allowedMs) return undefined;
  return `Sandbox ${id} is billed for ${billedMs} ms, under a spend limit of ${BUDGET_MS} ms that may be passed up to ${allowedMs}.`;
}
