import { isLive } from "@kilnbox/model";
import { recordSandboxEnd, recordSnapshotDeletion } from "./end-events.ts";
import type { Fleet } from "./fleet.ts";
import { copyToDirectory } from "./saved-reports.ts";

const FAILED = {
  state: "failed",
  reason: "Its node was declared dead, and it had never been paused and stored.",
  failure: { kind: "host_lost", console: "" },
} as const;

/**
 * Declares a node dead. What it had stored is left paused, for the controller to move; the rest fails. With `renewals`, only if it
 * has had no lease since that count. Safe to repeat, which finishes what a crash cut short.
 */
export async function declareDead(
  fleet: Pick<Fleet, "catalogue" | "directory" | "ledger" | "nodeRegistry">,
  nodeId: string,
  renewals?: number,
): Promise<void> {
  const { catalogue, directory, ledger, nodeRegistry } = fleet;
  const entries = await directory.sandboxes.onNode(nodeId);
  const running = entries
    .filter(({ status }) => isLive(status) && status.state !== "paused")
    .map(({ spec }) => spec.id);
  await catalogue.disown(nodeId, running, renewals);
  if ((await nodeRegistry.get(nodeId))?.state !== "dead") return;
  await directory.nodes.markUnreachable(nodeId);
  await ledger.intake.forgetNode(nodeId);
  await copyToDirectory(fleet, nodeId);

  const isStored = async (id: string): Promise<boolean> => ((await catalogue.head(id))?.state ?? "gone") !== "gone";
  for (const { spec } of entries) {
    if (await isStored(spec.id)) continue;
    await recordSandboxEnd(fleet, spec, FAILED);
    await directory.sandboxes.end(spec, FAILED, { ifNode: nodeId, ifRecoveries: spec.recoveries ?? 0 });
  }
  for (const { id, snapshot } of await directory.snapshots.onNode(nodeId)) {
    if (await isStored(id)) continue;
    if (snapshot)
      await recordSnapshotDeletion(fleet, snapshot, { reason: "Its node was declared dead before it was stored." });
    // One that was never taken may yet be, by a repeat of its request.
    await (snapshot ? directory.snapshots.drop(id, nodeId) : directory.snapshots.cancel(id));
  }
}
