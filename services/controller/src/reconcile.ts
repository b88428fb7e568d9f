import type { Directory } from "@kilnbox/directory";
import { SandboxSpec, SandboxStatus } from "@kilnbox/model";
import { continueTrace, type Logger } from "@kilnbox/telemetry";
import { callOptions, type NodeClient } from "@kilnbox/transport";

const TIMEOUT_MS = 60_000;
/** A gateway calls the node at once after it reserves. If the node still hasn't heard, that gateway has died. */
const ABANDONED_AFTER_MS = 30_000;

/** Makes the directory agree with what one node runs, whatever events or Redis writes were lost. */
export async function reconcile(
  { sandboxes }: Directory,
  nodeId: string,
  node: NodeClient,
  log: Logger,
): Promise<void> {
  const options = callOptions(continueTrace(), AbortSignal.timeout(TIMEOUT_MS));
  // Read before the node is asked. Then a sandbox that is running here and absent there is truly gone, not merely new.
  const recorded = new Map((await sandboxes.onNode(nodeId)).map((entry) => [entry.spec.id, entry]));
  const orphans = new Set(await sandboxes.orphansOn(nodeId));

  for await (const listed of node.listSandboxes({}, options)) {
    const [spec, status] = [SandboxSpec.parse(listed.spec), SandboxStatus.parse(listed.status)];
    const known = recorded.get(spec.id);
    recorded.delete(spec.id);
    orphans.delete(spec.id);
    if (status.state !== "running" || known?.status.state === "running") continue;
    if (await sandboxes.confirm(nodeId, spec, status)) continue;
    log.warn({ sandboxId: spec.id, nodeId }, "removing a sandbox that has already ended");
    await node.deleteSandbox({ sandbox: spec }, options);
  }

  for (const { spec, status } of recorded.values()) {
    if (status.state === "starting" && Date.now() - spec.createdAtMs < ABANDONED_AFTER_MS) continue;
    const lost = { state: "failed", reason: "Its node no longer has it." } as const;
    if (await sandboxes.end(spec.id, lost, { ifNode: nodeId, ifState: status.state, presumed: true }))
      log.warn({ sandboxId: spec.id, nodeId }, "sandbox lost");
  }
  await sandboxes.forgetOrphans(nodeId, [...orphans]);
}
