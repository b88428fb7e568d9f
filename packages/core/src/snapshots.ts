import type { SnapshotRequest } from "@kilnbox/api-schema/snapshot";
import type { SnapshotEntry } from "@kilnbox/directory";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { Undo } from "@kilnbox/errors/undo";
import { recordSnapshotDeletion } from "@kilnbox/fleet";
import { derivedId, fingerprint, newId, Snapshot } from "@kilnbox/model";
import { callOptions } from "@kilnbox/transport";
import { requireBudget } from "./accounts.ts";
import type { Caller, Tenant } from "./caller.ts";
import { findSnapshot } from "./find-snapshot.ts";
import { evenIfDiskIsFull } from "./full-disk.ts";
import { findReachable, type LocateServices, nodeOf } from "./locate.ts";
import { whileReserved } from "./reserved-change.ts";
import { refuseIfEphemeral } from "./retention.ts";
import type { Services } from "./services.ts";
import { refuseWithVolumes } from "./specs.ts";

export type SnapshotServices = LocateServices & Pick<Services, "log">;

export async function takeSnapshot(
  services: SnapshotServices,
  caller: Tenant,
  sandboxId: string,
  request: SnapshotRequest,
): Promise<SnapshotEntry> {
  const { snapshots } = services.directory;
  const { account, idempotencyKey, trace } = caller;
  const entry = await findReachable(services, caller, sandboxId);
  requireBudget(account, entry.spec.metadata);
  refuseWithVolumes(entry.spec, "have snapshots");
  refuseIfEphemeral(entry.spec, "have snapshots");
  const [node, nodeId] = [nodeOf(services, entry), entry.node.id];
  const id = idempotencyKey ? derivedId("t", sandboxId, idempotencyKey) : newId("t");
  const { name, moveName, poolSize } = request;
  const holder = name && moveName ? await snapshots.get(caller.org.id, name) : undefined;
  const reservation = {
    id,
    source: entry.spec,
    nodeId,
    name,
    moveName,
    poolSize,
    quotas: account.quotasFor(entry.spec.metadata),
  };
  await snapshots.reserve({ ...reservation, fingerprint: fingerprint(request) }).catch((error: unknown) => {
    // Redis may have run the script and lost only its answer. Not waited for, since Redis may stay away.
    if (hasCode(error, "unavailable")) snapshots.cancel(id).catch(() => {});
    throw error;
  });
  await using undo = new Undo(services.log);
  undo.defer(() => snapshots.cancel(id), "a snapshot's reservation is left for the controller", { snapshotId: id });
  const answer = await node
    .createSnapshot(
      { sandbox: entry.spec, snapshotId: id, name, poolSize, diskOnly: !request.memory },
      callOptions(trace),
    )
    .catch((error: unknown) => {
      // A node that can't be reached may have taken it all the same, so the name stays reserved until the controller knows.
      if (hasCode(error, "unavailable")) undo.keep();
      throw error;
    });
  undo.keep();
  const snapshot = Snapshot.parse(answer.snapshot);
  // Only now is its size known.
  await snapshots.reserve({ ...reservation, sizeBytes: snapshot.sizeBytes }).catch(async (error: unknown) => {
    if (!hasCode(error, "quota_exceeded")) throw error;
    await removeSnapshot(services, caller, { snapshot, node: entry.node });
    throw error;
  });
  await snapshots.confirm(nodeId, snapshot);
  if (holder && holder.snapshot.name === name && holder.snapshot.id !== id) await dropName(services, caller, holder);
  return { snapshot, node: entry.node };
}

/** If its node can't be told, the snapshot goes on showing the name, which leads to the newer one all the same. */
async function dropName(services: SnapshotServices, { org, trace }: Caller, entry: SnapshotEntry): Promise<void> {
  const { id, poolSize } = entry.snapshot;
  try {
    const request = { snapshot: { id, orgId: org.id }, poolSize, dropName: true };
    const answer = await nodeOf(services, entry).updateSnapshot(request, callOptions(trace));
    await services.directory.snapshots.confirm(entry.node.id, Snapshot.parse(answer.snapshot));
  } catch (err) {
    services.log.warn({ err, snapshotId: id }, "a snapshot still shows a name that has moved");
  }
}

export async function resizePool(
  services: SnapshotServices,
  caller: Tenant,
  entry: SnapshotEntry,
  poolSize: number,
): Promise<SnapshotEntry> {
  const [{ snapshots, quotas }, { org, account, trace }] = [services.directory, caller];
  const [{ id, source }, node] = [entry.snapshot, nodeOf(services, entry)];
  if (entry.snapshot.kind === "recovery")
    throw new ServiceError(
      "invalid_request",
      "A failed sandbox's kept disk can't have a pool. Recover the sandbox, and take a snapshot.",
    );
  // A larger pool starts more instances.
  if (poolSize > entry.snapshot.poolSize) requireBudget(account, source.metadata);
  const reservation = await quotas.reservePool(entry.snapshot, poolSize, account.quotasFor(source.metadata), trace);
  return whileReserved(services, reservation, async () => {
    const answer = await node.updateSnapshot({ snapshot: { id, orgId: org.id }, poolSize }, callOptions(trace));
    const snapshot = Snapshot.parse(answer.snapshot);
    await snapshots.confirm(entry.node.id, snapshot);
    return { ...entry, snapshot };
  });
}

export async function deleteSnapshot(services: SnapshotServices, caller: Caller, idOrName: string): Promise<void> {
  if (await services.directory.snapshots.wasDeleted(caller.org.id, idOrName)) return;
  await removeSnapshot(services, caller, await findSnapshot(services, caller, idOrName));
}

/** If its node can't be told now, the controller removes the snapshot when that node is back. */
export async function removeSnapshot(
  services: Pick<SnapshotServices, "directory" | "catalogue" | "nodes" | "ledger" | "log">,
  caller: Caller,
  entry: SnapshotEntry,
): Promise<void> {
  const { snapshots } = services.directory;
  const { id } = entry.snapshot;
  let stillOn: string | undefined;
  let absent = true;
  try {
    ({ absent } = await nodeOf(services, entry).deleteSnapshot(
      { snapshot: { id, orgId: caller.org.id } },
      callOptions(caller.trace),
    ));
  } catch (error) {
    if (!hasCode(error, "unavailable")) throw error;
    stillOn = entry.node.id;
  }
  const tombstone = { stillOn };
  if (absent) await evenIfDiskIsFull(services, recordSnapshotDeletion(services, entry.snapshot, { tombstone }));
  // Also after an event, since a full disk may have refused that together with its tombstone.
  await services.catalogue.tombstone(id, tombstone);
  await snapshots.drop(id);
  for (const { report, unreachable } of await services.directory.nodes.list()) {
    // A node that misses this gives its copy up by itself, in a few minutes.
    if (!unreachable && report.cached.includes(id))
      services.nodes
        .get(report.nodeId, report.address)
        .evict({ id, belowEpoch: Number.MAX_SAFE_INTEGER }, callOptions(caller.trace))
        .catch(() => {});
  }
}
