import {
  hasEnded,
  isLive,
  SandboxReport,
  type SandboxSpec,
  type SandboxStatus,
  type SavedState,
  Snapshot,
} from "@kilnbox/model";
import type { Fleet } from "./fleet.ts";

export function snapshotIn({ report, epoch }: SavedState): Snapshot {
  const snapshot = Snapshot.parse(JSON.parse(report));
  // After a move, any report from the new node overrides this one.
  return { ...snapshot, epoch, revision: snapshot.epoch === epoch ? snapshot.revision : 0, stored: true };
}

export function reportIn({ report, epoch, recovered }: SavedState): SandboxReport {
  const { spec, status } = SandboxReport.parse(JSON.parse(report));
  const recoveredFromMs = recovered ? status.pausedAtMs : status.recoveredFromMs;
  // A frozen container's memory is only ever on the node that froze it. Any report from the node overrides this one.
  return {
    spec,
    status: {
      ...status,
      state: "paused",
      epoch,
      revision: 0,
      stored: true,
      frozen: false,
      memory: status.memory && !status.frozen,
      recoveredFromMs,
    },
  };
}

/** A sandbox's settings as they are now. The directory has later ones if it changed them while it ran, unless Redis has lost writes. */
export function currentSpec(
  saved: SavedState,
  known: { spec: SandboxSpec; status: SandboxStatus } | undefined,
): SandboxSpec {
  const { spec, status } = SandboxReport.parse(JSON.parse(saved.report));
  if (!known || !isLive(known.status)) return spec;
  return (known.status.epoch - status.epoch || known.status.revision - status.revision) < 0 ? spec : known.spec;
}

/** Copies the saved states of a node that is unreachable or dead from the catalogue into the directory. */
export async function copyToDirectory(
  { catalogue, directory }: Pick<Fleet, "catalogue" | "directory">,
  nodeId: string,
): Promise<void> {
  for (const { id } of await catalogue.onNode(nodeId)) {
    const saved = await catalogue.read(id);
    if (saved?.nodeId !== nodeId) continue;
    if (saved.kind === "snapshot") {
      const snapshot = snapshotIn(saved);
      if (snapshot.kind === "fork") await catalogue.tombstone(id);
      else if (!(await directory.snapshots.confirm(nodeId, snapshot)))
        await catalogue.tombstone(id, { ifEpoch: saved.epoch });
      continue;
    }
    const { status } = reportIn(saved);
    const known = await directory.sandboxes.peek(id);
    if (known && hasEnded(known.status)) await catalogue.tombstone(id, { ifEpoch: saved.epoch });
    else
      await directory.sandboxes.confirm(nodeId, {
        spec: currentSpec(saved, known),
        status: { ...status, stored: saved.state === "asleep" },
      });
  }
}
