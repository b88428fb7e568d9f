import { z } from "@hono/zod-openapi";
import { Name, PageQuery } from "@kilnbox/api-schema/common";
import { listSnapshots } from "@kilnbox/core/find-snapshot";
import { type SnapshotServices, takeSnapshot } from "@kilnbox/core/snapshots";
import { createVolume, deleteVolume, findVolume, listVolumes, type VolumeServices } from "@kilnbox/core/volumes";
import type { SnapshotEntry } from "@kilnbox/directory";
import type { Volume } from "@kilnbox/fleet";
import { DEFAULTS } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";
import { control, pageResponse } from "./control.ts";

const snapshotView = ({ snapshot: { id, name } }: SnapshotEntry): object => ({
  id,
  snapshotID: id,
  names: name ? [name] : [],
});

/** The token is for routes that we refuse. */
const volumeView = ({ id, name }: Volume): object => ({ id, volumeID: id, name, token: "none" });

/** Snapshots and volumes. */
export function storageRoutes(routes: Routes, services: SnapshotServices & VolumeServices): void {
  const scope = "sandboxes:read";

  const NewSnapshot = z.strictObject({ name: Name.nullish(), memory: z.boolean().nullish() });
  control(
    routes,
    {
      id: "createSnapshot",
      method: "post",
      path: "/sandboxes/{id}/snapshots",
      body: NewSnapshot,
      idempotent: true,
      status: 201,
    },
    async (caller, { param, body }) =>
      snapshotView(
        await takeSnapshot(services, caller, param("id"), {
          name: body.name ?? undefined,
          memory: body.memory ?? true,
          poolSize: 0,
          moveName: true,
        }),
      ),
  );

  const query = z.strictObject({
    sandboxID: z.string().optional(),
    name: z.string().optional(),
    limit: PageQuery.limit,
    nextToken: PageQuery.cursor,
  });
  control(
    routes,
    { id: "listSnapshots", scope, method: "get", path: "/snapshots", query, status: 200 },
    async (caller, { query: { limit, nextToken: cursor, sandboxID: sandboxId, name } }) => {
      const { entries, nextCursor } = await listSnapshots(services, caller, { limit, cursor, sandboxId, name });
      return pageResponse(entries.map(snapshotView), nextCursor);
    },
  );

  control(
    routes,
    {
      id: "createVolume",
      method: "post",
      path: "/volumes",
      body: z.strictObject({ name: Name }),
      idempotent: true,
      status: 201,
    },
    async (caller, { body }) => volumeView(await createVolume(services, caller, { ...body, sizeGb: DEFAULTS.diskGb })),
  );

  control(routes, { id: "listVolumes", scope, method: "get", path: "/volumes", status: 200 }, async (caller) =>
    (await listVolumes(services, caller)).map(volumeView),
  );

  control(
    routes,
    { id: "getVolume", scope, method: "get", path: "/volumes/{volume}", status: 200 },
    async (caller, { param }) => volumeView(await findVolume(services, caller, param("volume"))),
  );

  control(
    routes,
    { id: "deleteVolume", method: "delete", path: "/volumes/{volume}", status: 204 },
    async (caller, { param }) => deleteVolume(services, caller, await findVolume(services, caller, param("volume"))),
  );
}
