import { z } from "@hono/zod-openapi";
import { page, Time } from "@kilnbox/api-schema/common";
import {
  type ForgetServices,
  forgetNode,
  type JoinServices,
  joinNode,
  listNodes,
  revokeNode,
  setDraining,
} from "@kilnbox/core/nodes";
import type { VolumeServices } from "@kilnbox/core/volumes";
import { checkJoinToken, newJoinToken } from "@kilnbox/fleet";
import { HOUR_MS, LIMITS, Membership, NodeReport, nodeIdOf, Resources } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";

const Node = NodeReport.omit({ nodeId: true, incarnation: true })
  .extend({
    id: z.string(),
    state: z.enum(["ready", "draining", "silent", "dead"]),
    reserved: Resources,
    sandboxes: z.int(),
    snapshots: z.int(),
    volumes: z.int().meta({ description: "Those that are written to here, or are still to be stored from here." }),
  })
  .meta({ id: "Node" });

export function nodeRoutes(
  routes: Routes,
  services: VolumeServices & JoinServices & ForgetServices & Pick<Services, "origins">,
): void {
  const { settings } = services;
  const one = "/v1/admin/nodes/{nodeId}";

  routes.admin(
    {
      id: "listNodes",
      method: "get",
      path: "/v1/admin/nodes",
      summary: "List nodes and their pools",
      status: 200,
      answer: page(Node),
    },
    async ({ call }) => ({
      items: (await listNodes(services, call.trace)).map((node) => ({
        ...node,
        state: node.state === "unreachable" ? ("silent" as const) : node.state,
      })),
      nextCursor: null,
    }),
  );

  routes.admin(
    {
      id: "createJoinToken",
      method: "post",
      path: "/v1/admin/join-tokens",
      summary: "Make a token with which nodes can join",
      body: z.strictObject({ ttlMs: z.int().min(1000).max(LIMITS.maxTimerMs).default(HOUR_MS) }),
      status: 201,
      answer: z.object({ token: z.string(), url: z.string(), expiresAt: Time }),
    },
    async ({ body: { ttlMs }, http }) => {
      const expiresAtMs = Date.now() + ttlMs;
      return {
        token: newJoinToken(settings.secretKey, expiresAtMs),
        url: services.origins.api(http.env.incoming),
        expiresAt: new Date(expiresAtMs).toISOString(),
      };
    },
  );

  routes.open(
    {
      id: "joinFleet",
      method: "post",
      path: "/v1/join",
      summary: "Give a node its certificate and its access to NATS and the store",
      body: z.strictObject({ token: z.string().max(256), secret: z.string().min(32).max(256) }),
      status: 200,
      answer: Membership,
    },
    async ({ body: { token, secret }, call }) => {
      checkJoinToken(settings.secretKey, token, Math.max(...(await services.nodeRegistry.revocations()).values()));
      const nodeId = nodeIdOf(secret);
      call.actor = { actorType: "node", actorId: nodeId };
      return joinNode(services, nodeId);
    },
  );

  routes.admin(
    {
      id: "drainNode",
      method: "patch",
      path: one,
      summary: "Have a node take nothing new and move all that it has away, or end that",
      body: z.strictObject({ draining: z.boolean() }),
      status: 204,
    },
    ({ param, body }) => setDraining(services, param("nodeId"), body.draining),
  );

  routes.admin(
    { id: "forgetNode", method: "delete", path: one, summary: "Declare an unreachable node dead", status: 204 },
    ({ param }) => forgetNode(services, param("nodeId")),
  );

  routes.admin(
    {
      id: "revokeNode",
      method: "post",
      path: `${one}/revoke`,
      summary: "End a node's credentials for good, and declare it dead",
      body: z.strictObject({}),
      status: 204,
    },
    ({ param }) => revokeNode(services, param("nodeId")),
  );
}
