import { Id } from "@kilnbox/model";
import type { NodeHandlers } from "@kilnbox/transport";
import { takeSnapshot } from "../sandboxes/copy.ts";
import type { Sandboxes } from "../sandboxes/sandboxes.ts";
import type { Snapshots } from "../snapshots/snapshots.ts";
import { required } from "./session.ts";

type Names = `${"create" | "get" | "update" | "delete"}Snapshot` | "listSnapshots";

export function snapshotHandlers(sandboxes: Sandboxes, snapshots: Snapshots): Pick<NodeHandlers, Names> {
  return {
    async createSnapshot({ sandbox, snapshotId, name, poolSize, forFork, diskOnly }) {
      const request = { id: Id.parse(snapshotId), name, poolSize, kind: forFork ? "fork" : "manual" } as const;
      return takeSnapshot(await sandboxes.get(required(sandbox)), request, { memory: !diskOnly });
    },
    async getSnapshot({ snapshot }) {
      const report = snapshots.find(required(snapshot)).pool?.report();
      return { poolReady: report?.ready ?? 0, poolError: report?.error };
    },
    async updateSnapshot({ snapshot, poolSize, dropName, offerOnly }) {
      const changes = dropName ? { name: undefined } : { poolSize };
      return { snapshot: await snapshots.find(required(snapshot)).update(offerOnly ? {} : changes) };
    },
    async deleteSnapshot({ snapshot }) {
      return { absent: !(await snapshots.delete(required(snapshot))) };
    },
    async *listSnapshots() {
      yield* snapshots.list();
    },
  };
}
