import { pipeline } from "node:stream/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { HttpContext } from "./routes.ts";

/** Proxies drop connections that stay quiet, usually after a minute. */
const KEEP_ALIVE_MS = 15_000;

/**
 * Streams an answer at the pace of its reader. A failure before the first chunk is an ordinary error. After it, the
 * connection is cut, so that no client can take a part for the whole.
 */
export async function stream(
  c: HttpContext,
  type: string,
  chunks: AsyncGenerator<Buffer | string>,
  keepAlive?: string,
): Promise<Response> {
  const { outgoing } = c.env;
  const first = await chunks.next();
  if (c.req.method === "HEAD") {
    await chunks.return(undefined);
    return c.body(null, 200, { "content-type": type });
  }
  // What a sandbox wrote must never be run by a browser as the gateway's own page.
  outgoing.writeHead(200, {
    "content-type": type,
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
    "x-accel-buffering": "no",
  });
  if (!first.done) outgoing.write(first.value);
  const timer =
    keepAlive &&
    setInterval(() => outgoing.writableNeedDrain || outgoing.writableEnded || outgoing.write(keepAlive), KEEP_ALIVE_MS);
  await pipeline(chunks, outgoing).catch(() => outgoing.destroy());
  clearInterval(timer);
  return RESPONSE_ALREADY_SENT;
}
