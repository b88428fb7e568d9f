import { z } from "@hono/zod-openapi";
import { Currency, OrganizationDefaults } from "@kilnbox/api-schema/billing";
import { Flag, Name, PageQuery, page, pageFrom } from "@kilnbox/api-schema/common";
import { Organization, OrganizationSettings, organizationView } from "@kilnbox/api-schema/organization";
import { ListQuery, Sandbox, sandboxView } from "@kilnbox/api-schema/sandbox";
import { listSandboxes } from "@kilnbox/core/list-sandboxes";
import { readDefaults, setDefaults } from "@kilnbox/core/organization-defaults";
import { changeOrganization, createOrganization, deleteOrganization } from "@kilnbox/core/organizations";
import { departure } from "../../http/connection.ts";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";

const DEFAULT_MAX_SANDBOXES = 100;

const CreateOrganization = OrganizationSettings.extend({
  name: Name,
  currency: Currency.optional().meta({ description: "That of the defaults, or else USD." }),
  withDefaults: z.boolean().default(true).meta({ description: "Whether it gets the default plan and credit." }),
  maxSandboxes: OrganizationSettings.shape.maxSandboxes.default(DEFAULT_MAX_SANDBOXES),
});

export function organizationRoutes(
  routes: Routes,
  services: Pick<Services, "accounts" | "ledger" | "db" | "directory">,
): void {
  const { accounts } = services;
  const [all, one] = ["/v1/admin/orgs", "/v1/admin/orgs/{orgId}"];
  const { organizations } = accounts;

  routes.admin(
    {
      id: "createOrganization",
      method: "post",
      path: all,
      summary: "Create an organization",
      body: CreateOrganization,
      idempotent: true,
      status: 201,
      answer: Organization,
    },
    async ({ body, idempotencyKey }) => organizationView(await createOrganization(services, body, idempotencyKey)),
  );

  routes.admin(
    {
      id: "listOrganizations",
      method: "get",
      path: all,
      summary: "List organizations by name",
      query: z.strictObject({
        ...PageQuery,
        deleted: Flag.optional().meta({ description: "List those that have been deleted instead." }),
      }),
      status: 200,
      answer: page(Organization),
    },
    async ({ query: { cursor = "", limit, deleted } }) =>
      pageFrom((await organizations.list(cursor, limit + 1, deleted)).map(organizationView), limit, ({ name, id }) =>
        deleted ? `${name}~${id}` : name,
      ),
  );

  routes.admin(
    {
      id: "getOrganization",
      method: "get",
      path: one,
      summary: "Read an organization",
      status: 200,
      answer: Organization,
    },
    async ({ param }) => organizationView((await accounts.get(param("orgId"))).org),
  );

  routes.admin(
    {
      id: "patchOrganization",
      method: "patch",
      path: one,
      summary: "Change an organization's limits or settings, or suspend it",
      body: OrganizationSettings,
      status: 200,
      answer: Organization,
    },
    async ({ param, body }) => organizationView(await changeOrganization(services, param("orgId"), body)),
  );

  routes.admin(
    {
      id: "deleteOrganization",
      method: "delete",
      path: one,
      summary: "Cut an organization off, and have all that it has erased but its ledger",
      status: 202,
      answer: Organization,
    },
    async ({ param }) => organizationView(await deleteOrganization(services, param("orgId"))),
  );

  routes.admin(
    {
      id: "listOrganizationSandboxes",
      method: "get",
      path: `${one}/sandboxes`,
      summary: "List an organization's sandboxes, newest first",
      query: ListQuery,
      status: 200,
      answer: page(Sandbox),
    },
    async ({ param, query, call, http }) => {
      const { org } = await accounts.get(param("orgId"));
      const caller = { org, trace: call.trace, signal: departure(http.env).signal, idempotencyKey: undefined };
      const { entries, nextCursor = null } = await listSandboxes(services, caller, query);
      return { items: entries.map(sandboxView), nextCursor };
    },
  );

  const defaults = { path: "/v1/admin/org-defaults", status: 200, answer: OrganizationDefaults } as const;
  routes.admin(
    { ...defaults, id: "getOrganizationDefaults", method: "get", summary: "Read what new organizations get" },
    async () => (await readDefaults(services)) ?? { currency: "USD" },
  );

  routes.admin(
    {
      ...defaults,
      id: "setOrganizationDefaults",
      method: "put",
      summary: "Set the plan and the credit that new organizations get",
      body: OrganizationDefaults,
    },
    ({ body }) => setDefaults(services, body).then(() => body),
  );
}
