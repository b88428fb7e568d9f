import { Undo } from "@kilnbox/errors/undo";
import { inSpan } from "@kilnbox/telemetry";
import {
  type DetachedInstance,
  type Instance,
  type NewInstance,
  reconnect,
  recoverInstance,
} from "../instances/instance.ts";
import { planRestore } from "../instances/plan.ts";
import { startInstance } from "../instances/start.ts";
import { ifGone } from "../slots/slots.ts";
import { savedStateOf } from "../storage/records.ts";
import { claim } from "./claim.ts";
import { specOnWaking } from "./deadlines.ts";
import { discard, recoverOrEnd } from "./end.ts";
import { startSeconds } from "./metrics.ts";
import { admit, replaceInstance } from "./replace.ts";
import type { Sandbox } from "./sandbox.ts";
import type { Frozen, Suspended } from "./state.ts";
import { leaveSlot, stopAndSave } from "./stop.ts";
import { wake } from "./suspend.ts";
import { recordOf } from "./views.ts";

/** Gives the sandbox's instance, once it runs. With `memory: false`, one that isn't running boots from its disk. */
export async function resume(sandbox: Sandbox, { memory }: { memory: boolean }): Promise<Instance> {
  const state = sandbox.settled;
  if (state.phase === "running") return state.instance;
  sandbox.services.diskSpace.require();
  if (state.phase === "suspended") return resumeSuspended(sandbox, state, memory);

  await using undo = new Undo(sandbox.services.log);
  await claim(sandbox, undo);
  const thawed = state.phase === "frozen" && (await thawOrDrop(sandbox, state, memory));
  const instance = thawed || (await restore(sandbox, memory));
  undo.keep();
  return instance;
}

async function resumeSuspended(sandbox: Sandbox, state: Suspended, memory: boolean): Promise<Instance> {
  const found = await recoverOrEnd(sandbox, state);
  if (memory && !(await diskHasFailed(found))) return thaw(sandbox, state, found);
  await stopAndSave(sandbox, state, { memory: false });
  await sandbox.clearing;
  return restore(sandbox, memory);
}

/** A guest that waits for space can't have a broken disk, and couldn't answer while it is frozen. */
async function diskHasFailed({ runtime, handle }: DetachedInstance): Promise<boolean> {
  return !runtime.capabilities.waitsForSpace && (await handle.checkDisk({ flush: false })) === "failed";
}

/** If the frozen guest is gone, its disk has failed or its memory isn't wanted, the sandbox is left with its saved disk, and this gives nothing. */
async function thawOrDrop(sandbox: Sandbox, state: Frozen, memory: boolean): Promise<Instance | undefined> {
  const found = memory && (await recoverInstance(sandbox.services.runtimes, state.slot, sandbox.spec).catch(ifGone));
  // Its file system is still mounted, so a full host disk can break it. The check takes too long to make at every wake.
  const suspect = sandbox.services.diskSpace.mayHaveBeenShortSince(state.pause.atMs);
  if (found && !(suspect && (await diskHasFailed(found)))) return thaw(sandbox, state, found);
  await sandbox.commit({ phase: "saved", pause: state.pause }, { memory: false });
  leaveSlot(sandbox, state.slot);
  sandbox.announce();
  await sandbox.clearing;
  return undefined;
}

/**
 * The record goes first here, since the guest is about to write to the disk that its saved state holds. The connection goes last,
 * since a frozen guest accepts none, and has room for only a few that wait.
 */
async function thaw(sandbox: Sandbox, old: Frozen | Suspended, found: DetachedInstance): Promise<Instance> {
  const { egress, log } = sandbox.services;
  const before = sandbox.details;
  using _resuming = sandbox.during("resuming");
  await using undo = new Undo(log);
  // A change of its rules may have failed halfway.
  if (before.hadRules) await egress.apply(old.slot, before.spec, { fresh: false });
  const spec = specOnWaking(before.spec, old);
  await sandbox.write({ ...before, spec, home: { state: "running", plotId: old.slot.id } });
  undo.defer(() => {
    sandbox.details = { ...sandbox.details, spec: before.spec };
    return sandbox.write(recordOf(before, old));
  }, "a frozen sandbox is left recorded as running");
  const instance = await reconnect(found);
  undo.keep();
  sandbox.become({ phase: "running", instance });
  sandbox.clearAway(discard(sandbox));
  await wake(sandbox, instance);
  return instance;
}

async function restore(sandbox: Sandbox, memory: boolean): Promise<Instance> {
  await using undo = new Undo(sandbox.services.log);
  admit(sandbox, undo);
  using _resuming = sandbox.during("resuming");
  const timed = startSeconds.startTimer({ kind: "resume", isolation: sandbox.spec.shape.isolation });
  const instance = await inSpan("restore", sandbox.trace, () => startFromPause(sandbox, memory));
  timed();
  await replaceInstance(sandbox, instance, undo, { sameProcesses: instance.memory });
  return instance;
}

async function startFromPause({ services, details }: Sandbox, memory: boolean): Promise<NewInstance> {
  const { spec, identity } = details;
  const saved = await services.savedStates.open(savedStateOf(details), { memory });
  const plan = await planRestore(services, spec, saved);
  return startInstance(services, plan, { spec, identity });
}
