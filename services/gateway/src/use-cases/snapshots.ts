import type { SnapshotEntry } from "@kilnbox/directory";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { derivedId, fingerprint, newId, Snapshot } from "@kilnbox/model";
import { callOptions } from "@kilnbox/transport";
import type { SnapshotRequest } from "../schemas/snapshot.ts";
import type { Caller, Services, Tenant } from "../services.ts";
import { findAffordable, nodeOf } from "./locate.ts";

export async function findSnapshot({ directory }: Services, { org }: Caller, idOrName: string): Promise<SnapshotEntry> {
  const entry = await directory.snapshots.get(org.id, idOrName);
  if (entry) return entry;
  throw new ServiceError(
    "snapshot_not_found",
    `There is no snapshot ${JSON.stringify(idOrName.slice(0, 64))} in your organization. List them to see which there are.`,
  );
}

export async function takeSnapshot(
  services: Services,
  caller: Tenant,
  sandboxId: string,
  request: SnapshotRequest,
): Promise<SnapshotEntry> {
  const { snapshots } = services.directory;
  const { account, idempotencyKey, trace } = caller;
  const entry = await findAffordable(services, caller, sandboxId);
  const [node, nodeId] = [nodeOf(services, entry), entry.node.id];
  const id = idempotencyKey ? derivedId("t", sandboxId, idempotencyKey) : newId("t");
  const { name, poolSize } = request;
  const reservation = {
    id,
    source: entry.spec,
    nodeId,
    name,
    poolSize,
    quotas: account.quotasFor(entry.spec.metadata),
  };
  await snapshots.reserve({ ...reservation, fingerprint: fingerprint(request) });
  const answer = await node
    .createSnapshot({ sandbox: entry.spec, snapshotId: id, name, poolSize }, callOptions(trace))
    .catch(async (error: unknown) => {
      // A node that can't be reached may have taken it all the same, so the name stays reserved until the controller knows.
      if (!hasCode(error, "unavailable")) await snapshots.cancel(id);
      throw error;
    });
  const snapshot = Snapshot.parse(answer.snapshot);
  // Only now is its size known.
  await snapshots.reserve({ ...reservation, sizeBytes: snapshot.sizeBytes }).catch(async (error: unknown) => {
    if (!hasCode(error, "quota_exceeded")) throw error;
    await node.deleteSnapshot({ snapshot: { id, orgId: entry.spec.orgId } }, callOptions(trace));
    await snapshots.drop(id);
    throw error;
  });
  await snapshots.confirm(nodeId, snapshot);
  return { snapshot, node: entry.node };
}

export async function resizePool(
  services: Services,
  caller: Tenant,
  entry: SnapshotEntry,
  poolSize: number,
): Promise<SnapshotEntry> {
  const { snapshots } = services.directory;
  const { org, account, trace } = caller;
  const ref = { id: entry.snapshot.id, orgId: org.id };
  let { snapshot } = entry;
  await snapshots.reserve({
    id: ref.id,
    source: snapshot.source,
    nodeId: entry.node.id,
    name: snapshot.name,
    poolSize,
    quotas: account.quotasFor(snapshot.source.metadata),
  });
  try {
    snapshot = Snapshot.parse(
      (await nodeOf(services, entry).updateSnapshot({ snapshot: ref, poolSize }, callOptions(trace))).snapshot,
    );
  } finally {
    await snapshots.confirm(entry.node.id, snapshot);
  }
  return { ...entry, snapshot };
}

export async function deleteSnapshot(services: Services, caller: Caller, idOrName: string): Promise<void> {
  const { snapshots } = services.directory;
  if (await snapshots.wasDeleted(caller.org.id, idOrName)) return;
  const entry = await findSnapshot(services, caller, idOrName);
  const { id } = entry.snapshot;
  await nodeOf(services, entry).deleteSnapshot({ snapshot: { id, orgId: caller.org.id } }, callOptions(caller.trace));
  await snapshots.drop(id);
}
