import { z } from "@hono/zod-openapi";
import { Prices } from "@kilnbox/api-schema/billing";
import { Instant, page, Time } from "@kilnbox/api-schema/common";
import { createPlan } from "@kilnbox/core/organizations";
import { type Plan as PlanRecord, PlanTerms, Rates } from "@kilnbox/ledger";
import { formatCost, LIMITS } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";

const CreatePlan = Prices.extend({
  effectiveFrom: Instant.optional().meta({
    description: "Now, unless given. It can't be before usage that has been recorded.",
  }),
});
const Plan = z
  .object({ id: z.string(), name: z.string(), effectiveFrom: Time, rates: Rates, ...PlanTerms.shape })
  .meta({ id: "Plan" });

const LedgerStatus = z.object({
  reportedThrough: Time,
  nodes: z.array(z.object({ id: z.string(), reportedThrough: Time })),
  unsentToStripe: z.array(
    z.object({
      id: z.string(),
      orgId: z.string(),
      customer: z.string(),
      from: Time,
      to: Time,
      cost: z.string(),
      state: z.string(),
      error: z.string().nullable(),
    }),
  ),
});

const iso = (ms: number): string => new Date(ms).toISOString();
const planView = ({ effectiveMs, ...plan }: PlanRecord): z.infer<typeof Plan> => ({
  ...plan,
  effectiveFrom: iso(effectiveMs),
});

export function planRoutes(routes: Routes, { accounts, ledger }: Pick<Services, "accounts" | "ledger">): void {
  const all = "/v1/admin/orgs/{orgId}/plans";

  routes.account(
    {
      id: "listPlans",
      scope: "usage:read",
      method: "get",
      path: "/plans",
      summary: "List price plans, oldest first",
      status: 200,
      answer: page(Plan),
    },
    async ({ org }) => ({ items: (await ledger.plans.list(org.id)).map(planView), nextCursor: null }),
  );

  routes.admin(
    {
      id: "createPlan",
      method: "post",
      path: all,
      summary: "Set an organization's prices from a time on",
      body: CreatePlan,
      idempotent: true,
      status: 201,
      answer: Plan,
    },
    async ({ param, body: { effectiveFrom: effectiveMs, ...plan }, idempotencyKey }) =>
      planView(await createPlan({ accounts, ledger }, param("orgId"), { ...plan, effectiveMs }, idempotencyKey)),
  );

  routes.admin(
    {
      id: "deletePlan",
      method: "delete",
      path: `${all}/{planId}`,
      summary: "Withdraw a plan that hasn't taken effect",
      status: 204,
    },
    async ({ param }) => ledger.plans.remove((await accounts.get(param("orgId"))).org.id, param("planId")),
  );

  routes.admin(
    {
      id: "getLedger",
      method: "get",
      path: "/v1/admin/ledger",
      summary: "See how far each node has reported, and what Stripe hasn't taken",
      status: 200,
      answer: LedgerStatus,
    },
    async () => ({
      reportedThrough: iso(await ledger.usage.reportedThroughMs()),
      nodes: (await ledger.intake.nodes()).map(({ nodeId, throughMs }) => ({
        id: nodeId,
        reportedThrough: iso(throughMs),
      })),
      unsentToStripe: (await ledger.stripe.unsent(LIMITS.maxPageSize)).map(
        ({ id, org_id, customer, from_ms, to_ms, cost, state, error }) => ({
          id,
          orgId: org_id,
          customer,
          from: iso(from_ms),
          to: iso(to_ms),
          cost: formatCost(BigInt(cost)),
          state,
          error,
        }),
      ),
    }),
  );
}
