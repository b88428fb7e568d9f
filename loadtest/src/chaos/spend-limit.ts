import { hasCode } from "@kilnbox/errors";
import { Account, type SandboxSettings } from "@kilnbox/sdk";
import pRetry from "p-retry";
import { BUDGET_MS, type Start, startAgain, stopDeadline } from "./overspending.ts";
import type { TrackedSandbox } from "./tracked-sandbox.ts";
import type { Trial } from "./trial.ts";
import type { User } from "./workload.ts";

const MAX_CREATES = 5;
const LABEL = "buyer";

/** Prices a second at one unit, and gives each value of a label a spend limit. Call it before anything runs. */
export async function setSpendLimits({ bed }: Trial): Promise<void> {
  await bed.admin.createPlan("default", { rates: { sandboxHour: "3600" } });
  await new Account(bed.connection).setLimit({ label: LABEL, maxSpend: String(BUDGET_MS / 1000) });
}

/** Starts a sandbox that has a spend limit to itself. Its bill is judged with the ledger, by `overspending`. */
export function startSpender(trial: Trial, user: User, settings?: SandboxSettings): Promise<TrackedSandbox> {
  async function start(): Promise<TrackedSandbox> {
    const askedAtMs = performance.now();
    const sandbox = await user.create({ ...settings, metadata: { [LABEL]: crypto.randomUUID() } });
    trial.spenders.set(sandbox.box.id, { askedAtMs, answeredAtMs: performance.now() });
    return sandbox;
  }
  return pRetry(start, {
    retries: MAX_CREATES - 1,
    minTimeout: 0,
    // A create whose answer was lost has run, and may have spent the limit before it was repeated.
    shouldRetry: ({ error }) => hasCode(error, "spend_limit_reached"),
  });
}

function startOf({ spenders }: Trial, { box }: TrackedSandbox): Start {
  const start = spenders.get(box.id);
  if (!start) throw new Error(`Sandbox ${box.id} has no spend limit.`);
  return start;
}

/** Waits until it doesn't run and `alsoHolds`, for as long as its spend limit allows. */
export function untilStopped(trial: Trial, sandbox: TrackedSandbox, alsoHolds = async () => true): Promise<void> {
  const { box } = sandbox;
  return sandbox.attempt(async () => {
    for (; ; await trial.sleep(300)) {
      const late = performance.now() > stopDeadline(startOf(trial, sandbox), trial.outages);
      const holds = await alsoHolds();
      const { state } = await trial.callWithRetries("describe", (options) => box.refresh(options));
      if (holds && ["paused", "killed", "failed"].includes(state)) return;
      if (!late) continue;
      trial.problems.add(`Sandbox ${box.id} is ${state}, and its spend limit should have stopped it by now.`);
      return;
    }
  });
}

async function wakeIsRefused(trial: Trial, { box }: TrackedSandbox): Promise<boolean> {
  try {
    await trial.callWithRetries("resume", (options) => box.resume(options));
    return false;
  } catch (error) {
    if (hasCode(error, "spend_limit_reached")) return true;
    throw error;
  }
}

/** Wakes one that has stood still for another reason since `sinceMs`, and counts the time until its limit from that wake. */
export function wakeSpender(trial: Trial, sandbox: TrackedSandbox, sinceMs: number): Promise<void> {
  return sandbox.attempt(() => startAgain(startOf(trial, sandbox), sinceMs, () => wakeIsRefused(trial, sandbox)));
}

/** Keeps trying to wake it, until the limit has stopped it and refuses that. Then deletes it. */
export async function spendToLimit(trial: Trial, sandbox: TrackedSandbox): Promise<void> {
  await untilStopped(trial, sandbox, () => wakeIsRefused(trial, sandbox));
  sandbox.changes++;
  await sandbox.delete();
}
