import {
  type ClientHttp2Session,
  connect,
  constants,
  createServer,
  type Http2Stream,
  type IncomingHttpHeaders,
  type ServerHttp2Stream,
} from "node:http2";
import type { Duplex } from "node:stream";
import { messageOf } from "@kilnbox/errors";
import { type Conversation, dial, MAX_HEADER_BYTES, refusalOf } from "./conversation.ts";

const LIMITS = {
  maxSessionMemory: 4,
  maxHeaderListPairs: 1000,
  settings: { maxConcurrentStreams: 100, maxHeaderListSize: MAX_HEADER_BYTES, enablePush: false },
};

/** Passes a stream's body, and then its trailers, on to another that waits for them. gRPC has its status there. */
function relay(from: Http2Stream, to: Http2Stream): void {
  let trailers: IncomingHttpHeaders = {};
  from.on("trailers", (received) => {
    trailers = received;
  });
  to.on("wantTrailers", () => to.sendTrailers(trailers));
  from.pipe(to, { end: false });
  // A stream that is reset ends too, and must not pass for a whole one.
  from.on("end", () => from.rstCode || to.end());
}

function answer(stream: ServerHttp2Stream, status: number, text: string): void {
  if (stream.destroyed || stream.closed) return;
  if (stream.headersSent) stream.destroy(new Error(text));
  else {
    stream.respond({ ":status": status, "content-type": "text/plain" });
    stream.end(`${text}\n`).resume();
  }
}

async function pass(
  stream: ServerHttp2Stream,
  { host: _, ...headers }: IncomingHttpHeaders,
  conversation: Conversation,
  session: () => Promise<ClientHttp2Session>,
): Promise<void> {
  const {
    policy,
    names: [name = ""],
    port,
  } = conversation;
  const request = { host: headers[":authority"], target: headers[":path"], method: headers[":method"] };
  const refusal = refusalOf(conversation, request);
  if (refusal) return answer(stream, ...refusal);
  for (const { header, value } of await policy.secretsFor(name, port)) headers[header.toLowerCase()] = value;
  const upstream = await session();
  if (stream.destroyed) return;
  const [endStream, cancel] = [stream.endAfterHeaders, new AbortController()];
  const sent = upstream.request(headers, { endStream, waitForTrailers: !endStream, signal: cancel.signal });
  stream.on("close", () => cancel.abort());
  sent.on("error", () => {});
  sent.on("close", () => {
    if (sent.rstCode || !stream.headersSent) answer(stream, 502, "The host cut the request off.");
  });
  sent.on("response", (received, flags) => {
    const isWhole = (flags & constants.NGHTTP2_FLAG_END_STREAM) !== 0;
    try {
      stream.respond(received, { endStream: isWhole, waitForTrailers: !isWhole });
      if (isWhole) sent.resume();
      else relay(sent, stream);
    } catch (error) {
      answer(stream, 502, `Kilnbox couldn't pass the answer on: ${messageOf(error)}`);
    }
  });
  if (!endStream) relay(stream, sent);
}

/** Serves a sandbox's HTTP/2 connection to a host that has secrets, over one connection to that host. */
export function serveHttp2(client: Duplex, conversation: Conversation): void {
  let upstream: Promise<ClientHttp2Session> | undefined;
  async function open(): Promise<ClientHttp2Session> {
    const socket = await dial(conversation, "h2");
    const session = connect(`https://${conversation.names[0]}`, { ...LIMITS, createConnection: () => socket });
    if (client.destroyed) session.destroy();
    client.once("close", () => session.destroy());
    return session.on("error", () => {});
  }
  createServer(LIMITS)
    .on("session", (own) => {
      // The client then connects again, as it would if the host itself had closed.
      const close = (): void => own.close();
      const session = (): Promise<ClientHttp2Session> => {
        upstream ??= open().then((opened) => opened.once("goaway", close).once("close", close));
        upstream.catch(close);
        return upstream;
      };
      own.on("stream", (stream, headers) => {
        pass(
          stream.on("error", () => {}),
          headers,
          conversation,
          session,
        ).catch((error: unknown) => answer(stream, 502, `Kilnbox couldn't pass the request on: ${messageOf(error)}`));
      });
    })
    .emit("connection", client);
}
