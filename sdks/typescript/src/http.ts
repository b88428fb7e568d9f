import { connectionFailed, errorFrom, KilnboxError } from "./error.ts";
import { Retry } from "./retry.ts";
import { isStream, streamOf, type Upload } from "./upload.ts";

export interface ConnectionOptions {
  /** Defaults to KILNBOX_URL. */
  url?: string;
  /** Defaults to KILNBOX_API_KEY. */
  apiKey?: string;
  /** Sent with every request: a `traceparent`, say. */
  headers?: Record<string, string>;
}

export interface CallOptions {
  signal?: AbortSignal;
}

export interface Call extends CallOptions {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  json?: object;
  body?: Upload;
  /** Makes a POST safe to repeat. */
  idempotencyKey?: string;
  /** A POST that is safe to repeat by its nature. */
  repeatable?: boolean;
}

function setting(given: string | undefined, option: string, variable: string): string {
  const value = (given ?? globalThis.process?.env?.[variable])?.trim();
  if (value) return value;
  const detail = `Pass \`${option}\`, or set ${variable}. For a local cluster: eval "$(kilnbox env)"`;
  throw new KilnboxError({ code: "not_configured", detail });
}

/** An id as part of a path. One that is empty, "." or ".." would lead to another route, so it becomes one that names nothing. */
export const segment = (id: string): string => (/^\.{0,2}$/.test(id) ? "-" : encodeURIComponent(id));

/** A filter as a query. A label is spelled out even if undefined, since dropping it would widen a bulk delete. */
export function queryOf({ metadata = {}, ...rest }: { metadata?: Record<string, string> } & object): Call["query"] {
  const plain = Object.entries(rest).map(([name, value]) => [
    name,
    value instanceof Date ? value.toISOString() : value,
  ]);
  const labels = Object.entries(metadata).map(([key, value]) => [`metadata.${key}`, String(value)]);
  return Object.fromEntries([...plain, ...labels]);
}

export const newIdempotencyKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

function httpUrl(text: string): string {
  if (/^https?:\/\/./.test(text)) return text.replace(/\/+$/, "");
  throw new KilnboxError({ code: "not_configured", detail: "The URL must start with http:// or https://." });
}

/**
 * With `redirect: "error"`, Node's fetch stops listening to its signal at the first garbage collection after the headers have
 * come. So the answer's body listens to the signal itself.
 */
function abortable(response: Response, signal: AbortSignal): Response {
  const reader = response.body?.getReader();
  if (!reader) return response;
  let abort = (): void => {};
  const stopListening = (): void => signal.removeEventListener("abort", abort);
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      abort = () => {
        controller.error(signal.reason);
        reader.cancel().catch(() => {});
      };
      if (signal.aborted) abort();
      else signal.addEventListener("abort", abort, { once: true });
      reader.closed.then(stopListening, stopListening);
    },
    async pull(controller) {
      const { done, value } = await reader.read();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return new Response(body, response);
}

export class Http {
  readonly #base: string;
  readonly #headers: Record<string, string>;

  private constructor(base: string, headers: Record<string, string> = {}) {
    this.#base = base;
    this.#headers = headers;
  }

  static withKey({ url, apiKey, headers }: ConnectionOptions, keyVariable = "KILNBOX_API_KEY"): Http {
    const base = `${httpUrl(setting(url, "url", "KILNBOX_URL"))}/v1`;
    const key = setting(apiKey, "apiKey", keyVariable);
    // fetch would refuse it too, but with the key in its message.
    if (!/^[!-~]+$/.test(key))
      throw new KilnboxError({
        code: "not_configured",
        detail: `The key has spaces or other stray characters. Check ${keyVariable}.`,
      });
    return new Http(base, { ...headers, authorization: `Bearer ${key}` });
  }

  static withControlUrl(url: string, headers?: Record<string, string>): Http {
    return new Http(httpUrl(url.trim()), headers);
  }

  below(path: string): Http {
    return new Http(`${this.#base}${path}`, this.#headers);
  }

  socket(path: string): { url: string; headers: Record<string, string> } {
    return { url: `${this.#base.replace(/^http/, "ws")}${path}`, headers: { ...this.#headers } };
  }

  /** One attempt. */
  async send({
    method,
    path,
    query = {},
    json,
    body,
    idempotencyKey,
    signal,
    headers: extra,
  }: Call): Promise<Response> {
    const search = new URLSearchParams(
      Object.entries(query).flatMap(([name, value]): [string, string][] =>
        value === undefined ? [] : [[name, String(value)]],
      ),
    ).toString();
    const headers = {
      ...this.#headers,
      ...extra,
      ...(json && { "content-type": "application/json" }),
      ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
    };
    const upload = isStream(body) ? streamOf(body) : undefined;
    const streamed = upload && ({ body: upload.stream, duplex: "half" } as const);
    // To be able to follow a redirect, fetch would copy every request, and keep all that a stream uploads.
    const direct = { redirect: "error", window: null } as const;
    const init = {
      method,
      headers,
      // A browser's types allow no view of shared memory, which fetch would refuse anyway.
      body: json ? JSON.stringify(json) : isStream(body) ? undefined : (body as RequestInit["body"]),
      signal,
      ...direct,
      ...streamed,
    };
    try {
      const fetched = await this.guard(fetch(`${this.#base}${path}${search && "?"}${search}`, init), signal);
      const response = signal ? abortable(fetched, signal) : fetched;
      if (!response.ok) throw await this.guard(errorFrom(response), signal);
      return response;
    } catch (error) {
      // The fault is then the content's, such as a file that isn't there, and not the connection's.
      throw upload?.failure ?? error;
    } finally {
      upload?.stop();
    }
  }

  /** Tries again for as long as that is safe and may help. `read` is part of the attempt. */
  async call<T>(call: Call, read: (response: Response) => Promise<T>): Promise<T> {
    const repeatable = call.method !== "POST" || call.repeatable || call.idempotencyKey !== undefined;
    for (const retry = new Retry(call.signal); ; ) {
      try {
        return await this.guard(read(await this.send(call)), call.signal);
      } catch (error) {
        // One that was over the rate limit did nothing.
        const harmless = repeatable || (error instanceof KilnboxError && error.code === "rate_limited");
        // A create that has had its `waitMs` doesn't wait again.
        const hasWaited = error instanceof KilnboxError && error.code === "no_capacity" && Object(call.json).waitMs > 0;
        if (!harmless || hasWaited || isStream(call.body)) throw error;
        await retry.after(error);
      }
    }
  }

  json<T>(call: Call): Promise<T> {
    // Answers are taken as the server's contract describes them, so that new fields pass through.
    return this.call(call, (response) => response.json() as Promise<T>);
  }

  async empty(call: Call): Promise<void> {
    await this.call(call, (response) => response.arrayBuffer());
  }

  async *pages<T>(call: Call): AsyncGenerator<T> {
    for (let cursor: string | null | undefined; cursor !== null; ) {
      const page: { items: T[]; nextCursor: string | null } = await this.json({
        ...call,
        query: { ...call.query, cursor },
      });
      yield* page.items;
      cursor = page.nextCursor;
    }
  }

  /** Gives a network's failure our error's shape. */
  async guard<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    try {
      return await work;
    } catch (cause) {
      signal?.throwIfAborted();
      // The origin alone, since a control URL's path is a secret.
      throw connectionFailed(`The connection to ${this.#base.split("/", 3).join("/")} failed`, cause);
    }
  }
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}
