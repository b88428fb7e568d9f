import { fromBase64, toBase64 } from "./base64.ts";
import { connectionFailed, KilnboxError } from "./error.ts";
import type { CallOptions, Http } from "./http.ts";
import { Retry } from "./retry.ts";
import { serverEvents } from "./server-events.ts";
import type { Exit, ProcessInfo } from "./types.ts";

const STDIN_PIECE_BYTES = 512 * 1024;

/** `offset` is where to carry on from after this event. */
export type OutputEvent =
  | { type: "stdout" | "stderr"; data: Uint8Array; offset: number }
  | { type: "gap"; omittedBytes: number; offset: number }
  | { type: "exit"; exit: Exit; offset: number };

/** A command in a sandbox. It runs on whether or not anyone holds this. */
export class Process {
  readonly id: string;
  readonly #http: Http;
  readonly #path: string;

  constructor(http: Http, sandboxPath: string, id: string) {
    this.id = id;
    this.#http = http;
    this.#path = `${sandboxPath}/processes/${encodeURIComponent(id)}`;
  }

  /**
   * Its output, live, and then its exit. A cut connection is picked up where it stopped.
   *
   * @example
   * for await (const event of server.output()) if (event.type === "stdout") process.stdout.write(event.data);
   */
  async *output({
    offset = 0,
    follow = true,
    signal,
  }: CallOptions & { offset?: number; follow?: boolean } = {}): AsyncGenerator<OutputEvent> {
    for (const retry = new Retry(signal); ; ) {
      try {
        for await (const { event, id, data } of this.#events(offset, follow, signal)) {
          const body = JSON.parse(data);
          if (event === "problem") throw new KilnboxError(body);
          if (Number(id) > offset) retry.progressed();
          offset = Number(id);
          if (event === "stdout" || event === "stderr") yield { type: event, data: fromBase64(body.data), offset };
          if (event === "gap") yield { type: event, omittedBytes: body.omittedBytes, offset };
          if (event === "end" && body.exit) yield { type: "exit", exit: body.exit, offset };
          if (event === "end") return;
        }
        throw connectionFailed("The stream ended early");
      } catch (error) {
        await retry.after(error).catch((cause: unknown) => {
          const lost = cause instanceof KilnboxError && cause.code === "connection_failed";
          throw lost
            ? connectionFailed(
                `The output of process ${this.id}, which may still be running, was lost at offset ${offset}`,
                cause,
              )
            : cause;
        });
      }
    }
  }

  async *#events(offset: number, follow: boolean, signal: AbortSignal | undefined): ReturnType<typeof serverEvents> {
    const response = await this.#http.send({
      method: "GET",
      path: `${this.#path}/output`,
      query: { offset, follow },
      signal,
    });
    const reader = response.body?.getReader();
    if (!reader) return;
    try {
      yield* serverEvents(async () => (await this.#http.guard(reader.read(), signal)).value);
    } finally {
      await reader.cancel().catch(() => {});
    }
  }

  /** @example const { exit } = await server.info(); // null while it runs */
  info({ signal }: CallOptions = {}): Promise<ProcessInfo> {
    return this.#http.json({ method: "GET", path: this.#path, signal });
  }

  /** @example const { exitCode } = await build.wait(); */
  async wait({ signal }: CallOptions = {}): Promise<Exit> {
    const { exit } = await this.#http.json<{ exit: Exit }>({
      method: "GET",
      path: this.#path,
      query: { wait: true },
      signal,
    });
    return exit;
  }

  /**
   * Needs `openStdin`. It waits while the process isn't reading, and is never repeated.
   *
   * @example await repl.write("1 + 1\n");
   */
  async write(data: string | Uint8Array, { signal }: CallOptions = {}): Promise<void> {
    const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
    for (let at = 0; at < bytes.length; at += STDIN_PIECE_BYTES) {
      const json = { data: toBase64(bytes.subarray(at, at + STDIN_PIECE_BYTES)), encoding: "base64" };
      await this.#http.empty({ method: "POST", path: `${this.#path}/stdin`, json, signal });
    }
  }

  /** @example await repl.closeStdin(); */
  closeStdin({ signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "POST", path: `${this.#path}/stdin`, json: { close: true }, signal });
  }

  /**
   * Signals its process group. SIGKILL reaches every descendant, however it has detached itself.
   *
   * @example await server.kill("SIGTERM");
   */
  kill(name = "SIGKILL", { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "POST", path: `${this.#path}/signal`, json: { signal: name }, signal });
  }
}
