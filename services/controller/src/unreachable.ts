import { copyToDirectory, type Fleet, type RegisteredNode } from "@kilnbox/fleet";
import { isLive } from "@kilnbox/model";

/** How long an id that isn't found may be taken for one on a node that has yet to say what it holds. */
const UNLISTED_MS = 60_000;

/** Also copies what the directory has on the node to SQL, since the node can't be asked if Redis loses it. */
export async function markUnreachable({ directory, nodeRegistry, log }: Fleet, nodeId: string): Promise<void> {
  const report = await directory.nodes.get(nodeId);
  if (!report) return;
  log.warn({ nodeId }, "node has become unreachable");
  const sandboxes = (await directory.sandboxes.onNode(nodeId)).flatMap(({ spec, status }) =>
    isLive(status) ? { spec, status } : [],
  );
  const snapshots = (await directory.snapshots.onNode(nodeId)).flatMap(({ snapshot }) => snapshot ?? []);
  await nodeRegistry.remember(report, { sandboxes, snapshots });
  await directory.nodes.markUnreachable(nodeId);
}

/** Puts an unreachable node back into a directory that has lost it. A dead one is there only while it still has something. */
export async function restoreInDirectory(fleet: Fleet, { id, state }: RegisteredNode): Promise<void> {
  const { directory, nodeRegistry, catalogue } = fleet;
  if (state === "dead" && (await catalogue.onNode(id)).length === 0) return;
  const last = await nodeRegistry.remembered(id);
  if (!last) return;
  const fences = await catalogue.fencesOn(id);
  if (state !== "dead") {
    if (!last.inventory) await directory.nodes.markUnlisted(id, UNLISTED_MS);
    const { sandboxes = [], snapshots = [] } = last.inventory ?? {};
    for (const report of sandboxes) if (!fences.has(report.spec.id)) await directory.sandboxes.confirm(id, report);
    for (const snapshot of snapshots) if (!fences.has(snapshot.id)) await directory.snapshots.confirm(id, snapshot);
  }
  await copyToDirectory(fleet, id);
  await directory.nodes.record(last.report, { unreachable: true, draining: state === "draining" });
}
