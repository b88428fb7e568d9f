import type { Duplex } from "node:stream";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { type DesktopSocket, LIMITS } from "@kilnbox/model";
import type { z } from "zod";
import { dial } from "./dial.ts";
import { callHelper, type Helper } from "./helper-call.ts";
import type { Session } from "./session.ts";

export const noDesktop = (): ServiceError =>
  new ServiceError("unsupported", 'This sandbox\'s image has no desktop. Use the image "desktop" or "browser".');

/** The other end is in node-agent/desktop/helper. */
export const DESKTOP: Helper = {
  name: "The desktop",
  maxAnswerBytes: LIMITS.maxDesktopAnswerBytes,
  refusals: [
    "invalid_request",
    "unsupported",
    "not_found",
    "interrupted",
    "idempotency_mismatch",
    "payload_too_large",
    "quota_exceeded",
    "recording_in_progress",
    "desktop_failed",
  ],
  failed: (what) =>
    new ServiceError(
      "desktop_failed",
      `The desktop ${what}. Try again, or read /run/kilnbox-desktop/log in the sandbox.`,
    ),
  dial: (session) => dialDesktop(session, "control"),
};

export function dialDesktop(session: Session, socket: DesktopSocket, passive = false): Promise<Duplex> {
  return dial(session, { socket, passive }).catch((error: unknown) => {
    if (hasCode(error, "ENOENT")) throw noDesktop();
    throw hasCode(error, "port_closed") ? DESKTOP.failed("isn't running") : error;
  });
}

export const callDesktop = <Request extends { call: string }, Answer>(
  session: Session,
  request: Request,
  schema: z.ZodType<Answer>,
): Promise<Answer> => callHelper(DESKTOP, session, request, schema);
