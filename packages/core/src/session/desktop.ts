import type { Duplex } from "node:stream";
import {
  type ActionsRequest,
  ActionsResult,
  type ScreenSize,
  type ScreenshotQuery,
  Window,
} from "@kilnbox/api-schema/desktop";
import { LIMITS } from "@kilnbox/model";
import { z } from "zod";
import { callDesktop, DESKTOP, dialDesktop } from "./desktop-call.ts";
import { openHelperCall } from "./helper-call.ts";
import { identityOf } from "./node-command.ts";
import type { Session } from "./session.ts";

const Nothing = z.object({});

export const screenSize = (session: Session): Promise<ScreenSize> =>
  callDesktop(session, { call: "size" }, z.object({ width: z.int(), height: z.int() }));

export async function resizeScreen(session: Session, size: ScreenSize): Promise<void> {
  await callDesktop(session, { call: "resize", ...size }, Nothing);
}

export async function screenshot(session: Session, query: ScreenshotQuery): Promise<Buffer> {
  const { image } = await callDesktop(session, { call: "screenshot", ...query }, z.object({ image: z.string() }));
  return Buffer.from(image, "base64");
}

export const act = (session: Session, request: ActionsRequest): Promise<ActionsResult> =>
  callDesktop(session, { call: "actions", ...request, ...identityOf(session.caller, "a", request) }, ActionsResult);

export const readClipboard = (session: Session): Promise<{ text: string }> =>
  callDesktop(session, { call: "clipboard.read", maxBytes: LIMITS.maxClipboardBytes }, z.object({ text: z.string() }));

export async function writeClipboard(session: Session, text: string): Promise<void> {
  await callDesktop(session, { call: "clipboard.write", text }, Nothing);
}

export async function listWindows(session: Session): Promise<Window[]> {
  return (await callDesktop(session, { call: "windows" }, z.object({ items: z.array(Window) }))).items;
}

export async function focusWindow(session: Session, id: number): Promise<void> {
  await callDesktop(session, { call: "window.focus", id }, Nothing);
}

/** A VNC connection. One that is view-only is to a server that takes no input, and never wakes the sandbox or keeps it awake. */
export async function connectView(
  session: Session,
  { viewOnly, wake }: { viewOnly: boolean; wake: boolean },
): Promise<Duplex> {
  if (viewOnly) return dialDesktop(session, "view-only", true);
  // It fails if the sandbox is paused. The view itself isn't passive, since its traffic must count as activity.
  if (!wake) (await dialDesktop(session, "view", true)).destroy();
  return dialDesktop(session, "view");
}

export async function startBrowser(session: Session): Promise<void> {
  await callDesktop(session, { call: "browser.start" }, Nothing);
}

/** A connection to Chromium's DevTools protocol. Each message is JSON with a NUL after it. */
export async function connectBrowser(session: Session): Promise<Duplex> {
  return (await openHelperCall(DESKTOP, session, { call: "browser.connect" }, Nothing)).socket;
}
