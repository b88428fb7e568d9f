import { z } from "@hono/zod-openapi";
import { Offset, page } from "@kilnbox/api-schema/common";
import { Build, BuildRequest, buildView } from "@kilnbox/api-schema/image";
import {
  type BuildServices,
  cancelBuild,
  createBuild,
  findBuild,
  followBuild,
  listBuilds,
  uploadAndBegin,
} from "@kilnbox/core/builds/builds";
import { clearBuildCache } from "@kilnbox/core/builds/cache";
import type { VolumeServices } from "@kilnbox/core/volumes";
import { chunksOf } from "../../http/input.ts";
import type { Routes } from "../../http/routes.ts";
import { EVENT_STREAM, serverEvent, streamEvents } from "../../http/streaming.ts";

export function buildRoutes(routes: Routes, services: BuildServices & VolumeServices): void {
  const [all, one] = ["/v1/builds", "/v1/builds/{buildId}"];

  routes.tenant(
    {
      id: "createBuild",
      method: "post",
      path: all,
      summary: "Import or build an image",
      body: BuildRequest,
      idempotent: true,
      status: 201,
      answer: Build,
    },
    async (caller, { body }) => buildView(await createBuild(services, caller, body)),
  );

  routes.tenant(
    {
      id: "uploadToBuild",
      method: "put",
      path: `${one}/upload`,
      summary: "Send the archive that a build waits for, which begins it",
      upload: true,
      status: 204,
    },
    (caller, { param, http }) => uploadAndBegin(services, caller, param("buildId"), chunksOf(http.env.incoming)),
  );

  routes.tenant(
    {
      id: "listBuilds",
      scope: "sandboxes:read",
      method: "get",
      path: all,
      summary: "List the newest builds",
      status: 200,
      answer: page(Build),
    },
    async (caller) => ({ items: (await listBuilds(services, caller)).map(buildView), nextCursor: null }),
  );

  routes.tenant(
    {
      id: "getBuild",
      scope: "sandboxes:read",
      method: "get",
      path: one,
      summary: "Read a build",
      status: 200,
      answer: Build,
    },
    async (caller, { param }) => buildView(await findBuild(services, caller, param("buildId"))),
  );

  routes.tenant(
    {
      id: "followBuild",
      scope: "sandboxes:read",
      method: "get",
      path: `${one}/log`,
      summary: "Stream a build's log, and then its outcome",
      description: "The events are `attached`, `log` and `end`. To carry on after an event, give its id as `offset`.",
      query: z.strictObject({
        offset: Offset.default(0).meta({ description: "The id of the last event that you have." }),
      }),
      status: 200,
      streams: EVENT_STREAM,
    },
    async (caller, { param, query, http }) => {
      const offset = Offset.safeParse(http.req.header("last-event-id")).data ?? query.offset;
      async function* events(): AsyncGenerator<string> {
        yield serverEvent("attached", buildView(await findBuild(services, caller, param("buildId"))));
        for await (const item of followBuild(services, caller, param("buildId"), offset))
          yield "text" in item
            ? serverEvent("log", { text: item.text }, item.position + 1)
            : serverEvent("end", buildView(item));
      }
      return streamEvents(http, services.log, events());
    },
  );

  routes.tenant(
    { id: "cancelBuild", method: "delete", path: one, summary: "Cancel a build", status: 204 },
    (caller, { param }) => cancelBuild(services, caller, param("buildId")),
  );

  routes.tenant(
    {
      id: "clearBuildCache",
      method: "delete",
      path: "/v1/build-cache",
      summary: "Empty the cache of layers",
      status: 204,
    },
    (caller) => clearBuildCache(services, caller),
  );
}
