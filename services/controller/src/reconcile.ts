import type { Directory } from "@kilnbox/directory";
import { fingerprint, isLive, SandboxSpec, SandboxStatus, Snapshot } from "@kilnbox/model";
import { continueTrace, type Logger } from "@kilnbox/telemetry";
import { callOptions, type NodeClient } from "@kilnbox/transport";

const TIMEOUT_MS = 60_000;
/** A gateway calls the node at once after it reserves. If the node still hasn't heard, that gateway has died. */
const ABANDONED_AFTER_MS = 30_000;

type Options = ReturnType<typeof callOptions>;

/** Makes the directory agree with what one node has, whatever events or Redis writes were lost. */
export async function reconcile(directory: Directory, nodeId: string, node: NodeClient, log: Logger): Promise<void> {
  const options = callOptions(continueTrace(), AbortSignal.timeout(TIMEOUT_MS));
  await reconcileSandboxes(directory, nodeId, node, options, log);
  await reconcileSnapshots(directory, nodeId, node, options);
}

async function reconcileSnapshots(
  { snapshots }: Directory,
  nodeId: string,
  node: NodeClient,
  options: Options,
): Promise<void> {
  const recorded = new Map((await snapshots.onNode(nodeId)).map((entry) => [entry.id, entry]));
  for await (const listed of node.listSnapshots({}, options)) {
    const snapshot = listed.snapshot && Snapshot.parse(listed.snapshot);
    if (snapshot && fingerprint(snapshot) !== fingerprint(recorded.get(listed.id)?.snapshot ?? null))
      await snapshots.confirm(nodeId, snapshot);
    recorded.delete(listed.id);
  }
  for (const { id, snapshot, sinceMs } of recorded.values()) {
    if (snapshot) await snapshots.drop(id);
    else if (Date.now() - sinceMs > ABANDONED_AFTER_MS) await snapshots.cancel(id);
  }
}

async function reconcileSandboxes(
  { sandboxes }: Directory,
  nodeId: string,
  node: NodeClient,
  options: Options,
  log: Logger,
): Promise<void> {
  // Read before the node is asked. Then a sandbox that is running here and absent there is truly gone, not merely new.
  const recorded = new Map((await sandboxes.onNode(nodeId)).map((entry) => [entry.spec.id, entry]));
  const orphans = new Set(await sandboxes.orphansOn(nodeId));

  for await (const listed of node.listSandboxes({}, options)) {
    const [spec, status] = [SandboxSpec.parse(listed.spec), SandboxStatus.parse(listed.status)];
    const known = recorded.get(spec.id);
    recorded.delete(spec.id);
    orphans.delete(spec.id);
    const knownRevision = known && isLive(known.status) ? known.status.revision : undefined;
    if (!isLive(status) || status.revision === knownRevision) continue;
    if (await sandboxes.confirm(nodeId, { spec, status }, { replaces: knownRevision })) continue;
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
