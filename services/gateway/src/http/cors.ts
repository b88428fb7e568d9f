import type { Next } from "hono";
import type { HttpContext } from "./route.ts";

/** For control URLs alone. The token is in the URL and no cookie is used, so a page gains nothing that it didn't hold. */
export async function allowAnyOrigin(c: HttpContext, next: Next): Promise<Response | undefined> {
  // On the raw response, so that streams and errors have them too.
  c.env.outgoing.setHeader("access-control-allow-origin", "*").setHeader("access-control-expose-headers", "*");
  if (c.req.method === "OPTIONS") {
    return c.body(null, 204, {
      "access-control-allow-methods": "*",
      "access-control-allow-headers": "*",
      "access-control-max-age": "7200",
    });
  }
  await next();
  return undefined;
}
