import { page } from "@kilnbox/api-schema/common";
import { Volume, VolumeDetail, VolumeRequest, volumeView } from "@kilnbox/api-schema/volume";
import {
  createVolume,
  deleteVolume,
  describeVolume,
  findVolume,
  listVolumes,
  type VolumeServices,
} from "@kilnbox/core/volumes";
import type { Routes } from "../../http/routes.ts";

export function volumeRoutes(routes: Routes, services: VolumeServices): void {
  const [all, one] = ["/v1/volumes", "/v1/volumes/{volume}"];

  routes.tenant(
    {
      id: "createVolume",
      method: "post",
      path: all,
      summary: "Create a volume, or clone one",
      description:
        "Give `sizeGb`, or `from` to clone. A clone shares its source's data in the store. The source must have no writer.",
      body: VolumeRequest,
      idempotent: true,
      status: 201,
      answer: Volume,
    },
    async (caller, { body }) => volumeView(await createVolume(services, caller, body)),
  );

  routes.tenant(
    {
      id: "listVolumes",
      scope: "sandboxes:read",
      method: "get",
      path: all,
      summary: "List volumes",
      status: 200,
      answer: page(Volume),
    },
    async (caller) => ({ items: (await listVolumes(services, caller)).map(volumeView), nextCursor: null }),
  );

  routes.tenant(
    {
      id: "getVolume",
      scope: "sandboxes:read",
      method: "get",
      path: one,
      summary: "Read a volume, by id or name",
      status: 200,
      answer: VolumeDetail,
    },
    async (caller, { param }) => {
      const { volume, users } = await describeVolume(services, caller, param("volume"));
      return {
        ...volumeView(volume),
        attachedTo: users.map(({ sandboxId, writes, saving }) => ({ sandboxId, readOnly: !writes, saving })),
      };
    },
  );

  routes.tenant(
    { id: "deleteVolume", method: "delete", path: one, summary: "Delete a volume", status: 204 },
    async (caller, { param }) => deleteVolume(services, caller, await findVolume(services, caller, param("volume"))),
  );
}
