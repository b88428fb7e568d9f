import { ServiceError } from "@kilnbox/errors";
import { derivedId, SandboxReport, type Size, Snapshot } from "@kilnbox/model";
import type { Trace } from "@kilnbox/telemetry";
import { callOptions } from "@kilnbox/transport";
import type { Fleet } from "./fleet.ts";
import { currentSpec, reportIn, snapshotIn } from "./saved-reports.ts";

const ADOPT_TIMEOUT_MS = 30 * 60_000;
const EVICT_TIMEOUT_MS = 5000;

type MoveServices = Pick<Fleet, "catalogue" | "directory" | "nodes" | "ledger">;

/** Has the node that the catalogue names fetch a saved state, and tells the directory. Safe to repeat. */
export async function importOnNode(
  { catalogue, directory, nodes, ledger }: MoveServices,
  id: string,
  trace: Trace,
): Promise<void> {
  const saved = await catalogue.read(id);
  if (!saved) return;
  const [holder, known] = [await directory.nodes.get(saved.nodeId), await directory.sandboxes.peek(id)];
  if (!holder || holder.unreachable)
    throw new ServiceError("unavailable", "The node that was to take it over has become unreachable. Retry shortly.");
  const spec = saved.kind === "sandbox" ? currentSpec(saved, known) : undefined;
  const answer = await nodes
    .get(saved.nodeId, holder.address)
    .adopt({ saved, spec }, callOptions(trace, AbortSignal.timeout(ADOPT_TIMEOUT_MS)));
  if (!spec) return void (await directory.snapshots.confirm(saved.nodeId, Snapshot.parse(answer.snapshot)));
  await directory.sandboxes.confirm(saved.nodeId, SandboxReport.parse(answer.report), { trace });
  if (!saved.recovered) return;
  const reason = `Its node was lost, so it is back as it was at ${new Date(reportIn(saved).status.pausedAtMs ?? 0).toISOString()}.`;
  const about = { orgId: spec.orgId, resourceId: id, name: spec.name, labels: spec.metadata };
  await ledger.events.append([
    { id: derivedId("e", id, String(saved.epoch)), type: "sandbox.recovered", atMs: Date.now(), ...about, reason },
  ]);
}

/**
 * Moves something that is asleep in the store off a node, and says whether it is now elsewhere. Several may try at once. With
 * `toRun`, it goes where there is room to wake it, and stays if its own node has that. With `size`, it leaves for a node
 * that has room for that.
 */
export async function relocate(
  fleet: MoveServices,
  id: string,
  fromNodeId: string,
  options: { toRun: boolean; size?: Size; trace: Trace },
): Promise<boolean> {
  const { toRun, size, trace } = options;
  const { catalogue, directory, nodes } = fleet;
  const head = await catalogue.head(id);
  if (!head?.filled || head.state === "gone") return false;
  const holder = await directory.nodes.get(head.nodeId);
  if (head.nodeId === fromNodeId || !holder || holder.unreachable) {
    const saved = head.state === "asleep" ? await catalogue.read(id) : undefined;
    if (!saved) return false;
    const spec =
      saved.kind === "snapshot" ? snapshotIn(saved).source : currentSpec(saved, await directory.sandboxes.peek(id));
    const source = { id, nodeId: head.nodeId, pinned: false, affinity: 100, machine: head.machine };
    const placement = await directory.sandboxes.choose(
      { ...spec, shape: { ...spec.shape, ...size } },
      { source, excluded: toRun && !size ? [] : [fromNodeId], needsNoRoom: !toRun && !saved.wake },
      trace,
    );
    if (placement.nodeId === head.nodeId) return false;
    if (!(await catalogue.handOver(head, placement.nodeId))) return relocate(fleet, id, fromNodeId, options);
  }
  await importOnNode(fleet, id, trace);
  // Reconciliation does it otherwise. Until then the catalogue refuses to let that copy wake.
  if (holder && !holder.unreachable && head.nodeId === fromNodeId)
    await nodes
      .get(fromNodeId, holder.address)
      .evict({ id, belowEpoch: head.epoch + 1 }, callOptions(trace, AbortSignal.timeout(EVICT_TIMEOUT_MS)))
      .catch(() => {});
  return true;
}
