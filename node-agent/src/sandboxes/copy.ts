import { ServiceError } from "@kilnbox/errors";
import { LIMITS, newId } from "@kilnbox/model";
import type { Instance } from "../instances/instance.ts";
import type { SandboxCopy, SnapshotRequest, Taken } from "../snapshots/snapshots.ts";
import { savedStateOf } from "../storage/records.ts";
import { keepsNoData } from "./errors.ts";
import { resume } from "./resume.ts";
import type { Sandbox } from "./sandbox.ts";
import { stopAndSave } from "./stop.ts";
import { wake } from "./suspend.ts";

// Forks, snapshots and checkpoints all begin with a copy. Unlike the other changes, these take the sandbox's lock themselves.

/** Fills a saved state with the sandbox as it is now, without waking it. It is for the caller to seal, or to remove. */
export function copySandbox(sandbox: Sandbox, name: string, { memory }: { memory: boolean }): Promise<SandboxCopy> {
  const { savedStates, diskSpace } = sandbox.services;
  return sandbox.call(undefined, async () => {
    const before = sandbox.settled;
    // A suspended one has nothing saved to copy.
    if (before.phase === "suspended")
      await (before.suspension.resumesItself
        ? resume(sandbox, { memory: true })
        : stopAndSave(sandbox, before, { memory: true }));
    const { details, settled } = sandbox;
    if (settled.phase === "running") return copyRunning(sandbox, settled.instance, name, memory);
    if (!memory)
      throw new ServiceError("paused", "A snapshot of the disk alone needs its sandbox running. Resume it first.");
    const own = await savedStates.open(savedStateOf(details), { memory: true });
    diskSpace.require(settled.phase === "frozen" ? await savedStates.sizeBytes(own) : 0);
    await savedStates.share(own, name, { copy: settled.phase === "frozen" });
    return { details, manifest: own.manifest, stoppedMs: 0 };
  });
}

async function copyRunning(sandbox: Sandbox, instance: Instance, name: string, memory: boolean): Promise<SandboxCopy> {
  const { savedStates, diskSpace } = sandbox.services;
  const { runtime, handle, guest } = instance;
  const options = { memory: memory && runtime.capabilities.savesMemory, carryOn: true };
  diskSpace.require(await handle.bytesToSave(options));
  const dir = await savedStates.begin(name);
  const { manifest, suspendedAtMs } = await handle.save(guest, dir, options).finally(() => wake(sandbox, instance));
  return { details: sandbox.details, manifest, stoppedMs: performance.now() - suspendedAtMs };
}

export function takeSnapshot(sandbox: Sandbox, request: SnapshotRequest, options: { memory: boolean }): Promise<Taken> {
  if (sandbox.spec.ephemeral) return Promise.reject(keepsNoData());
  return sandbox.services.snapshots.take(request, () => copySandbox(sandbox, request.id, options));
}

export async function takeCheckpoint(sandbox: Sandbox): Promise<void> {
  await takeSnapshot(sandbox, { id: newId("t"), kind: "checkpoint", poolSize: 0 }, { memory: true });
  const { state } = sandbox;
  const deleted = state.phase === "ended" && state.status.state === "killed" && !state.departed;
  await sandbox.services.snapshots.removeCheckpoints(sandbox.spec, deleted ? 0 : LIMITS.maxCheckpoints);
}
