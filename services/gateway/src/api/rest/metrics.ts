import { z } from "@hono/zod-openapi";
import { Metadata, PageQuery, page, Time } from "@kilnbox/api-schema/common";
import { type InspectServices, measureRunning, measureSandbox } from "@kilnbox/core/inspect-sandbox";
import type { SandboxSpec } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";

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

const Rate = z.number().nullable().meta({ description: "Between its last two samples. Null until it has had two." });

const SandboxMetrics = Metrics.extend({
  id: z.string(),
  name: z.string().nullable(),
  node: z.string(),
  sentBytesPerSecond: Rate,
  receivedBytesPerSecond: Rate,
}).meta({ id: "SandboxMetrics" });

const Sample = z
  .object({
    at: Time,
    cpuUsed: z.number().meta({ description: "vCPUs. This and the network's bytes are since the sample before." }),
    ...{ memoryUsedBytes: z.int(), memoryCacheBytes: z.int(), diskUsedBytes: z.int() },
    ...{ sentBytes: z.int(), receivedBytes: z.int() },
  })
  .meta({ id: "MetricsSample" });

function metricsView(
  { shape: { cpu, memoryMb, diskGb } }: SandboxSpec,
  used: { cpuUsed?: number; memoryUsedBytes?: number; diskUsedBytes?: number },
): z.infer<typeof Metrics> {
  const { cpuUsed = null, memoryUsedBytes = null, diskUsedBytes = null } = used;
  return { at: new Date().toISOString(), cpu, cpuUsed, memoryMb, memoryUsedBytes, diskGb, diskUsedBytes };
}

export function metricsRoutes(routes: Routes, services: InspectServices): void {
  const common = { scope: "sandboxes:read", method: "get", status: 200 } as const;

  routes.account(
    {
      ...common,
      id: "listMetrics",
      path: "/metrics",
      summary: "See what each running sandbox uses now",
      query: z.strictObject({ metadata: Metadata.optional(), ...PageQuery }),
      answer: page(SandboxMetrics),
    },
    async (caller, { query }) => {
      const { measured, nextCursor = null } = await measureRunning(services, caller, query);
      const items = measured.map(({ entry: { spec, node }, used }) => ({
        id: spec.id,
        name: spec.name ?? null,
        node: node.id,
        ...metricsView(spec, used),
        sentBytesPerSecond: used.sentBytesPerSecond ?? null,
        receivedBytesPerSecond: used.receivedBytesPerSecond ?? null,
      }));
      return { items, nextCursor };
    },
  );

  routes.tenant(
    {
      ...common,
      id: "getMetrics",
      path: "/v1/sandboxes/{id}/metrics",
      summary: "See the CPU, memory and disk that a sandbox uses now",
      answer: Metrics,
    },
    async (caller, { param }) => {
      const { entry, used } = await measureSandbox(services, caller, param("id"));
      return metricsView(entry.spec, used);
    },
  );

  routes.tenant(
    {
      ...common,
      id: "getMetricsHistory",
      path: "/v1/sandboxes/{id}/metrics/history",
      summary: "List what a sandbox used over the last hour that it ran, oldest first",
      answer: page(Sample),
    },
    async (caller, { param }) => {
      const { used } = await measureSandbox(services, caller, param("id"), { withHistory: true });
      const items = used.history.map(({ atMs, ...sample }) => ({ at: new Date(atMs).toISOString(), ...sample }));
      return { items, nextCursor: null };
    },
  );
}
