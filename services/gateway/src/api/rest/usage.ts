import { z } from "@hono/zod-openapi";
import { page, Time } from "@kilnbox/api-schema/common";
import { GroupBy, Usage, UsageQuery } from "@kilnbox/api-schema/usage";
import { type InspectServices, measureSandbox } from "@kilnbox/core/inspect-sandbox";
import { readUsage } from "@kilnbox/core/usage";
import { EXPORT_FORMATS, exportUsage, totalUsage } from "@kilnbox/ledger";
import type { Routes } from "../../http/routes.ts";
import { stream } from "../../http/streaming.ts";
import type { Services } from "../services.ts";

const Format = z.enum(["csv", "jsonl", "focus", "cloudevents"]);

const Metrics = z
  .object({
    at: Time,
    cpu: z.number(),
    cpuUsed: z
      .number()
      .nullable()
      .meta({ description: "vCPUs, over the last second. This and the other two are null unless it is running." }),
    memoryMb: z.int(),
    memoryUsedBytes: z.int().nullable(),
    diskGb: z.int(),
    diskUsedBytes: z.int().nullable(),
  })
  .meta({ id: "Metrics" });

const Sample = z
  .object({
    at: Time,
    cpuUsed: z.number().meta({ description: "vCPUs. This and the network's bytes are since the sample before." }),
    ...{ memoryUsedBytes: z.int(), memoryCacheBytes: z.int(), diskUsedBytes: z.int() },
    ...{ sentBytes: z.int(), receivedBytes: z.int() },
  })
  .meta({ id: "MetricsSample" });

export function usageRoutes(routes: Routes, services: InspectServices & Pick<Services, "ledger" | "settings">): void {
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
      const { slices, completeThrough } = await readUsage(services, caller, query);
      http.env.outgoing.setHeader("x-complete-through", completeThrough);
      const lines = exportUsage(slices, query.format, {
        org: caller.org,
        operatorName: services.settings.operatorName,
      });
      return stream(http, EXPORT_FORMATS[query.format].mediaType, lines);
    },
  );

  routes.tenant(
    {
      id: "getMetrics",
      scope: "sandboxes:read",
      method: "get",
      path: "/v1/sandboxes/{id}/metrics",
      summary: "See the CPU, memory and disk that a sandbox uses now",
      status: 200,
      answer: Metrics,
    },
    async (caller, { param }) => {
      const { entry, used } = await measureSandbox(services, caller, param("id"));
      const { cpu, memoryMb, diskGb } = entry.spec.shape;
      const { cpuUsed = null, memoryUsedBytes = null, diskUsedBytes = null } = used;
      return { at: new Date().toISOString(), cpu, cpuUsed, memoryMb, memoryUsedBytes, diskGb, diskUsedBytes };
    },
  );

  routes.tenant(
    {
      id: "getMetricsHistory",
      scope: "sandboxes:read",
      method: "get",
      path: "/v1/sandboxes/{id}/metrics/history",
      summary: "List what a sandbox used over the last hour that it ran, oldest first",
      status: 200,
      answer: page(Sample),
    },
    async (caller, { param }) => {
      const { used } = await measureSandbox(services, caller, param("id"), { withHistory: true });
      const items = used.history.map(({ atMs, ...sample }) => ({ at: new Date(atMs).toISOString(), ...sample }));
      return { items, nextCursor: null };
    },
  );
}
