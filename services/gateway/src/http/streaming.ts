import { pipeline } from "node:stream/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Logger } from "@kilnbox/telemetry";
import { cut } from "./connection.ts";
import type { HttpContext } from "./context.ts";
import { problemFor } from "./problem.ts";

export const EVENT_STREAM = "text/event-stream";

/** What a sandbox wrote must never be run by a browser as the gateway's own page. */
export const UNTRUSTED_CONTENT = { "x-content-type-options": "nosniff", "cache-control": "no-store" };

/** Proxies drop connections that stay quiet, usually after a minute. */
const KEEP_ALIVE_MS = 15_000;

/**
 * Streams an answer at the pace of its reader. A failure before the first chunk is an ordinary error. After it, the
 * connection is cut, so that no client can take a part for the whole.
 */
export async function stream(
  c: HttpContext,
  type: string,
  chunks: AsyncGenerator<Uint8Array | string>,
  { keepAlive, status = 200 }: { keepAlive?: string | Uint8Array; status?: 200 | 206 } = {},
): Promise<Response> {
  const { outgoing } = c.env;
  const first = await chunks.next();
  if (c.req.method === "HEAD") {
    await chunks.return(undefined);
    return c.body(null, status, { "content-type": type });
  }
  outgoing.writeHead(status, {
    "content-type": type,
    ...UNTRUSTED_CONTENT,
    "x-accel-buffering": "no",
  });
  if (!first.done) outgoing.write(first.value);
  const timer =
    keepAlive &&
    setInterval(() => outgoing.writableNeedDrain || outgoing.writableEnded || outgoing.write(keepAlive), KEEP_ALIVE_MS);
  await pipeline(chunks, outgoing).catch(() => cut(c.env.incoming));
  clearInterval(timer);
  // A pipeline that fails at once never resumes the generator, which would then keep what it holds.
  chunks.return(undefined).catch(() => {});
  return RESPONSE_ALREADY_SENT;
}

export function serverEvent(name: string, data: object, id?: number): string {
  return `event: ${name}\n${id === undefined ? "" : `id: ${id}\n`}data: ${JSON.stringify(data)}\n\n`;
}

/** Server-sent events. A failure after the first becomes a last one, `problem`. */
export function streamEvents(c: HttpContext, log: Logger, events: AsyncIterable<string>): Promise<Response> {
  async function* guarded(): AsyncGenerator<string> {
    let begun = false;
    try {
      for await (const event of events) {
        begun = true;
        yield event;
      }
    } catch (error) {
      if (!begun) throw error;
      yield serverEvent("problem", problemFor(error, c, log));
    }
  }
  return stream(c, EVENT_STREAM, guarded(), { keepAlive: ":\n\n" });
}
