import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { z } from "@hono/zod-openapi";
import { Flag, Time } from "@kilnbox/api-schema/common";
import { findSandbox } from "@kilnbox/core/locate";
import { connectView } from "@kilnbox/core/session/desktop";
import type { SessionServices } from "@kilnbox/core/session/session";
import { joinWebSocket } from "@kilnbox/http";
import type { Routes } from "../../http/routes.ts";
import { acceptWebSocket, requireUpgrade } from "../../http/upgrade.ts";
import { createViewUrl, type UrlServices } from "../signed-urls.ts";
import { SignedUrl, UrlRequest } from "./urls.ts";

const ViewRequest = UrlRequest.extend({
  viewOnly: z.boolean().default(false).meta({ description: "No mouse, keyboard or clipboard, and it wakes nothing." }),
});
const View = z.object({ sandboxId: z.string(), state: z.string(), viewOnly: z.boolean(), expiresAt: Time });

/** The page at a view's URL is in ../viewer.ts. These are the routes that it calls. */
export function desktopViewRoutes(routes: Routes, services: SessionServices & UrlServices): void {
  routes.tenant(
    {
      id: "createDesktopUrl",
      method: "post",
      path: "/v1/sandboxes/{id}/desktop/url",
      summary: "Sign a URL for a live view of the desktop",
      body: ViewRequest,
      idempotent: true,
      status: 201,
      answer: SignedUrl,
    },
    (caller, { param, body, http }) =>
      createViewUrl(services, http.env.incoming, { services, caller, sandboxId: param("id") }, body),
  );

  routes.signed(
    "desktop",
    {
      id: "getDesktopView",
      method: "get",
      path: "/state",
      summary: "Read what a view's URL allows, and its sandbox's state",
      status: 200,
      answer: View,
    },
    async (caller, _input, { sandboxId, viewOnly, expiresAtMs }) => {
      const { state } = (await findSandbox(services, caller, sandboxId)).status;
      return { sandboxId, state, viewOnly, expiresAt: new Date(expiresAtMs).toISOString() };
    },
  );

  routes.signed(
    "desktop",
    {
      id: "viewDesktop",
      method: "get",
      path: "/socket",
      summary: "VNC by WebSocket",
      query: z.strictObject({ wake: Flag.default(true) }),
      status: 101,
    },
    async (caller, { query: { wake }, http }, { sandboxId, viewOnly }) => {
      requireUpgrade(http);
      const connection = await connectView({ services, caller, sandboxId }, { viewOnly, wake });
      const socket = acceptWebSocket(http);
      // A viewer knows nothing of a connection that is half closed.
      connection.on("end", () => connection.destroy());
      if (socket) await joinWebSocket(socket, connection);
      else connection.destroy();
      return RESPONSE_ALREADY_SENT;
    },
  );
}
