import type { Entry, SnapshotEntry } from "@kilnbox/directory";
import { hasEnded } from "@kilnbox/model";
import type { Caller } from "./caller.ts";
import type { Services } from "./services.ts";
import { removeSnapshot } from "./snapshots.ts";

type KeptDiskServices = Pick<Services, "directory" | "catalogue" | "nodes" | "ledger" | "log">;

/** The snapshot that has a failed sandbox's disk, unless that has expired or been deleted. */
export async function findKeptDisk(
  { directory }: Pick<Services, "directory">,
  { spec, status, node }: Entry,
): Promise<SnapshotEntry | undefined> {
  const { snapshotId: id, keptUntilMs = 0 } = (hasEnded(status) && status.failure) || {};
  if (!id || keptUntilMs <= Date.now() || (await directory.snapshots.wasDeleted(spec.orgId, id))) return undefined;
  // The directory hears of the snapshot a few seconds after the failure. Until then it is on the sandbox's node.
  const unknown = { memory: false, sizeBytes: 0, poolSize: 0, createdAtMs: 0, epoch: 0, revision: 0, stored: false };
  return (
    (await directory.snapshots.get(spec.orgId, id)) ?? {
      snapshot: { id, kind: "recovery", source: spec, ...unknown },
      node,
    }
  );
}

/** The sandbox stays failed, and goes on saying why. */
export async function discardKeptDisk(services: KeptDiskServices, caller: Caller, entry: Entry): Promise<void> {
  const [{ spec, status }, kept] = [entry, await findKeptDisk(services, entry)];
  if (!kept || !hasEnded(status) || !status.failure) return;
  await removeSnapshot(services, caller, kept);
  const failure = { kind: status.failure.kind, console: status.failure.console };
  const asRead = { ifState: "failed", ifRecoveries: spec.recoveries ?? 0 } as const;
  await services.directory.sandboxes.end(spec, { ...status, failure }, asRead);
}
