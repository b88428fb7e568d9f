import type { SnapshotEntry, Source } from "@kilnbox/directory";
import { ServiceError } from "@kilnbox/errors";
import type { SavedState, Snapshot } from "@kilnbox/model";
import { callOptions } from "@kilnbox/transport";
import type { Caller } from "./caller.ts";
import { type FindServices, nodeOf, refuseIfUnlisted } from "./locate.ts";
import { pageOf } from "./paging.ts";
import type { Services } from "./services.ts";

export async function findSnapshot(services: FindServices, { org }: Caller, idOrName: string): Promise<SnapshotEntry> {
  const entry = await services.directory.snapshots.get(org.id, idOrName);
  if (entry) return entry;
  await refuseIfUnlisted(services, org.id, idOrName, "snapshot");
  throw new ServiceError(
    "snapshot_not_found",
    `There is no snapshot ${JSON.stringify(idOrName.slice(0, 64))} in your organization. List them to see which there are.`,
  );
}

/** It is best started on its own node, and all the more if that has a pool of it. */
export async function sourceOf(
  { catalogue }: Pick<Services, "catalogue">,
  { snapshot, node }: SnapshotEntry,
  memory: boolean,
): Promise<Source> {
  const head = await catalogue.head(snapshot.id);
  const pinned = !head?.filled || head.state === "gone";
  return {
    id: snapshot.id,
    nodeId: node.id,
    pinned,
    affinity: snapshot.poolSize > 0 ? 1 : 0.5,
    machine: memory && !pinned ? head.machine : undefined,
  };
}

/** What a node needs to start from a snapshot. Its own node needs nothing, unless the snapshot is only on its way there. */
export async function savedFor(
  { catalogue }: Pick<Services, "catalogue">,
  { snapshot, node }: SnapshotEntry,
  nodeId: string,
): Promise<SavedState | undefined> {
  if (node.id === nodeId && !snapshot.stored) return undefined;
  const saved = await catalogue.read(snapshot.id);
  if (saved || node.id === nodeId) return saved;
  throw new ServiceError(
    "not_ready",
    `Snapshot ${snapshot.id} is on another node, and isn't in the store yet. Retry shortly.`,
  );
}

/** With how much of its pool is ready. */
export async function describeSnapshot(
  services: FindServices & Pick<Services, "nodes">,
  caller: Caller,
  idOrName: string,
): Promise<{ entry: SnapshotEntry; pool: { poolReady: number; poolError?: string } }> {
  const entry = await findSnapshot(services, caller, idOrName);
  if (entry.snapshot.poolSize === 0 || entry.node.unreachable) return { entry, pool: { poolReady: 0 } };
  const [snapshot, options] = [
    { id: entry.snapshot.id, orgId: caller.org.id },
    callOptions(caller.trace, caller.signal),
  ];
  return { entry, pool: await nodeOf(services, entry).getSnapshot({ snapshot }, options) };
}

/** Newest first, and the kept disks of failed sandboxes only if they are asked for. `name` matches a snapshot's name or its id. */
export function listSnapshots(
  { directory }: Pick<Services, "directory">,
  { org }: Caller,
  query: { limit: number; cursor?: string; sandboxId?: string; kind?: Snapshot["kind"]; name?: string },
): Promise<{ entries: SnapshotEntry[]; nextCursor?: string }> {
  return pageOf(
    query,
    (cursor) => directory.snapshots.scan(org.id, cursor),
    ({ snapshot: { id, name, kind, source } }) =>
      [source.id, source.name].includes(query.sandboxId ?? source.id) &&
      (query.kind ? query.kind === kind : kind !== "recovery") &&
      [id, name].includes(query.name ?? id),
  );
}
