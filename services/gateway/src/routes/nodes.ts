import { z } from "@hono/zod-openapi";
import { NodeReport, Resources } from "@kilnbox/model";
import type { Routes } from "../http/routes.ts";
import { page } from "../schemas/common.ts";
import type { Services } from "../services.ts";
import { forgetNode } from "../use-cases/forget-node.ts";

const Node = NodeReport.omit({ nodeId: true, incarnation: true })
  .extend({ id: z.string(), state: z.enum(["ready", "silent"]), reserved: Resources })
  .meta({ id: "Node" });

export function nodeRoutes(routes: Routes, services: Services): void {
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
      const items = (await services.directory.nodes.list()).map(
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

  routes.admin(
    {
      id: "forgetNode",
      method: "delete",
      path: "/v1/admin/nodes/{nodeId}",
      summary: "Declare a silent node dead",
      status: 204,
    },
    ({ param }) => forgetNode(services, param("nodeId")),
  );
}
