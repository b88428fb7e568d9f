import type { IncomingMessage, ServerResponse } from "node:http";
import type { z } from "@hono/zod-openapi";
import { html, raw } from "hono/html";
import type { Problem } from "../../http/problem.ts";

const PAGE_HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
};

export function isBrowsing({ method, headers }: IncomingMessage): boolean {
  const mode = headers["sec-fetch-mode"];
  return method === "GET" && (mode ? mode === "navigate" : headers.accept?.includes("text/html") === true);
}

/**
 * Sets the cookie, and goes on to the same address without the token. A redirect would not do: its request would still be
 * the linking page's, and only this preview's own requests may use the cookie.
 */
export function sendWelcome(response: ServerResponse, cookies: string[], path: string): void {
  const literal = JSON.stringify(path).replaceAll("<", "\\u003c");
  const page = html`<!doctype html><script>location.replace(location.origin + ${raw(literal)} + location.hash)</script><noscript><a href="/.${path}">Continue</a></noscript>`;
  response.writeHead(200, { ...PAGE_HEADERS, "set-cookie": cookies }).end(String(page));
}

/** `instead` is a compatibility API's answer to the same failure. */
export function sendProblem(
  request: IncomingMessage,
  response: ServerResponse,
  problem: z.infer<typeof Problem>,
  instead?: { code: number },
): void {
  const [{ title, detail, requestId, retryable }, status] = [problem, instead?.code ?? problem.status];
  const common = { "cache-control": "no-store", "x-request-id": requestId, ...(retryable && { "retry-after": "1" }) };
  if (!isBrowsing(request)) {
    const type = instead ? "application/json" : "application/problem+json";
    response.writeHead(status, { ...common, "content-type": type }).end(JSON.stringify(instead ?? problem));
    return;
  }
  const page = html`<!doctype html><meta name="viewport" content="width=device-width"><title>${title}</title>
<body style="font: 16px system-ui; max-width: 36em; margin: 20vh auto; padding: 0 1em; color-scheme: light dark">
<h1>${problem.code === "port_closed" ? "Nothing is listening yet" : title}</h1><p>${detail}</p><p><small>Kilnbox, request ${requestId}</small>`;
  response.writeHead(status, { ...common, ...PAGE_HEADERS }).end(String(page));
}
