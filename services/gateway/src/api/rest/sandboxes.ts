import { z } from "@hono/zod-openapi";
import { page } from "@kilnbox/api-schema/common";
import { Filter, ListQuery, Sandbox, SandboxDetail, sandboxView, timeOf } from "@kilnbox/api-schema/sandbox";
import { CreateRequest, ForkRequest, PatchRequest } from "@kilnbox/api-schema/settings";
import { type CreateServices, createSandbox, getOrCreateSandbox } from "@kilnbox/core/create-sandbox";
import { deleteMatching, deleteSandbox } from "@kilnbox/core/delete-sandbox";
import { forkSandbox } from "@kilnbox/core/fork-sandbox";
import { describeSandbox } from "@kilnbox/core/inspect-sandbox";
import { patchSandbox } from "@kilnbox/core/lifecycle";
import { listSandboxes } from "@kilnbox/core/list-sandboxes";
import { findSandbox } from "@kilnbox/core/locate";
import type { Entry } from "@kilnbox/directory";
import { ServiceError } from "@kilnbox/errors";
import { DEFAULTS } from "@kilnbox/model";
import type { HttpContext } from "../../http/context.ts";
import type { Routes } from "../../http/routes.ts";
import { controlUrlFor, FIRST_URL_ID, type UrlServices } from "../signed-urls.ts";

const NewSandbox = Sandbox.extend({
  controlUrl: z.string().meta({ description: `Lasts an hour. Revoke it by the id \`${FIRST_URL_ID}\`.` }),
}).meta({ id: "NewSandbox" });

export function sandboxRoutes(routes: Routes, services: CreateServices & UrlServices): void {
  const [all, one] = ["/v1/sandboxes", "/v1/sandboxes/{id}"];
  const newView = (http: HttpContext, entry: Entry): z.infer<typeof NewSandbox> => {
    const { id: sandboxId, orgId, createdAtMs } = entry.spec;
    const grant = { sandboxId, orgId, urlId: FIRST_URL_ID, expiresAtMs: createdAtMs + DEFAULTS.urlTtlMs };
    return { ...sandboxView(entry), controlUrl: controlUrlFor(services, http.env.incoming, grant) };
  };

  routes.tenant(
    {
      id: "createSandbox",
      method: "post",
      path: all,
      summary: "Create a sandbox",
      description: "It answers once the sandbox is running.",
      body: CreateRequest,
      idempotent: true,
      status: 201,
      answer: NewSandbox,
    },
    async (caller, { body, http }) => newView(http, await createSandbox(services, caller, body)),
  );

  routes.tenant(
    {
      id: "getOrCreateSandbox",
      method: "post",
      path: `${all}/get-or-create`,
      summary: "Give the sandbox with this name, creating it if there is none",
      description:
        "If many calls come at once, only one creates it. An existing sandbox is left as it is. The call is refused if that sandbox has weaker isolation than you asked for.",
      body: CreateRequest,
      status: 200,
      answer: NewSandbox.partial({ controlUrl: true }).extend({ created: z.boolean() }),
    },
    async (caller, { body, http }) => {
      const { entry, created } = await getOrCreateSandbox(services, caller, body);
      return { ...(created ? newView(http, entry) : sandboxView(entry)), created };
    },
  );

  routes.tenant(
    {
      id: "forkSandbox",
      method: "post",
      path: `${one}/fork`,
      summary: "Copy a sandbox, as it is now, into new ones",
      body: ForkRequest,
      idempotent: true,
      status: 201,
      answer: z.object({
        items: z.array(NewSandbox),
        stoppedMs: z.int().meta({ description: "How long the parent stood still." }),
      }),
    },
    async (caller, { param, body, http }) => {
      const { entries, stoppedMs } = await forkSandbox(services, caller, param("id"), body);
      return { items: entries.map((entry) => newView(http, entry)), stoppedMs };
    },
  );

  routes.tenant(
    {
      id: "listSandboxes",
      scope: "sandboxes:read",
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
      summary: "Delete every sandbox that matches. The header Kilnbox-Deleted says how many there were",
      description: "It needs at least one filter.",
      query: Filter,
      status: 204,
    },
    async (caller, { query, http }) => {
      if (Object.keys(query).length === 0)
        throw new ServiceError("invalid_request", "Deleting in bulk needs a filter, such as ?metadata.KEY=VALUE.");
      http.header("kilnbox-deleted", String(await deleteMatching(services, caller, query)));
    },
  );

  routes.tenant(
    {
      id: "getSandbox",
      scope: "sandboxes:read",
      method: "get",
      path: one,
      summary: "Read a sandbox",
      status: 200,
      answer: SandboxDetail,
    },
    async (caller, { param }) => {
      const { entry, holds, idleAtMs } = await describeSandbox(services, caller, param("id"));
      return { ...sandboxView(entry), keptAwakeBy: holds, idleAt: timeOf(idleAtMs) };
    },
  );

  routes.tenant(
    {
      id: "patchSandbox",
      method: "patch",
      path: one,
      summary: "Change a sandbox's name, labels, variables or lifecycle",
      description:
        "What you leave out stays as it is. `null` removes the name, a label or a variable, or switches a timer off.",
      body: PatchRequest,
      status: 200,
      answer: Sandbox,
    },
    async (caller, { param, body }) => sandboxView(await patchSandbox(services, caller, param("id"), body)),
  );

  routes.tenant(
    {
      id: "deleteSandbox",
      method: "delete",
      path: one,
      summary: "Delete a sandbox",
      description: "It answers 204 in any state, even if it is repeated.",
      status: 204,
    },
    async (caller, { param }) => deleteSandbox(services, caller, await findSandbox(services, caller, param("id"))),
  );
}
