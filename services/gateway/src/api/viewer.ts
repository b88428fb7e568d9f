import { etag } from "hono/etag";
import type { App } from "../http/context.ts";
import type { Services } from "./services.ts";

/** The page shows what a sandbox draws, and runs nothing that a sandbox wrote. Any site may put it in a frame. */
const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'",
  "referrer-policy": "no-referrer",
  "cache-control": "no-cache",
};

/** The page at a desktop's signed URL. It is the same for every token, and tells its visitor if the token is no good. */
export function addViewer(app: App, { keyless, origins }: Pick<Services, "keyless" | "origins">): void {
  const files = [
    ["/v1/desktop/:token", "text/html", () => import("../../viewer/viewer.html?raw")],
    ["/v1/desktop-viewer.js", "text/javascript", () => import("../../viewer/viewer.ts?browser")],
  ] as const;
  for (const [path, type, load] of files)
    app.use(path, etag()).get(path, async (c) => {
      keyless.countPublic(origins.of(c.env.incoming).client);
      return c.body((await load()).default, 200, { ...HEADERS, "content-type": `${type}; charset=utf-8` });
    });
}
