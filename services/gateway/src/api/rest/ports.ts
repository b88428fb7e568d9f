import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { z } from "@hono/zod-openapi";
import { page, Time } from "@kilnbox/api-schema/common";
import { setPublic } from "@kilnbox/core/lifecycle";
import { dial } from "@kilnbox/core/session/dial";
import { listPorts, waitForPort } from "@kilnbox/core/session/ports";
import { requireReachable, type SessionServices } from "@kilnbox/core/session/session";
import { ServiceError } from "@kilnbox/errors";
import { joinWebSocket } from "@kilnbox/http";
import { LIMITS } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";
import { acceptWebSocket, requireUpgrade } from "../../http/upgrade.ts";
import type { Services } from "../services.ts";
import { createPreviewUrl, createTcpAddress, type UrlServices } from "../signed-urls.ts";
import { SignedUrl, UrlRequest } from "./urls.ts";

const Port = z.object({ port: z.int(), address: z.string() }).meta({ id: "Port" });
const TcpAddress = z
  .object({ id: z.string(), host: z.string(), port: z.int(), expiresAt: Time })
  .meta({ id: "TcpAddress" });
const PreviewRequest = UrlRequest.extend({
  wake: z
    .boolean()
    .default(true)
    .meta({ description: "If false, its traffic neither wakes the sandbox nor counts as activity." }),
  hostHeader: z
    .string()
    .regex(/^[\w.:[\]-]{1,255}$/, "Give a host, such as localhost:3000")
    .optional()
    .meta({ description: "The Host that the app sees, in place of the public one." }),
});

function portIn(text: string): number {
  if (/^[1-9]\d{0,4}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new ServiceError("invalid_request", "A port is a number from 1 to 65535.");
}

export function portRoutes(
  routes: Routes,
  services: SessionServices & UrlServices & Pick<Services, "tcpAddresses" | "settings">,
): void {
  const one = "/v1/sandboxes/{id}/ports/{port}";

  routes.inside(
    {
      id: "listPorts",
      method: "get",
      path: "/ports",
      summary: "List the TCP ports that are listening",
      description: "It gives up to 1,024.",
      status: 200,
      answer: page(Port),
    },
    async (session) => ({ items: await listPorts(session), nextCursor: null }),
  );

  routes.inside(
    {
      id: "waitForPort",
      method: "get",
      path: "/ports/{port}",
      summary: "Wait until a port is listening",
      description: "After `timeoutMs` it fails with `port_closed`.",
      query: z.strictObject({ timeoutMs: z.coerce.number().int().min(0).max(LIMITS.maxExecTimeoutMs).default(0) }),
      status: 200,
      answer: Port,
    },
    (session, { param, query }) => waitForPort(session, portIn(param("port")), query.timeoutMs),
  );

  routes.inside(
    {
      id: "tunnel",
      method: "get",
      path: "/ports/{port}/socket",
      summary: "Connect to a port by WebSocket",
      description:
        "The socket carries one TCP connection. Binary messages are its bytes, and a text message ends one direction.",
      status: 101,
    },
    async (session, { param, http }) => {
      await requireReachable(session);
      requireUpgrade(http);
      const connection = await dial(session, { port: portIn(param("port")), passive: false });
      const socket = acceptWebSocket(http);
      // Awaited, so that a control URL's end still cuts it.
      if (socket) await joinWebSocket(socket, connection);
      else connection.destroy();
      return RESPONSE_ALREADY_SENT;
    },
  );

  routes.tenant(
    {
      id: "createPreviewUrl",
      method: "post",
      path: `${one}/url`,
      summary: "Sign a URL for one port",
      body: PreviewRequest,
      idempotent: true,
      status: 201,
      answer: SignedUrl.extend({ token: z.string() }),
    },
    (caller, { param, body, http }) => {
      const session = { services, caller, sandboxId: param("id") };
      return createPreviewUrl(services, http.env.incoming, session, { ...body, port: portIn(param("port")) });
    },
  );

  routes.tenant(
    {
      id: "createTcpAddress",
      method: "post",
      path: `${one}/tcp`,
      summary: "Give a port a public address for raw TCP",
      body: UrlRequest,
      idempotent: true,
      status: 201,
      answer: TcpAddress,
    },
    (caller, { param, body, http }) => {
      const session = { services, caller, sandboxId: param("id") };
      return createTcpAddress(services, http.env.incoming, session, { ...body, targetPort: portIn(param("port")) });
    },
  );

  routes.tenant(
    {
      id: "setPort",
      method: "put",
      path: one,
      summary: "Open a port's preview to anyone, or close it again",
      description: "A fork or a snapshot doesn't inherit a public port.",
      body: z.strictObject({ public: z.boolean() }),
      status: 200,
      answer: z.object({ port: z.int(), public: z.boolean(), url: z.string() }),
    },
    async (caller, { param, body, http }) => {
      const port = portIn(param("port"));
      const { spec } = await setPublic(services, caller, param("id"), { port, ...body });
      return { port, ...body, url: `${services.origins.preview(http.env.incoming, spec.id, port)}/` };
    },
  );
}
