import { setTimeout as sleep } from "node:timers/promises";
import { Undo } from "@kilnbox/errors/undo";
import { runtimeOf, type SandboxSpec, type SavedState, TIERS } from "@kilnbox/model";
import type { Trace } from "@kilnbox/telemetry";
import { type SandboxDetails, SandboxRecord, savedStateOf } from "../storage/records.ts";
import { recordIn } from "../storage/remote-store.ts";
import { depart } from "./end.ts";
import { keepsNoData } from "./errors.ts";
import type { Sandbox } from "./sandbox.ts";
import type { SandboxServices } from "./services.ts";
import { isPaused, type Saved, staysStopped } from "./state.ts";
import { stopAndSave } from "./stop.ts";
import type { Uploader } from "./uploader.ts";
import { recordOf } from "./views.ts";

// A move has two halves: one node hands a sandbox over, and another imports it from the store.

/** Long enough for the catalogue to be changed. From then on it is the catalogue that keeps this copy asleep. */
const HAND_OVER_MS = 10_000;
const MOVING = "It is moving to another node.";

/**
 * Pauses a sandbox and stores it, and settles then. It keeps the lock while another node takes the sandbox over, so every call
 * waits. If no node does in time, the sandbox wakes here again.
 */
export function handOver(sandbox: Sandbox, uploader: Uploader, trace: Trace): Promise<void> {
  if (sandbox.spec.ephemeral) return Promise.reject(keepsNoData());
  return new Promise((stored, failed) => {
    const hold = async (): Promise<void> => {
      const [state, { signal }] = [sandbox.settled, sandbox.leaving];
      if (!isPaused(state))
        await stopAndSave(sandbox, state, {
          memory: true,
          reason: MOVING,
          wakeLater: staysStopped(state) ? undefined : true,
        });
      await uploader.uploadNow();
      stored();
      await sleep(HAND_OVER_MS, undefined, { signal }).catch(() => {});
      if (signal.aborted && !sandbox.detached) await depart(sandbox);
    };
    sandbox.call(trace, hold).catch(failed);
  });
}

/** The sandbox is another node's now, so its copy here is void. */
export function evict(sandbox: Sandbox): Promise<void> {
  sandbox.leaving.abort();
  return sandbox.locked(undefined, () => depart(sandbox));
}

/** Fetches a sandbox that the catalogue has given this node, and records it as paused here. */
export async function importSandbox(
  { remoteStore, journal, savedStates, diskSpace, admission, runtimes, log }: SandboxServices,
  saved: SavedState,
  spec: SandboxSpec,
): Promise<{ details: SandboxDetails; state: Saved }> {
  admission.requireOrganization(spec.orgId);
  const { home, ...old } = recordIn(saved, SandboxRecord);
  if (home.state !== "paused") throw new Error("The catalogue has a sandbox that isn't paused");
  // On a node that shares its kernel with no one, a container's disk goes on under a kernel of its own.
  const asked = spec.shape.isolation;
  const shape = { ...spec.shape, isolation: runtimes.serves(asked) ? asked : TIERS[asked].withOwnKernel };
  const details = {
    ...old,
    spec: { ...spec, shape, runtime: runtimes.choose({ shape, runtime: runtimeOf(old.spec) }).name },
    // A frozen guest's memory stays behind.
    memory: old.memory && !home.plotId,
    epoch: saved.epoch,
    version: saved.version + 1,
    recoveredFromMs: saved.recovered ? home.atMs : old.recoveredFromMs,
  };
  // It is offered again from here, which uploads nothing, and tells the catalogue that it has arrived.
  const pause = {
    atMs: home.atMs,
    reason: home.reason,
    offered: true,
    wake: saved.wake || (home.wake && !saved.recovered),
  };
  const state = { phase: "saved", pause } as const;

  await using undo = new Undo(log);
  await remoteStore.fetch(saved, savedStateOf(details), { durable: true });
  undo.defer(() => savedStates.remove(savedStateOf(details)));
  undo.defer(() => journal.sandboxes.erase(spec.id, { durable: false }), "a sandbox's record could not be removed");
  await journal.sandboxes
    .write(spec.id, recordOf(details, state), { durable: true })
    .catch((error: unknown) => Promise.reject(diskSpace.explain(error)));
  undo.keep();
  return { details, state };
}
