import { z } from "@hono/zod-openapi";
import { Name } from "@kilnbox/api-schema/common";
import { Sandbox, sandboxView } from "@kilnbox/api-schema/sandbox";
import { ResizeRequest, SnapshotRef } from "@kilnbox/api-schema/settings";
import type { LaunchServices } from "@kilnbox/core/launch";
import { pauseSandbox, resumeSandbox, revertSandbox } from "@kilnbox/core/lifecycle";
import { recoverSandbox } from "@kilnbox/core/recover-sandbox";
import { resizeSandbox } from "@kilnbox/core/resize-sandbox";
import type { VolumeServices } from "@kilnbox/core/volumes";
import type { Routes } from "../../http/routes.ts";

const memory = (description: string): z.ZodDefault<z.ZodBoolean> => z.boolean().default(true).meta({ description });
const BOOT = "False boots from the disk alone, whatever else was kept.";

export function lifecycleRoutes(routes: Routes, services: LaunchServices & VolumeServices): void {
  const one = "/v1/sandboxes/{id}";
  const common = { method: "post", status: 200, answer: Sandbox } as const;

  routes.tenant(
    {
      ...common,
      id: "pauseSandbox",
      path: `${one}/pause`,
      summary: "Save a sandbox, and free its CPU and memory",
      description:
        "It answers once the sandbox is on its node's disk. `memory: false` syncs the disk, and keeps only that.",
      body: z.strictObject({ memory: memory("False keeps the disk alone.") }),
    },
    async (caller, { param, body }) => sandboxView(await pauseSandbox(services, caller, param("id"), body.memory)),
  );

  routes.tenant(
    {
      ...common,
      id: "resumeSandbox",
      path: `${one}/resume`,
      summary: "Wake a paused sandbox",
      description: "`memory: false` boots it from its disk, even if its memory was kept.",
      body: z.strictObject({ memory: memory(BOOT) }),
    },
    async (caller, { param, body }) => sandboxView(await resumeSandbox(services, caller, param("id"), body.memory)),
  );

  routes.tenant(
    {
      ...common,
      id: "revertSandbox",
      path: `${one}/revert`,
      summary: "Put a sandbox back to a snapshot",
      description: "The sandbox gets the snapshot's memory and disk, and runs. It keeps its id, settings and URLs.",
      idempotent: true,
      body: z.strictObject({ snapshot: SnapshotRef, memory: memory(BOOT) }),
    },
    async (caller, { param, body }) => sandboxView(await revertSandbox(services, caller, param("id"), body)),
  );

  routes.tenant(
    {
      ...common,
      id: "resizeSandbox",
      path: `${one}/resize`,
      summary: "Change a sandbox's CPU, memory or disk",
      body: ResizeRequest,
    },
    async (caller, { param, body }) => sandboxView(await resizeSandbox(services, caller, param("id"), body)),
  );

  routes.tenant(
    {
      ...common,
      id: "recoverSandbox",
      path: `${one}/recover`,
      summary: "Boot a failed sandbox from its disk, under its id",
      body: z.strictObject({ name: Name.optional().meta({ description: "For one whose name has been taken since." }) }),
    },
    async (caller, { param, body }) => sandboxView(await recoverSandbox(services, caller, param("id"), body)),
  );
}
