import type { Tenant } from "@kilnbox/core/caller";
import { ServiceError } from "@kilnbox/errors";
import type { HttpContext } from "../../http/context.ts";
import { retryAfter } from "../../http/problem.ts";
import type { CompatibilityApi, Input, Route } from "../../http/route.ts";
import type { Routes } from "../../http/routes.ts";

/** Of some failures, clients show only the status line. HTTP/2 has none. */
export function putInStatusLine({ env: { incoming, outgoing } }: HttpContext, reason: string): void {
  if (incoming.httpVersionMajor === 1) outgoing.statusMessage = reason.replace(/[^ -~]/g, " ").slice(0, 300);
}

export const CONTROL: CompatibilityApi = {
  authorization(headers) {
    const key = headers["x-api-key"]?.toString();
    if (key) return `Bearer ${key.replace(/^e2b_/, "kb_")}`;
    throw new ServiceError("unauthenticated", "Send a key in X-API-KEY. `kilnbox env` prints a local cluster's.");
  },
  failure({ code, status: own, detail: message, retryable }, http, error) {
    putInStatusLine(http, message);
    // To E2B's clients, a sandbox that has ended isn't there. They would retry a 502.
    const status = code === "not_running" ? 404 : own === 502 ? 500 : own;
    const headers = { "should-retry": String(retryable), ...(retryable && { "retry-after": retryAfter(error) }) };
    return Response.json({ code: status, message }, { status, headers });
  },
};

/** Adds a route of E2B's control plane. Its id is that of our own route for the same thing, as the audit log then shows. */
export function control<Query, Body>(
  routes: Routes,
  route: Omit<Route<Query, Body, unknown>, "summary">,
  handle: (caller: Tenant, input: Input<Query, Body>) => Promise<unknown>,
): void {
  routes.tenant<Query, Body, unknown>({ ...route, summary: "", compatibility: CONTROL }, handle);
}

/** A page, with the token for the next in its header. */
export const pageResponse = (items: object[], next: string | undefined): Response =>
  Response.json(items, { headers: next ? { "x-next-token": next } : {} });
