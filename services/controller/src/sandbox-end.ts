import type { EndOptions } from "@kilnbox/directory";
import type { Fleet } from "@kilnbox/fleet";
import { type EndedStatus, lastEpochOf, type SandboxSpec } from "@kilnbox/model";

/** Records that a node's copy of a sandbox has ended, and says whether that ended the sandbox. */
export async function endOnNode(
  { catalogue, directory }: Pick<Fleet, "catalogue" | "directory">,
  nodeId: string,
  { spec, status }: { spec: SandboxSpec; status: EndedStatus },
  options: Pick<EndOptions, "addIfLost"> = {},
): Promise<boolean> {
  // What ended may be a stale copy of a sandbox that is on its way to another node, or that has been recovered since.
  const head = await catalogue.head(spec.id);
  if (head && head.epoch > lastEpochOf(spec)) return false;
  if (head && head.state !== "gone" && !(head.imported && head.nodeId === nodeId)) return false;
  if (head) await catalogue.tombstone(head.id, { ifEpoch: head.epoch });
  return directory.sandboxes.end(spec, status, { ...options, ifNode: nodeId, ifRecoveries: spec.recoveries ?? 0 });
}
