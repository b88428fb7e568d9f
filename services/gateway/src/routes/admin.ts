import { z } from "@hono/zod-openapi";
import { ServiceError } from "@kilnbox/errors";
import { derivedId, NodeReport, newId, Resources } from "@kilnbox/model";
import type { Routes } from "../http/routes.ts";
import { Name, PageQuery, page, Time } from "../schemas/common.ts";
import type { Services } from "../services.ts";

const DEFAULT_MAX_SANDBOXES = 100;

const CreateOrganization = z.strictObject({
  name: Name,
  maxSandboxes: z.int().min(0).max(1_000_000).nullable().default(DEFAULT_MAX_SANDBOXES),
});
const Organization = z
  .object({ id: z.string(), name: z.string(), maxSandboxes: z.int().nullable(), createdAt: Time })
  .meta({ id: "Organization" });

const CreateKey = z.strictObject({ name: Name.default("key") });
const NewKey = z.object({
  id: z.string(),
  orgId: z.string(),
  name: z.string(),
  createdAt: Time,
  secret: z.string().meta({ description: "Shown only here." }),
});

const Node = NodeReport.omit({ nodeId: true, incarnation: true })
  .extend({ id: z.string(), state: z.enum(["ready", "silent"]), reserved: Resources })
  .meta({ id: "Node" });

const mismatch = (): ServiceError =>
  new ServiceError(
    "idempotency_mismatch",
    "This Idempotency-Key was used for another request. Use a new key for each.",
  );

export function adminRoutes(routes: Routes, { accounts, authenticator, directory }: Services): void {
  const orgs = "/v1/admin/orgs";

  routes.admin(
    {
      id: "createOrganization",
      method: "post",
      path: orgs,
      summary: "Create an organization",
      body: CreateOrganization,
      idempotent: true,
      status: 201,
      answer: Organization,
    },
    async ({ body, idempotencyKey }) => {
      const org = await accounts.addOrganization({
        id: idempotencyKey ? derivedId("o", idempotencyKey) : newId("o"),
        ...body,
      });
      if (!org)
        throw new ServiceError("name_taken", `An organization is already named "${body.name}". Choose another name.`);
      if (org.name !== body.name || org.maxSandboxes !== body.maxSandboxes) throw mismatch();
      return org;
    },
  );

  routes.admin(
    {
      id: "listOrganizations",
      method: "get",
      path: orgs,
      summary: "List organizations by name",
      query: z.strictObject(PageQuery),
      status: 200,
      answer: page(Organization),
    },
    async ({ query: { cursor = "", limit } }) => {
      const found = await accounts.organizations(cursor, limit + 1);
      return {
        items: found.slice(0, limit),
        nextCursor: found.length > limit ? (found[limit - 1]?.name ?? null) : null,
      };
    },
  );

  routes.admin(
    {
      id: "createKey",
      method: "post",
      path: `${orgs}/{orgId}/keys`,
      summary: "Create a key for an organization",
      body: CreateKey,
      idempotent: true,
      status: 201,
      answer: NewKey,
    },
    async ({ param, body, idempotencyKey }) => {
      const org = await accounts.organization(param("orgId"));
      if (!org)
        throw new ServiceError("not_found", "There is no organization with that id. List them to see which there are.");
      const secret = authenticator.newSecret(idempotencyKey && `${org.id}/${idempotencyKey}`);
      const key = await accounts.addKey({ id: derivedId("k", secret), orgId: org.id, name: body.name }, secret);
      if (key.name !== body.name) throw mismatch();
      return { ...key, secret };
    },
  );

  routes.admin(
    {
      id: "listNodes",
      method: "get",
      path: "/v1/admin/nodes",
      summary: "List nodes and their pools",
      status: 200,
      answer: page(Node),
    },
    async () => {
      const items = (await directory.nodes.list()).map(
        ({ report: { nodeId, incarnation: _, ...report }, silent, reserved }) => ({
          id: nodeId,
          state: silent ? ("silent" as const) : ("ready" as const),
          ...report,
          reserved,
        }),
      );
      return { items, nextCursor: null };
    },
  );
}
