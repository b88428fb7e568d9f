import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "@kilnbox/errors";
import { Undo } from "@kilnbox/errors/undo";
import { createLogger } from "@kilnbox/telemetry";
import type { Assets } from "../host/assets.ts";
import { removeCgroupRoot } from "../host/cgroup-setup.ts";
import { Lease } from "../host/lease.ts";
import { reconnect, recoverInstance } from "../instances/instance.ts";
import { SlotNumbers } from "../network/addresses.ts";
import { makeRuntimes } from "../runtimes/registry.ts";
import { Runtimes } from "../runtimes/runtimes.ts";
import { restarting } from "../sandboxes/errors.ts";
import { type RecoveryServices, recover, recoverUsage } from "../sandboxes/recover.ts";
import { Sandbox } from "../sandboxes/sandbox.ts";
import { saveAsPaused } from "../sandboxes/save.ts";
import type { SaveServices } from "../sandboxes/services.ts";
import { slotOf } from "../sandboxes/state.ts";
import { freeze, wake } from "../sandboxes/suspend.ts";
import { Slots } from "../slots/slots.ts";
import { eraseJournal } from "../storage/journal.ts";
import { openDataFolder } from "./data-folder.ts";

/** `pause` keeps every sandbox, `purge` none, and `ifIdle` does nothing at all to a node that has a guest. */
export type ReclaimMode = "pause" | "purge" | "ifIdle";

/** Removes all that a stopped node has on the host but its data folder. Says how many sandboxes it has, or had. */
export async function reclaimNode(dataDir: string, assets: Assets, mode: ReclaimMode): Promise<number> {
  await using opened = await openDataFolder(dataDir, assets, createLogger("node", "silent"));
  const { journal, network, host } = opened;
  if (mode !== "ifIdle") new Lease(journal, host.launcher).lift();
  const block = await network.ownBlock();
  const slots = new Slots(journal, network, new SlotNumbers(block ?? 0));
  try {
    const options = { host, slots, dir: journal.dir, acceleration: "auto", writeLimit: undefined } as const;
    const runtimes = new Runtimes(makeRuntimes(options));
    const folder = { ...opened, slots, runtimes, block };
    // A purge must work whatever the records say.
    const count = mode === "purge" ? await journal.sandboxes.count() : await putAway(folder, mode);
    if (count === undefined) return 0;
    const left = await journal.slots();
    await Promise.all(
      left.map(({ id, slot }) =>
        slot && slot.slot.block === block ? slots.adopt(id, slot).release() : slots.sweep(id),
      ),
    );
    await removeCgroupRoot(journal.cgroupRoot, host.launcher);
    await network.close();
    for (const runtime of runtimes.all) await runtime.uninstall?.();
    if (mode === "purge") await host.pins.releaseAll();
    return count;
  } finally {
    slots.close();
  }
}

/** Removes a stopped node altogether, and says how many sandboxes it had. */
export async function eraseNode(dataDir: string, assets: Assets): Promise<number> {
  if (!existsSync(join(dataDir, "node.json"))) throw new Error(`There is no node in ${dataDir}. Give its --data-dir.`);
  const count = await reclaimNode(dataDir, assets, "purge");
  await eraseJournal(dataDir);
  return count;
}

/** Gives nothing if the node must be left as it is. */
async function putAway(folder: RecoveryServices, mode: ReclaimMode): Promise<number | undefined> {
  const recovered = await recover(folder);
  const usage = await recoverUsage(folder.journal.dir, recovered, folder.log);
  const sandboxes = recovered.sandboxes.map(({ details, state }) => new Sandbox({ ...folder, usage }, details, state));
  try {
    if (mode === "ifIdle" && sandboxes.some(({ settled }) => slotOf(settled))) return undefined;
    const failures: string[] = [];
    for (const sandbox of sandboxes)
      await save(sandbox).catch((error: unknown) => failures.push(`${sandbox.spec.id}: ${messageOf(error)}`));
    if (failures.length === 0) return sandboxes.length;
    throw new Error(
      `These sandboxes couldn't be paused, and are as they were. Mend the cause and run \`down\` again, or run \`up\` and delete them.\n${failures.join("\n")}`,
    );
  } finally {
    for (const sandbox of sandboxes) sandbox.hangUp(sandbox.settled, restarting());
    await usage.close();
  }
}

/** Memory that its runtime can't save can't outlast the slot either, so only the disk of such a sandbox is kept. */
async function save(sandbox: Sandbox<SaveServices>): Promise<void> {
  const { runtimes, diskSpace, log } = sandbox.services;
  const state = sandbox.settled;
  if (state.phase === "saved") return;
  if (state.phase === "frozen") {
    await sandbox.commit({ phase: "saved", pause: state.pause }, { memory: false });
    return state.slot.release();
  }
  // Before it is woken, since a container must not write to a full disk.
  diskSpace.require();
  const instance =
    state.phase === "running"
      ? state.instance
      : await reconnect(await recoverInstance(runtimes, state.slot, sandbox.spec));
  await using undo = new Undo(log);
  if (state.phase === "suspended") undo.defer(() => freeze(sandbox, instance));
  await wake(sandbox, instance);
  const memory = instance.runtime.capabilities.savesMemory;
  await saveAsPaused(sandbox, instance, { memory, reason: "Its node was stopped." });
  undo.keep();
  await instance.slot.release();
}
