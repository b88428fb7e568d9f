import type { IncomingHttpHeaders } from "node:http";
import { LIMITS } from "@kilnbox/model";
import { generateCookie } from "hono/cookie";
import { isSession } from "../auth/session-access.ts";

const NAME = "kilnbox_session";
const COOKIE = new RegExp(`(?:^|;)\\s*(?:__Host-)?${NAME}=([0-9a-f]{48})`, "g");
/** A preview under the same domain can add cookies of the same name. They open nothing, and mustn't hide the real one. */
const MAX_COOKIES = 8;

/** The Authorization header, and after it the cookies if it is a session's. */
export function authorizationOf({ authorization, cookie = "" }: IncomingHttpHeaders): string | undefined {
  if (!isSession(authorization)) return authorization;
  const cookies = [...cookie.matchAll(COOKIE)].slice(0, MAX_COOKIES).map(([, value]) => value);
  return [authorization?.split(" ", 2).join(" "), ...cookies].join(" ");
}

/** With no value, it removes the cookie. */
export const sessionCookie = (scheme: "http" | "https", value = ""): string =>
  generateCookie(NAME, value, {
    httpOnly: true,
    sameSite: "Strict",
    maxAge: value ? LIMITS.consoleSessionTtlMs / 1000 : 0,
    ...(scheme === "https" && { prefix: "host" }),
  });
