import { z } from "@hono/zod-openapi";
import { GroupBy, Usage, UsageQuery } from "@kilnbox/api-schema/usage";
import type { FindServices } from "@kilnbox/core/locate";
import { readUsage } from "@kilnbox/core/usage";
import { EXPORT_FORMATS, exportUsage, totalUsage } from "@kilnbox/ledger";
import type { Routes } from "../../http/routes.ts";
import { stream } from "../../http/streaming.ts";
import type { Services } from "../services.ts";

const Format = z.enum(["csv", "jsonl", "focus", "cloudevents"]);

export function usageRoutes(routes: Routes, services: FindServices & Pick<Services, "ledger" | "settings">): void {
  routes.account(
    {
      id: "getUsage",
      scope: "usage:read",
      method: "get",
      path: "/usage",
      summary: "Add up usage and its cost",
      query: UsageQuery.extend({ groupBy: GroupBy.optional() }),
      status: 200,
      answer: Usage,
    },
    async (caller, { query }) => {
      const { slices, completeThrough } = await readUsage(services, caller, query);
      return {
        items: await totalUsage(slices, query.groupBy ?? []),
        currency: caller.org.currency,
        completeThrough,
      };
    },
  );

  routes.account(
    {
      id: "exportUsage",
      scope: "usage:read",
      audited: true,
      method: "get",
      path: "/usage/export",
      summary: "Stream usage, a line for each interval of an hour or less",
      query: UsageQuery.extend({ format: Format.default("csv") }),
      status: 200,
      streams: "*/*",
    },
    async (caller, { query, http }) => {
      const { slices, months, completeThrough } = await readUsage(services, caller, query);
      http.env.outgoing.setHeader("x-complete-through", completeThrough);
      const lines = exportUsage(
        slices,
        query.format,
        {
          org: caller.org,
          operatorName: services.settings.operatorName,
        },
        months,
      );
      return stream(http, EXPORT_FORMATS[query.format].mediaType, lines);
    },
  );
}
