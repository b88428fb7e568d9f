import { z } from "@hono/zod-openapi";
import { page, Time } from "@kilnbox/api-schema/common";
import { egressView } from "@kilnbox/api-schema/sandbox";
import { Egress } from "@kilnbox/api-schema/settings";
import { setEgress } from "@kilnbox/core/lifecycle";
import { findSandbox } from "@kilnbox/core/locate";
import { listRefusals } from "@kilnbox/core/session/egress";
import type { SessionServices } from "@kilnbox/core/session/session";
import type { Routes } from "../../http/routes.ts";

const Refusal = z
  .object({ protocol: z.string(), target: z.string(), port: z.int().nullable(), reason: z.string(), at: Time })
  .meta({ id: "Refusal" });

export function egressRoutes(routes: Routes, services: SessionServices): void {
  const path = "/v1/sandboxes/{id}/egress";

  routes.tenant(
    {
      id: "getEgress",
      scope: "sandboxes:read",
      method: "get",
      path,
      summary: "Read what a sandbox may reach",
      status: 200,
      answer: Egress,
    },
    async (caller, { param }) => egressView((await findSandbox(services, caller, param("id"))).spec),
  );

  routes.tenant(
    {
      id: "setEgress",
      method: "put",
      path,
      summary: "Replace what a sandbox may reach",
      body: Egress,
      status: 200,
      answer: Egress,
    },
    async (caller, { param, body }) => egressView((await setEgress(services, caller, param("id"), body)).spec),
  );

  routes.tenant(
    {
      id: "listRefusals",
      scope: "sandboxes:read",
      method: "get",
      path: `${path}/refusals`,
      summary: "List what a sandbox was refused, newest first",
      description: "It gives the latest refusal of each kind. A restart of the node's agent loses some.",
      status: 200,
      answer: page(Refusal),
    },
    async (caller, { param }) => {
      const refusals = await listRefusals({ services, caller, sandboxId: param("id") });
      return {
        items: refusals.map(({ atMs, port, ...rest }) => ({
          ...rest,
          port: port ?? null,
          at: new Date(atMs).toISOString(),
        })),
        nextCursor: null,
      };
    },
  );
}
