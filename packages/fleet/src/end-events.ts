import { type EndedStatus, eventId, type SandboxSpec, type Snapshot } from "@kilnbox/model";
import type { Fleet } from "./fleet.ts";

// A node normally reports these events. These functions record them when no node can.

export function recordSandboxEnd(
  { ledger }: Pick<Fleet, "ledger">,
  { id, orgId, name, metadata, recoveries }: SandboxSpec,
  { state, reason }: EndedStatus,
): Promise<void> {
  const type = `sandbox.${state}` as const;
  return ledger.events.append([
    {
      id: eventId(type, id, recoveries),
      type,
      atMs: Date.now(),
      orgId,
      resourceId: id,
      name,
      labels: metadata,
      reason,
    },
  ]);
}

export async function recordSnapshotDeletion(
  { ledger }: Pick<Fleet, "ledger">,
  { id, name, kind, source: { orgId, metadata } }: Snapshot,
  reason?: string,
): Promise<void> {
  if (kind === "recovery") return;
  const type = "snapshot.deleted";
  return ledger.events.append([
    { id: eventId(type, id), type, atMs: Date.now(), orgId, resourceId: id, name, labels: metadata, reason },
  ]);
}
