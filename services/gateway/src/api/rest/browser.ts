import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { z } from "@hono/zod-openapi";
import { Time } from "@kilnbox/api-schema/common";
import { connectBrowser } from "@kilnbox/core/session/desktop";
import type { SessionServices } from "@kilnbox/core/session/session";
import { joinMessages } from "@kilnbox/http";
import { LIMITS } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";
import { acceptWebSocket, requireUpgrade } from "../../http/upgrade.ts";
import { createBrowserUrl, type UrlServices } from "../signed-urls.ts";
import { UrlRequest } from "./urls.ts";

const BrowserUrl = z.object({ id: z.string(), cdpUrl: z.string(), expiresAt: Time }).meta({ id: "BrowserUrl" });

export function browserRoutes(routes: Routes, services: SessionServices & UrlServices): void {
  routes.tenant(
    {
      id: "createBrowserUrl",
      method: "post",
      path: "/v1/sandboxes/{id}/browser",
      summary: "Start Chromium if it isn't running, and sign a URL for Playwright or Puppeteer",
      body: UrlRequest,
      idempotent: true,
      status: 201,
      answer: BrowserUrl,
    },
    (caller, { param, body, http }) =>
      createBrowserUrl(services, http.env.incoming, { services, caller, sandboxId: param("id") }, body),
  );

  routes.signed(
    "browser",
    { id: "driveBrowser", method: "get", path: "", summary: "The DevTools protocol, by WebSocket", status: 101 },
    async (caller, { http }, { sandboxId }) => {
      requireUpgrade(http);
      const connection = await connectBrowser({ services, caller, sandboxId });
      const socket = acceptWebSocket(http, LIMITS.maxBrowserMessageBytes);
      const count = services.buffers.counterFor(caller.org.id);
      if (socket) await joinMessages(socket, http.env.incoming.socket, connection, count);
      else connection.destroy();
      return RESPONSE_ALREADY_SENT;
    },
  );
}
