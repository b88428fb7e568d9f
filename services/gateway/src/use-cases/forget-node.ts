import { ServiceError } from "@kilnbox/errors";
import { Id, newId } from "@kilnbox/model";
import type { Services } from "../services.ts";

const FAILED = { state: "failed", reason: "Its node was declared dead." } as const;

/** Its sandboxes fail, and are billed to their last tick. Should it return after all, it is told to remove them. */
export async function forgetNode({ directory, ledger }: Services, nodeId: string): Promise<void> {
  const node = (await directory.nodes.list()).find(({ report }) => report.nodeId === nodeId);
  if (!Id.safeParse(nodeId).success)
    throw new ServiceError("not_found", "That isn't a node's id. List them to see which there are.");
  if (node && !node.silent)
    throw new ServiceError(
      "invalid_request",
      `Node ${nodeId} is still heard from. Stop it, and wait until it is silent.`,
    );
  for (const { spec } of await directory.sandboxes.onNode(nodeId)) {
    if (!(await directory.sandboxes.end(spec.id, FAILED, { ifNode: nodeId, orphaned: true }))) continue;
    const { id: resourceId, orgId, name, metadata: labels } = spec;
    await ledger.events.append([
      {
        id: newId("e"),
        type: "sandbox.failed",
        atMs: Date.now(),
        orgId,
        resourceId,
        name,
        labels,
        reason: FAILED.reason,
      },
    ]);
  }
  for (const { id } of await directory.snapshots.onNode(nodeId)) await directory.snapshots.drop(id);
  await ledger.intake.forgetNode(nodeId);
  await directory.nodes.remove(nodeId);
}
