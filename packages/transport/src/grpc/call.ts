import { type ClientHttp2Stream, constants, type IncomingHttpHeaders, type OutgoingHttpHeaders } from "node:http2";
import { isErrorCode, ServiceError } from "@kilnbox/errors";
import { type Span, startSpan, type Trace, traceparentOf } from "@kilnbox/telemetry";
import { messagesOf, sendAll } from "./streams.ts";
import { CODE_TRAILER, CONTENT_TYPE, Deframer, frame, type Method } from "./wire.ts";

export interface CallOptions {
  trace: Trace;
  signal?: AbortSignal;
}

export const callOptions = (trace: Trace, signal?: AbortSignal): CallOptions => ({ trace, signal });

export type Open = (headers: OutgoingHttpHeaders) => ClientHttp2Stream;

function decoded(text: unknown): string {
  try {
    return decodeURIComponent(String(text));
  } catch {
    return String(text);
  }
}

/** One call to a node. It fails with the ServiceError that the node threw, with its signal's reason, or as `unavailable`. */
export class Call {
  readonly #method: Method;
  readonly #stream: ClientHttp2Stream;
  readonly #span: Span;
  readonly #signal: AbortSignal | undefined;
  #status: IncomingHttpHeaders = {};
  #cause: unknown;
  #own: { error: unknown } | undefined;

  constructor(open: Open, method: Method, { trace, signal }: CallOptions) {
    signal?.throwIfAborted();
    this.#method = method;
    this.#signal = signal;
    this.#span = startSpan(method.path.slice(1), trace, "client");
    const traceparent = traceparentOf(this.#span.trace);
    this.#stream = open({
      ":method": "POST",
      ":path": method.path,
      "content-type": CONTENT_TYPE,
      te: "trailers",
      traceparent,
    });
    const note = (headers: IncomingHttpHeaders): void => {
      this.#status = headers;
    };
    this.#stream
      .on("response", note)
      .on("trailers", note)
      .on("error", (error) => (this.#cause = error));
    signal?.addEventListener("abort", this.#onAbort);
  }

  readonly #onAbort = (): void => this.#giveUp(this.#signal?.reason);

  /** Settles on the answer itself, without waiting for the status that follows it, since a node sends none to a call that failed. */
  one(request: unknown): Promise<unknown> {
    const [stream, { responseType, requestStream }, deframer] = [this.#stream, this.#method, new Deframer()];
    return new Promise((resolve, reject) => {
      let settled = false;
      const fail = (): void => {
        if (!settled) reject(this.#finish(this.#failure() ?? this.#unreachable()));
        settled = true;
      };
      stream.on("data", (chunk: Buffer) => {
        try {
          const [message] = deframer.push(chunk);
          if (!message || settled) return;
          resolve(responseType.decode(message));
          settled = true;
          this.#finish(undefined, !requestStream || stream.writableEnded);
        } catch (error) {
          this.#giveUp(error);
        }
      });
      stream.on("end", fail).on("close", fail);
      this.#send(request);
    });
  }

  async *many(request: unknown): AsyncGenerator<unknown> {
    let failure: unknown;
    try {
      this.#send(request);
      for await (const message of messagesOf(this.#stream, this.#method.responseType)) {
        if (this.#own) break;
        yield message;
      }
      failure = this.#failure();
      if (failure) throw failure;
    } finally {
      this.#finish(failure);
    }
  }

  #send(request: unknown): void {
    const [stream, { requestType, requestStream }] = [this.#stream, this.#method];
    try {
      if (!requestStream) return void stream.end(frame(requestType, request));
      // The method's type says that it is one.
      sendAll(stream, requestType, request as AsyncIterable<unknown>).then(
        () => stream.end(),
        (error: unknown) => this.#giveUp(error),
      );
    } catch (error) {
      this.#giveUp(error);
    }
  }

  #giveUp(error: unknown): void {
    this.#own ??= { error };
    this.#cancel();
  }

  #cancel(): void {
    const stream = this.#stream;
    // With both ends over it closes by itself, and a server that gets many resets takes them for an attack.
    if (stream.readableEnded && stream.writableFinished) return;
    stream.close(constants.NGHTTP2_CANCEL);
    stream.destroy();
  }

  #failure(): unknown {
    if (this.#own) return this.#own.error;
    const { "grpc-status": status, "grpc-message": message, [CODE_TRAILER]: code } = this.#status;
    if (status === "0") return undefined;
    return isErrorCode(code) ? new ServiceError(code, decoded(message)) : this.#unreachable();
  }

  #unreachable(): ServiceError {
    const cause = this.#cause ?? new Error(decoded(this.#status["grpc-message"] ?? "The call was cut"));
    return new ServiceError("unavailable", "The sandbox's node can't be reached. Retry shortly.", { cause });
  }

  #finish(failure: unknown, endsByItself = false): unknown {
    this.#signal?.removeEventListener("abort", this.#onAbort);
    if (!endsByItself) this.#cancel();
    this.#span.end(failure);
    return failure;
  }
}
