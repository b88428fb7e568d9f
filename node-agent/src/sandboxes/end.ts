import { Undo } from "@kilnbox/errors/undo";
import { type EndedStatus, writesToVolumes } from "@kilnbox/model";
import { retryBriefly } from "../host/retry.ts";
import { type DetachedInstance, reconnect, recoverInstance } from "../instances/instance.ts";
import { ifGone, type Slot } from "../slots/slots.ts";
import { savedStateOf } from "../storage/records.ts";
import { endedError } from "./errors.ts";
import { recordFailure } from "./failure.ts";
import type { Sandbox } from "./sandbox.ts";
import { type Settled, type Suspended, slotOf } from "./state.ts";
import { freeze, suspend, UNREACHABLE, wake } from "./suspend.ts";
import { recordOf } from "./views.ts";

/** Safe to repeat. With `departed`, only this copy ends, and nothing is said of it, since the sandbox may live on elsewhere. */
export async function end(sandbox: Sandbox, status: EndedStatus, departed?: true): Promise<void> {
  if (sandbox.state.phase === "ended") return;
  const { settled: old, spec } = sandbox;
  await letGo(sandbox, old);
  const ended = { phase: "ended", status, departed } as const;
  sandbox.become(ended);
  sandbox.hangUp(old, endedError(spec.id, ended));
  try {
    await discard(sandbox, old);
  } finally {
    if (slotOf(old)) sandbox.services.admission.charge(spec.shape, -1);
    sandbox.announce();
  }
}

/** Ends a sandbox whose guest has died, and keeps its disk. */
export async function fail(
  sandbox: Sandbox,
  slot: Slot,
  why: Parameters<typeof recordFailure>[3],
): Promise<EndedStatus> {
  // Keeping the disk can take seconds on a busy host.
  sandbox.services.usage.stopBilling(sandbox.spec.id);
  const { status, kept } = await recordFailure(sandbox.services, sandbox.details, slot.id, why);
  if (kept) sandbox.services.snapshots.adopt(kept);
  await end(sandbox, status);
  return status;
}

/** This copy is void. */
export const depart = (sandbox: Sandbox): Promise<void> =>
  end(sandbox, { state: "killed", reason: "It has moved." }, true);

/** Removes the slot and the saved state that a sandbox no longer rests on. */
export function discard({ services, details }: Sandbox, old?: Settled): Promise<unknown> {
  return Promise.all([old && slotOf(old)?.release(), services.savedStates.remove(savedStateOf(details))]);
}

/** Takes up a suspended sandbox's guest. If that has died, the sandbox ends. */
export async function recoverOrEnd(sandbox: Sandbox, { slot }: Suspended): Promise<DetachedInstance> {
  const found = await recoverInstance(sandbox.services.runtimes, slot, sandbox.spec).catch(ifGone);
  if (found) return found;
  const status = await fail(sandbox, slot, { reason: "Its machine stopped while it was suspended." });
  throw endedError(sandbox.spec.id, { phase: "ended", status });
}

/** Gives its volumes back, and erases its record. If that fails it is suspended, so that it isn't billed while it can't run. */
async function letGo(sandbox: Sandbox, old: Settled): Promise<void> {
  const { volumes, journal, runtimes, log } = sandbox.services;
  const { spec, pauses } = sandbox.details;
  const writer = writesToVolumes(spec);
  // A guest may have what it wrote in its cache alone.
  const woken =
    old.phase === "suspended" && writer
      ? await recoverInstance(runtimes, old.slot, spec).then(reconnect, ifGone)
      : undefined;
  await using undo = new Undo(log);
  undo.defer(() => (woken ? freeze(sandbox, woken) : suspend(sandbox, UNREACHABLE)));
  if (woken) await wake(sandbox, woken);
  await volumes.takeBack(recordOf(sandbox.details, old), old.phase === "running" ? old.instance : woken);
  await retryBriefly(() => journal.sandboxes.erase(spec.id, { durable: pauses > 0 || writer }));
  undo.keep();
}
