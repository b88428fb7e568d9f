import { type EndedStatus, eventId, type SandboxSpec, type Snapshot } from "@kilnbox/model";
import { type TombstoneOptions, writeTombstone } from "./catalogue.ts";
import type { Fleet } from "./fleet.ts";

// A node normally reports these events. These functions record them when no node can.
// A node says nothing when it removes a copy for a tombstone, so a tombstone is committed with its event.

export function recordSandboxEnd(
  { ledger }: Pick<Fleet, "ledger">,
  { id, orgId, name, metadata: labels, recoveries }: SandboxSpec,
  { state, reason }: EndedStatus,
  tombstone?: TombstoneOptions,
): Promise<void> {
  const type = `sandbox.${state}` as const;
  return ledger.events.append(
    [{ id: eventId(type, id, recoveries), type, atMs: Date.now(), orgId, resourceId: id, name, labels, reason }],
    tombstone && ((db) => writeTombstone(db, id, tombstone)),
  );
}

export async function recordSnapshotDeletion(
  { ledger }: Pick<Fleet, "ledger">,
  { id, name, kind, source: { orgId, metadata: labels } }: Snapshot,
  { reason, tombstone }: { reason?: string; tombstone?: TombstoneOptions },
): Promise<void> {
  if (kind === "recovery") return;
  const type = "snapshot.deleted";
  return ledger.events.append(
    [{ id: eventId(type, id), type, atMs: Date.now(), orgId, resourceId: id, name, labels, reason }],
    tombstone && ((db) => writeTombstone(db, id, tombstone)),
  );
}
