import type { Undo } from "@kilnbox/errors/undo";
import type { NewInstance } from "../instances/instance.ts";
import type { SandboxDetails } from "../storage/records.ts";
import { specOnWaking } from "./deadlines.ts";
import { discard } from "./end.ts";
import { interrupted } from "./errors.ts";
import type { Sandbox } from "./sandbox.ts";
import { slotOf } from "./state.ts";

// The steps that a resume from a saved state, a revert and a resize share.

/** Makes room for a new instance. A sandbox that has a slot is charged already. */
export function admit(sandbox: Sandbox, undo: Undo): void {
  const [{ admission }, { shape }] = [sandbox.services, sandbox.spec];
  if (slotOf(sandbox.settled)) return;
  admission.admit(shape);
  undo.defer(() => admission.charge(shape, -1));
}

/** Commits a sandbox as running on a new instance, which keeps all that `undo` holds, and clears away what it had before. */
export async function replaceInstance(
  sandbox: Sandbox,
  instance: NewInstance,
  undo: Undo,
  {
    sameProcesses,
    changes,
    how = "reverted",
  }: { sameProcesses: boolean; changes?: Partial<SandboxDetails>; how?: "reverted" | "restarted" },
): Promise<void> {
  const { acceleration, memory, guest, awake, slot } = instance;
  const old = sandbox.settled;
  undo.defer(() => slot.release(), "a slot is left for the next agent to remove");
  const spec = specOnWaking(changes?.spec ?? sandbox.spec, old);
  await sandbox.commit({ phase: "running", instance }, { ...changes, spec, acceleration, memory });
  undo.keep();
  if (!sameProcesses) sandbox.lineage++;
  sandbox.hangUp(old, interrupted(spec.id, how));
  sandbox.activity.outlast(guest, awake);
  sandbox.clearAway(discard(sandbox, old));
}
