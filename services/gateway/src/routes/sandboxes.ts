import { z } from "@hono/zod-openapi";
import { ServiceError } from "@kilnbox/errors";
import { DEFAULTS } from "@kilnbox/model";
import type { Routes } from "../http/routes.ts";
import { page } from "../schemas/common.ts";
import { CreateRequest, Filter, ListQuery, Sandbox, sandboxView } from "../schemas/sandbox.ts";
import type { Services } from "../services.ts";
import { createSandbox } from "../use-cases/create-sandbox.ts";
import { deleteMatching, deleteSandbox } from "../use-cases/delete-sandbox.ts";
import { listSandboxes } from "../use-cases/list-sandboxes.ts";
import { findSandbox } from "../use-cases/locate.ts";
import { controlUrlFor } from "./urls.ts";

const FIRST_URL_ID = "first";
const NewSandbox = Sandbox.extend({
  controlUrl: z.string().meta({ description: `Lasts an hour. Revoke it by the id \`${FIRST_URL_ID}\`.` }),
}).meta({ id: "NewSandbox" });

export function sandboxRoutes(routes: Routes, services: Services): void {
  const [all, one] = ["/v1/sandboxes", "/v1/sandboxes/{id}"];

  routes.tenant(
    {
      id: "createSandbox",
      method: "post",
      path: all,
      summary: "Create a sandbox",
      body: CreateRequest,
      idempotent: true,
      status: 201,
      answer: NewSandbox,
    },
    async (caller, { body, http }) => {
      const entry = await createSandbox(services, caller, body);
      const { id: sandboxId, orgId, createdAtMs } = entry.spec;
      const grant = { sandboxId, orgId, urlId: FIRST_URL_ID, expiresAtMs: createdAtMs + DEFAULTS.urlTtlMs };
      return { ...sandboxView(entry), controlUrl: controlUrlFor(services, http, grant) };
    },
  );

  routes.tenant(
    {
      id: "listSandboxes",
      method: "get",
      path: all,
      summary: "List sandboxes, newest first",
      query: ListQuery,
      status: 200,
      answer: page(Sandbox),
    },
    async (caller, { query }) => {
      const { entries, nextCursor } = await listSandboxes(services, caller, query);
      return { items: entries.map(sandboxView), nextCursor: nextCursor ?? null };
    },
  );

  routes.tenant(
    {
      id: "deleteSandboxes",
      method: "delete",
      path: all,
      summary: "Delete every sandbox that matches",
      query: Filter,
      status: 204,
    },
    async (caller, { query }) => {
      if (Object.keys(query).length === 0)
        throw new ServiceError("invalid_request", "Deleting in bulk needs a filter, such as ?metadata.KEY=VALUE.");
      await deleteMatching(services, caller, query);
    },
  );

  routes.tenant(
    { id: "getSandbox", method: "get", path: one, summary: "Read a sandbox", status: 200, answer: Sandbox },
    async (caller, { param }) => sandboxView(await findSandbox(services, caller, param("id"))),
  );

  routes.tenant(
    { id: "deleteSandbox", method: "delete", path: one, summary: "Delete a sandbox", status: 204 },
    async (caller, { param }) => deleteSandbox(services, caller, await findSandbox(services, caller, param("id"))),
  );
}
