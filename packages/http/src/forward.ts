import {
  type ClientRequest,
  type IncomingMessage,
  request as newRequest,
  type OutgoingHttpHeaders,
  type RequestOptions,
  type ServerResponse,
} from "node:http";
import type { Duplex } from "node:stream";
import { isUpgrade } from "./upgrades.ts";

/** As for a request. Node would otherwise refuse an answer with a quarter of this. */
const MAX_HEADER_BYTES = 65_536;

const HOP_BY_HOP = new Set([
  "connection",
  "keep-alive",
  "proxy-connection",
  "proxy-authorization",
  "transfer-encoding",
  "upgrade",
  "te",
  "trailer",
  "http2-settings",
  "expect",
]);

/** The headers that are about the message, and not about the connection that brought it. */
export function endToEnd({ headers }: IncomingMessage): OutgoingHttpHeaders {
  const kept: OutgoingHttpHeaders = {};
  for (const name of Object.keys(headers))
    if (!name.startsWith(":") && !HOP_BY_HOP.has(name)) kept[name] = headers[name];
  return kept;
}

/** Spells each name as the message did, since some programs mind. One that was added gets its usual capitals. */
function inCaseOf({ rawHeaders }: IncomingMessage, headers: OutgoingHttpHeaders): OutgoingHttpHeaders {
  const spellings = new Map(rawHeaders.filter((_, at) => at % 2 === 0).map((name) => [name.toLowerCase(), name]));
  const spell = (name: string): string =>
    spellings.get(name) ?? name.replace(/\b[a-z]/g, (first) => first.toUpperCase());
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [spell(name), value]));
}

export function hasBody(request: IncomingMessage): boolean {
  const { "content-length": length, "transfer-encoding": encoding } = request.headers;
  if (length !== undefined) return length !== "0";
  // Under HTTP/2 a body needs no header to announce it.
  return "stream" in request ? !Reflect.get(Object(request.stream), "endAfterHeaders") : encoding !== undefined;
}

/** Passes each side's bytes, and its end, to the other. If one closes, so does the other. */
export function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.on("error", () => {}).pipe(to);
    // What it sent before a clean end is still delivered.
    const cut = (): unknown =>
      from.readableEnded && !to.writableFinished ? to.once("finish", () => to.destroy()) : to.destroy();
    if (from.destroyed) cut();
    else from.on("close", cut);
  }
}

function addTrailers({ trailers }: IncomingMessage, response: ServerResponse): void {
  try {
    if (Object.keys(trailers).length > 0) response.addTrailers(trailers);
  } catch (error) {
    // HTTP/2 forbids some names.
    response.destroy(error instanceof Error ? error : undefined);
  }
}

export interface Forwarding extends Pick<RequestOptions, "agent" | "createConnection" | "host" | "port" | "path"> {
  headers: OutgoingHttpHeaders;
  /** May change the answer's headers. */
  answering?(headers: OutgoingHttpHeaders): void;
}

/**
 * Streams a request, or a WebSocket, to a server and its answer back, with nothing buffered. It rejects only while the
 * caller can still answer for itself, and then says whether a kept-alive connection was to blame.
 */
export function forward(
  request: IncomingMessage,
  response: ServerResponse,
  { answering, headers, ...where }: Forwarding,
): Promise<void> {
  const [upgrade, body] = [isUpgrade(request), hasBody(request)];
  const own = upgrade
    ? { connection: "Upgrade", upgrade: "websocket" }
    : body && !headers["content-length"] && { "transfer-encoding": "chunked" };
  return new Promise((resolve, reject) => {
    const sent: ClientRequest = newRequest({
      ...where,
      method: request.method,
      headers: inCaseOf(request, { ...headers, ...own }),
      maxHeaderSize: MAX_HEADER_BYTES,
      setHost: false,
    });
    let complete = false;
    const abandon = (): unknown => complete || sent.destroy();
    const answerHeaders = (answer: IncomingMessage): OutgoingHttpHeaders => {
      const kept = endToEnd(answer);
      answering?.(kept);
      return inCaseOf(answer, kept);
    };
    response.once("close", abandon);
    sent.on("error", (error) => reject(Object.assign(error, { stale: sent.reusedSocket })));
    sent.on("response", (answer) => {
      try {
        // HTTP/2 has no words beside its status.
        if (request.httpVersionMajor === 1) response.statusMessage = answer.statusMessage ?? "";
        response.writeHead(answer.statusCode ?? 502, answerHeaders(answer));
      } catch (error) {
        sent.destroy();
        if (request.httpVersionMajor === 1) response.statusMessage = "";
        return reject(error);
      }
      // A stream of events may be silent for long, and its reader must know that it has begun.
      if (!answer.headers["content-length"]) response.flushHeaders();
      answer.on("end", () => {
        complete = sent.writableEnded;
        addTrailers(answer, response);
      });
      answer.on("error", (error) => response.destroy(error)).pipe(response);
      resolve();
    });
    if (upgrade) {
      sent.on("upgrade", (answer, socket, head) => {
        const all = Object.entries({ ...answerHeaders(answer), Connection: "Upgrade", Upgrade: "websocket" });
        const lines = all.flatMap(([name, values]) => [values].flat().map((value) => `${name}: ${value}\r\n`));
        request.socket.write(
          Buffer.concat([Buffer.from(`HTTP/1.1 101 Switching Protocols\r\n${lines.join("")}\r\n`, "latin1"), head]),
        );
        complete = true;
        splice(request.socket, socket);
        resolve();
      });
    }
    if (body) request.pipe(sent);
    else sent.end();
  });
}
