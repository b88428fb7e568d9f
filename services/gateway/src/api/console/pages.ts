import { serveStatic } from "@hono/node-server/serve-static";
import type { App } from "../../http/context.ts";
import type { Services } from "../services.ts";

/** Only the console's own files run as script. The terminal and the editor make style elements, so those are allowed. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "frame-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

/** The files that Vite built, and the API's reference. Every other path under /console is one of the page's own views. */
export function addConsolePages(
  app: App,
  { settings: { consoleDir: root }, keyless, origins }: Pick<Services, "settings" | "keyless" | "origins">,
): void {
  if (!root) return;
  for (const path of ["/console/*", "/docs"])
    app.use(path, async (c, next) => {
      keyless.countPublic(origins.of(c.env.incoming).client);
      await next();
      for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
      // An asset's name has its digest.
      c.header(
        "cache-control",
        c.res.ok && c.req.path.startsWith("/console/assets/") ? "max-age=31536000, immutable" : "no-cache",
      );
    });
  const rewriteRequestPath = (path: string): string => path.slice("/console".length);
  app.get("/console/assets/*", serveStatic({ root, rewriteRequestPath, precompressed: true }), (c) => c.notFound());
  app.get("/docs", serveStatic({ root, path: "api.html" }));
  app.get("/console/*", serveStatic({ root, path: "index.html" }));
}
