import { z } from "@hono/zod-openapi";
import { Name, PageQuery, page } from "@kilnbox/api-schema/common";
import { PoolSize, Snapshot, SnapshotRequest, snapshotView } from "@kilnbox/api-schema/snapshot";
import { describeSnapshot, findSnapshot, listSnapshots } from "@kilnbox/core/find-snapshot";
import { deleteSnapshot, resizePool, type SnapshotServices, takeSnapshot } from "@kilnbox/core/snapshots";
import { Snapshot as SnapshotRecord } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";

const ListQuery = z.strictObject({
  sandboxId: Name.optional(),
  kind: SnapshotRecord.shape.kind.optional(),
  ...PageQuery,
});
const Detail = Snapshot.extend({ poolReady: z.int(), poolError: z.string().optional() }).meta({ id: "SnapshotDetail" });

export function snapshotRoutes(routes: Routes, services: SnapshotServices): void {
  const [all, one] = ["/v1/snapshots", "/v1/snapshots/{snapshot}"];

  routes.tenant(
    {
      id: "createSnapshot",
      method: "post",
      path: "/v1/sandboxes/{id}/snapshots",
      summary: "Save a sandbox as it is now, and let it carry on",
      description:
        "It answers once the snapshot is on the node's disk. `moveName: true` takes the name from any snapshot that has it.",
      body: SnapshotRequest,
      idempotent: true,
      status: 201,
      answer: Snapshot,
    },
    async (caller, { param, body }) => snapshotView(await takeSnapshot(services, caller, param("id"), body)),
  );

  routes.tenant(
    {
      id: "listSnapshots",
      scope: "sandboxes:read",
      method: "get",
      path: all,
      summary: "List snapshots, newest first",
      query: ListQuery,
      status: 200,
      answer: page(Snapshot),
    },
    async (caller, { query }) => {
      const { entries, nextCursor = null } = await listSnapshots(services, caller, query);
      return { items: entries.map(snapshotView), nextCursor };
    },
  );

  routes.tenant(
    {
      id: "getSnapshot",
      scope: "sandboxes:read",
      method: "get",
      path: one,
      summary: "Read a snapshot, by id or name",
      status: 200,
      answer: Detail,
    },
    async (caller, { param }) => {
      const { entry, pool } = await describeSnapshot(services, caller, param("snapshot"));
      return { ...snapshotView(entry), ...pool };
    },
  );

  routes.tenant(
    {
      id: "patchSnapshot",
      method: "patch",
      path: one,
      summary: "Change the size of a snapshot's pool",
      body: z.strictObject({ poolSize: PoolSize.optional() }),
      status: 200,
      answer: Snapshot,
    },
    async (caller, { param, body: { poolSize } }) => {
      const entry = await findSnapshot(services, caller, param("snapshot"));
      return snapshotView(poolSize === undefined ? entry : await resizePool(services, caller, entry, poolSize));
    },
  );

  routes.tenant(
    {
      id: "deleteSnapshot",
      method: "delete",
      path: one,
      summary: "Delete a snapshot",
      description: "Sandboxes that started from it lose nothing.",
      status: 204,
    },
    (caller, { param }) => deleteSnapshot(services, caller, param("snapshot")),
  );
}
