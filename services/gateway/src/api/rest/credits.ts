import { Credit, Credits, GrantRequest } from "@kilnbox/api-schema/billing";
import { grantCredit, listCredits, withdrawCredit } from "@kilnbox/core/credits";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";

export function creditRoutes(routes: Routes, services: Pick<Services, "accounts" | "ledger">): void {
  const all = "/v1/admin/orgs/{orgId}/credits";

  routes.account(
    {
      id: "getCredits",
      scope: "usage:read",
      method: "get",
      path: "/credits",
      summary: "Read the balance, and what is left of each credit",
      status: 200,
      answer: Credits,
    },
    (caller) => listCredits(services, caller),
  );

  routes.admin(
    {
      id: "grantCredit",
      method: "post",
      path: all,
      summary: "Grant an organization credit",
      body: GrantRequest,
      idempotent: true,
      status: 201,
      answer: Credit,
    },
    ({ param, body, idempotencyKey }) => grantCredit(services, param("orgId"), body, idempotencyKey),
  );

  routes.admin(
    {
      id: "withdrawCredit",
      method: "delete",
      path: `${all}/{creditId}`,
      summary: "End a credit now",
      description: "What has been used of it stays used.",
      status: 204,
    },
    ({ param }) => withdrawCredit(services, param("orgId"), param("creditId")),
  );
}
