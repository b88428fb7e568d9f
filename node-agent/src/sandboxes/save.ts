import { Undo } from "@kilnbox/errors/undo";
import type { Instance } from "../instances/instance.ts";
import { DISK_FAILED, DiskFailure } from "../storage/faults.ts";
import { savedStateOf } from "../storage/records.ts";
import type { Sandbox } from "./sandbox.ts";
import type { SaveServices } from "./services.ts";
import type { Paused } from "./state.ts";
import { wake } from "./suspend.ts";

export interface PauseOptions {
  memory: boolean;
  /** If its user didn't ask for it. */
  reason?: string;
  /** It is paused only to be moved. */
  wakeLater?: true;
  /** Its disk has failed. That disk alone is kept, as it is. */
  salvage?: true;
}

/**
 * Saves a guest and commits its sandbox as paused. The guest is left suspended, for the caller to release unless the sandbox is
 * frozen. If this fails, the guest runs on and nothing has changed.
 */
export async function saveAsPaused(
  sandbox: Sandbox<SaveServices>,
  instance: Instance,
  options: PauseOptions,
): Promise<void> {
  const { diskSpace, log } = sandbox.services;
  if (!options.salvage)
    diskSpace.require(await instance.handle.bytesToSave({ memory: options.memory, carryOn: false }));
  await using undo = new Undo(log);
  undo.defer(() => wake(sandbox, instance), "a guest that couldn't be saved is suspended", {
    sandboxId: sandbox.spec.id,
  });
  await saveOnce(sandbox, instance, options).catch((error: unknown) => {
    if (!(error instanceof DiskFailure)) throw error;
    return saveOnce(sandbox, instance, { ...options, memory: false, salvage: true });
  });
  undo.keep();
}

async function saveOnce(
  sandbox: Sandbox<SaveServices>,
  { slot, runtime, handle, guest }: Instance,
  { memory, reason, wakeLater, salvage }: PauseOptions,
): Promise<void> {
  const { savedStates, diskSpace, log } = sandbox.services;
  const { savesMemory } = runtime.capabilities;
  const pause = { atMs: Date.now(), wake: wakeLater, reason: salvage ? DISK_FAILED : reason };
  const next: Paused = memory && !savesMemory ? { phase: "frozen", slot, pause } : { phase: "saved", pause };
  const changes = { memory, pauses: sandbox.details.pauses + 1 };
  const name = savedStateOf({ ...sandbox.details, ...changes });

  await using undo = new Undo(log);
  undo.defer(() => savedStates.remove(name));
  try {
    const options = { memory: memory && savesMemory, carryOn: false, salvage };
    const { manifest } = await handle.save(guest, await savedStates.begin(name), options);
    await savedStates.seal(name, manifest, { durable: true });
    await sandbox.commit(next, changes);
  } catch (error) {
    throw diskSpace.explain(error);
  }
  undo.keep();
}
