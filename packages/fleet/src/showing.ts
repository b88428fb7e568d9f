import { hasEnded, SandboxReport, type SavedState, Snapshot } from "@kilnbox/model";
import type { Fleet } from "./fleet.ts";

export const snapshotIn = ({ report, epoch }: SavedState): Snapshot => ({
  ...Snapshot.parse(JSON.parse(report)),
  epoch,
  stored: true,
});

export function reportIn({ report, epoch, recovered }: SavedState): SandboxReport {
  const { spec, status } = SandboxReport.parse(JSON.parse(report));
  const recoveredFromMs = recovered ? status.pausedAtMs : status.recoveredFromMs;
  // A frozen container's memory is only ever on the node that froze it. Any word from the node outranks this.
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

/** Puts what the catalogue has for a node that can't speak for itself into the directory. */
export async function showInDirectory({ catalogue, directory }: Fleet, nodeId: string): Promise<void> {
  for (const { id } of await catalogue.onNode(nodeId)) {
    const saved = await catalogue.read(id);
    if (saved?.nodeId !== nodeId) continue;
    if (saved.kind === "snapshot") {
      const snapshot = snapshotIn(saved);
      if (snapshot.kind === "fork") await catalogue.bury(id);
      else if (!(await directory.snapshots.confirm(nodeId, snapshot)))
        await catalogue.bury(id, { ifEpoch: saved.epoch });
      continue;
    }
    const { spec, status } = reportIn(saved);
    const known = await directory.sandboxes.peek(id);
    if (known && hasEnded(known.status)) await catalogue.bury(id);
    // Its settings may have changed since it was stored.
    else
      await directory.sandboxes.confirm(nodeId, {
        spec: known?.spec ?? spec,
        status: { ...status, stored: saved.state === "asleep" },
      });
  }
}
