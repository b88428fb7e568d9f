import { z } from "@hono/zod-openapi";
import { page } from "@kilnbox/api-schema/common";
import * as schema from "@kilnbox/api-schema/desktop";
import * as desktop from "@kilnbox/core/session/desktop";
import { ServiceError } from "@kilnbox/errors";
import type { Routes } from "../../http/routes.ts";
import { UNTRUSTED_CONTENT } from "../../http/streaming.ts";

function windowIn(text: string): number {
  if (/^\d{1,10}$/.test(text)) return Number(text);
  throw new ServiceError("not_found", "That isn't a window's id. List the windows for their ids.");
}

export function desktopRoutes(routes: Routes): void {
  routes.inside(
    {
      id: "getScreenSize",
      method: "get",
      path: "/desktop",
      summary: "Read the screen's size",
      status: 200,
      answer: schema.ScreenSize,
    },
    desktop.screenSize,
  );

  routes.inside(
    {
      id: "resizeScreen",
      method: "put",
      path: "/desktop",
      summary: "Change the screen's size",
      description: "The size lasts through a boot.",
      body: schema.ScreenSize,
      status: 204,
    },
    (session, { body }) => desktop.resizeScreen(session, body),
  );

  routes.inside(
    {
      id: "takeScreenshot",
      audited: true,
      method: "get",
      path: "/desktop/screenshot",
      summary: "Take a screenshot",
      description: "The picture has the pointer. `region` is `left,top,right,bottom`.",
      query: schema.ScreenshotQuery,
      status: 200,
      streams: "image/*",
    },
    async (session, { query }) =>
      new Response(await desktop.screenshot(session, query), {
        headers: { "content-type": `image/${query.format}`, ...UNTRUSTED_CONTENT },
      }),
  );

  routes.inside(
    {
      id: "actOnDesktop",
      method: "post",
      path: "/desktop/actions",
      summary: "Use the mouse and the keyboard, in order, stopping at the first failure",
      description: "Images are PNGs in base64.",
      body: schema.ActionsRequest,
      idempotent: true,
      status: 200,
      answer: schema.ActionsResult,
    },
    (session, { body }) => desktop.act(session, body),
  );

  routes.inside(
    {
      id: "readClipboard",
      audited: true,
      method: "get",
      path: "/desktop/clipboard",
      summary: "Read the clipboard's text",
      status: 200,
      answer: z.object({ text: z.string() }),
    },
    desktop.readClipboard,
  );

  routes.inside(
    {
      id: "writeClipboard",
      method: "put",
      path: "/desktop/clipboard",
      summary: "Put text on the clipboard",
      body: schema.Clipboard,
      status: 204,
    },
    (session, { body }) => desktop.writeClipboard(session, body.text),
  );

  routes.inside(
    {
      id: "listWindows",
      method: "get",
      path: "/desktop/windows",
      summary: "List the windows, topmost first",
      status: 200,
      answer: page(schema.Window),
    },
    async (session) => ({ items: await desktop.listWindows(session), nextCursor: null }),
  );

  routes.inside(
    {
      id: "focusWindow",
      method: "post",
      path: "/desktop/windows/{windowId}/focus",
      summary: "Raise a window, and give it the keyboard",
      status: 204,
    },
    (session, { param }) => desktop.focusWindow(session, windowIn(param("windowId"))),
  );
}
