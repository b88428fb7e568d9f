import { once } from "node:events";
import {
  createSecureServer,
  type IncomingHttpHeaders,
  type OutgoingHttpHeaders,
  type ServerHttp2Stream,
} from "node:http2";
import type { Socket } from "node:net";
import { ERROR_CODES, ServiceError } from "@kilnbox/errors";
import { continueTrace, type Logger, startSpan, type Trace } from "@kilnbox/telemetry";
import { Link } from "./link.ts";
import { messagesOf, sendAll } from "./streams.ts";
import {
  CODE_TRAILER,
  CONTENT_TYPE,
  type Definitions,
  Deframer,
  frame,
  type Handler,
  METHODS,
  type Method,
  SESSION_OPTIONS,
  type TlsIdentity,
} from "./wire.ts";

const BY_PATH = new Map(METHODS.map((method) => [method.path, method]));
const HEADERS = { ":status": 200, "content-type": CONTENT_TYPE };
const OK = { "grpc-status": 0 };
const UNIMPLEMENTED = 12;
const MAX_MESSAGE_CHARACTERS = 4000;

export interface CallContext {
  trace: Trace;
  /** Aborts if the caller leaves. */
  signal: AbortSignal;
}

export type NodeHandlers = { [Key in keyof Definitions]: Handler<Definitions[Key], CallContext> };
type AnyHandler = (request: unknown, context: CallContext) => Promise<unknown> & AsyncIterable<unknown>;

/** Most calls never look at their signal, and one is slow to make. */
class Context implements CallContext {
  readonly trace: Trace;
  #leaving: AbortController | undefined;
  #left = false;

  constructor(trace: Trace) {
    this.trace = trace;
  }

  get signal(): AbortSignal {
    this.#leaving ??= new AbortController();
    if (this.#left) this.#leaving.abort();
    return this.#leaving.signal;
  }

  readonly leave = (): void => {
    this.#left = true;
    this.#leaving?.abort();
  };
}

function firstMessage(stream: ServerHttp2Stream): Promise<Buffer> {
  const deframer = new Deframer();
  return new Promise((resolve, reject) => {
    let message: Buffer | undefined;
    const ended = (): void => void (message || reject(new ServiceError("invalid_request", "The call has no request.")));
    stream.on("end", ended).on("close", ended);
    stream.on("data", (chunk: Buffer) => {
      try {
        message ??= deframer.push(chunk)[0];
        if (message) resolve(message);
      } catch (error) {
        reject(error);
      }
    });
  });
}

async function serveCall(
  stream: ServerHttp2Stream,
  headers: IncomingHttpHeaders,
  method: Method,
  handle: AnyHandler,
  log: Logger,
): Promise<void> {
  const { path, requestType, responseType, requestStream, responseStream } = method;
  const span = startSpan(path.slice(1), continueTrace(headers.traceparent?.toString()), "server");
  const context = new Context(span.trace);
  const isCut = (): boolean => stream.destroyed || stream.closed;
  const begin = (): void => void (stream.headersSent || stream.respond(HEADERS, { waitForTrailers: true }));
  const conclude = (status: OutgoingHttpHeaders, last?: Buffer): void => {
    if (isCut()) return;
    if (!last && !stream.headersSent) return void stream.respond({ ...HEADERS, ...status }, { endStream: true });
    begin();
    stream.once("wantTrailers", () => stream.sendTrailers(status)).end(last);
  };
  stream.on("close", context.leave).on("aborted", context.leave);
  try {
    const request = requestStream ? messagesOf(stream, requestType) : requestType.decode(await firstMessage(stream));
    if (responseStream) await sendAll(stream, responseType, handle(request, context), begin);
    conclude(OK, responseStream ? undefined : frame(responseType, await handle(request, context)));
    if (!requestStream && !responseStream) stream.off("close", context.leave);
    span.end();
  } catch (err) {
    span.end(err);
    if (isCut()) return;
    const { traceId } = span.trace;
    const known = err instanceof ServiceError;
    if (!known) log.error({ err, traceId, method: path }, "call failed");
    const { code, message } = known
      ? err
      : new ServiceError("internal", `The node failed. Its log has the cause, under trace ${traceId}.`);
    // By way of bytes, since a guest's text may hold half of a surrogate pair.
    const text = encodeURI(Buffer.from(message.slice(0, MAX_MESSAGE_CHARACTERS)).toString());
    conclude({ "grpc-status": ERROR_CODES[code].grpc, "grpc-message": text, [CODE_TRAILER]: code });
  }
}

/** Only to those with a client certificate from the fleet's CA. A method that has no handler is refused. */
export async function serveNode(
  handlers: Partial<NodeHandlers>,
  { host, port }: { host: string; port: number },
  identity: TlsIdentity,
  log: Logger,
): Promise<{ address: string; close(): void }> {
  // Each is called only as its own method's definition says.
  const byKey = new Map(Object.entries(handlers)) as Map<string, unknown> as Map<string, AnyHandler>;
  const server = createSecureServer({ ...SESSION_OPTIONS, ...identity, requestCert: true, rejectUnauthorized: true });
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  server.on("session", (session) => {
    const link = new Link(session);
    session.on("stream", (stream, headers) => {
      link.count(stream.on("error", () => {}));
      const method = BY_PATH.get(headers[":path"] ?? "");
      const handle = method && byKey.get(method.key);
      if (handle) return void serveCall(stream, headers, method, handle, log);
      const refusal = {
        "grpc-status": UNIMPLEMENTED,
        "grpc-message": "The sandbox's node can't do that.",
        [CODE_TRAILER]: "unsupported",
      };
      if (!stream.destroyed) stream.respond({ ...HEADERS, ...refusal }, { endStream: true });
    });
  });
  await once(server.listen(port, host), "listening");
  const bound = server.address();
  return {
    address: `${host.includes(":") ? `[${host}]` : host}:${typeof bound === "object" ? bound?.port : port}`,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
