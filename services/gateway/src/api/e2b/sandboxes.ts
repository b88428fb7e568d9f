import { z } from "@hono/zod-openapi";
import { Offset } from "@kilnbox/api-schema/common";
import type { CreateServices } from "@kilnbox/core/create-sandbox";
import { deadlineIn, resumeAndExtend, setDeadline } from "@kilnbox/core/deadlines";
import { deleteSandbox } from "@kilnbox/core/delete-sandbox";
import { forkSandbox } from "@kilnbox/core/fork-sandbox";
import { confirmLive, measureSandbox } from "@kilnbox/core/inspect-sandbox";
import { patchSandbox, pauseSandbox, setEgress } from "@kilnbox/core/lifecycle";
import { listSandboxesWhere } from "@kilnbox/core/list-sandboxes";
import { findLive } from "@kilnbox/core/locate";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";
import { control, pageResponse } from "./control.ts";
import { create, ID_VARIABLE, NewSandbox } from "./create.ts";
import { ListQuery, matches } from "./sandbox-filter.ts";
import { Egress, egressFrom, refused, Seconds } from "./sandbox-settings.ts";
import { accessView, detailView, stateOf } from "./sandbox-views.ts";
import type { TemplateServices } from "./template-lookup.ts";

const DEFAULT_SECONDS = 300;
const V1_DEFAULT_SECONDS = 15;

export function sandboxRoutes(
  routes: Routes,
  services: CreateServices & TemplateServices & Pick<Services, "settings" | "e2bTokens" | "origins">,
): void {
  const [one, scope] = ["/sandboxes/{id}", "sandboxes:read" as const];

  for (const version of ["", "/v2"]) {
    control(
      routes,
      {
        id: "createSandbox",
        method: "post",
        path: `${version}/sandboxes`,
        body: NewSandbox,
        idempotent: true,
        status: 201,
      },
      async (caller, { body, call, http }) => {
        const entry = await create(services, caller, body, version ? DEFAULT_SECONDS : V1_DEFAULT_SECONDS);
        call.target = entry.spec.id;
        return accessView(services, http, entry);
      },
    );

    control(
      routes,
      { id: "listSandboxes", scope, method: "get", path: `${version}/sandboxes`, query: ListQuery, status: 200 },
      async (caller, { query, http }) => {
        const { entries, nextCursor } = await listSandboxesWhere(
          services,
          caller,
          { limit: query.limit, cursor: query.nextToken, oldestFirst: query.order === "asc" },
          (entry) => matches(entry, version ? query : { ...query, state: ["running"] }),
        );
        return pageResponse(
          entries.map((entry) => detailView(services, http, entry)),
          nextCursor,
        );
      },
    );

    const sameSize = refused("A sandbox keeps its size");
    const body = z.strictObject({
      timeout: Seconds.nullish(),
      memory: z.boolean().nullish(),
      cpuCount: sameSize,
      memoryMB: sameSize,
    });
    control(
      routes,
      { id: "resumeSandbox", method: "post", path: `${version}${one}/connect`, body, status: 200 },
      async (caller, { param, body, http }) => {
        const id = param("id");
        const asked = { seconds: body.timeout ?? DEFAULT_SECONDS, memory: body.memory ?? true };
        const { entry, woken } = await resumeAndExtend(services, caller, id, asked);
        const tokenVersion = await services.e2bTokens.versions.get(id);
        return Response.json(accessView(services, http, entry, tokenVersion), { status: woken ? 201 : 200 });
      },
    );
  }

  control(routes, { id: "getSandbox", scope, method: "get", path: one, status: 200 }, async (caller, { param, http }) =>
    detailView(services, http, await confirmLive(services, caller, param("id"))),
  );

  control(routes, { id: "deleteSandbox", method: "delete", path: one, status: 204 }, async (caller, { param }) =>
    deleteSandbox(services, caller, await confirmLive(services, caller, param("id"))),
  );

  control(
    routes,
    {
      id: "patchSandbox",
      method: "post",
      path: `${one}/timeout`,
      body: z.strictObject({ timeout: Seconds.or(z.literal(0)) }),
      status: 204,
    },
    (caller, { param, body }) => setDeadline(services, caller, param("id"), body.timeout),
  );

  control(
    routes,
    {
      id: "patchSandbox",
      method: "put",
      path: `${one}/paused-retention`,
      body: z.strictObject({ pausedRetentionSeconds: Seconds.nullable() }),
      status: 204,
    },
    (caller, { param, body: { pausedRetentionSeconds: seconds } }) =>
      patchSandbox(services, caller, param("id"), { lifecycle: { pausedTtlMs: seconds && 1000 * seconds } }),
  );

  const Pause = z.strictObject({
    memory: z.boolean().nullish(),
    requireHealthyGuest: refused("Run a command first to see that it is well"),
  });
  control(
    routes,
    { id: "pauseSandbox", method: "post", path: `${one}/pause`, body: Pause, status: 204 },
    async (caller, { param, body }) => {
      if (stateOf(await confirmLive(services, caller, param("id"))) === "paused")
        throw new ServiceError("paused", "The sandbox is paused already.");
      await pauseSandbox(services, caller, param("id"), body.memory ?? true);
    },
  );

  const Fork = z.strictObject({
    timeout: Seconds.nullish(),
    count: z.int().min(1).max(LIMITS.maxForkChildren).nullish(),
  });
  control(
    routes,
    { id: "forkSandbox", method: "post", path: `${one}/fork`, body: Fork, idempotent: true, status: 201 },
    async (caller, { param, body, http }) => {
      const { id, deadline, ingress } = (await findLive(services, caller, param("id"))).spec;
      const extras = {
        deadline: deadlineIn(body.timeout ?? DEFAULT_SECONDS, deadline?.memory),
        ingress,
        idVariable: ID_VARIABLE,
      };
      const { entries } = await forkSandbox(services, caller, id, { count: body.count ?? 1 }, extras);
      return entries.map((entry) => ({ id: entry.spec.id, sandbox: accessView(services, http, entry) }));
    },
  );

  const NewRules = Egress.extend({ allow_internet_access: z.boolean().nullish() });
  control(
    routes,
    { id: "setEgress", method: "put", path: `${one}/network`, body: NewRules, status: 204 },
    (caller, { param, body }) => setEgress(services, caller, param("id"), egressFrom(body, body.allow_internet_access)),
  );

  const Window = z.strictObject({ start: Offset.default(0), end: Offset.optional() });
  control(
    routes,
    { id: "getMetrics", scope, method: "get", path: `${one}/metrics`, query: Window, status: 200 },
    async (caller, { param, query }) => {
      const { entry, used } = await measureSandbox(services, caller, param("id"), { withHistory: true });
      const { cpu, memoryMb, diskGb } = entry.spec.shape;
      const samples = [...used.history, ...(used.memoryUsedBytes === undefined ? [] : [{ ...used, atMs: Date.now() }])];
      // Clients round the window to seconds, and may mean now by either end.
      const isWanted = ({ atMs }: { atMs: number }): boolean =>
        query.start <= atMs / 1000 + 1 && Math.floor(atMs / 1000) - 1 <= (query.end ?? atMs);
      return samples
        .filter(isWanted)
        .map(({ atMs, cpuUsed = 0, memoryUsedBytes, memoryCacheBytes = 0, diskUsedBytes }) => ({
          timestamp: new Date(atMs),
          timestampUnix: Math.floor(atMs / 1000),
          cpuCount: cpu,
          cpuUsedPct: (100 * cpuUsed) / cpu,
          ...{ memUsed: memoryUsedBytes, memTotal: memoryMb * 2 ** 20, memCache: memoryCacheBytes },
          ...{ diskUsed: diskUsedBytes, diskTotal: diskGb * 2 ** 30 },
        }));
    },
  );
}
