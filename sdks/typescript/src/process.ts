import { toBase64 } from "./base64.ts";
import { type CallOptions, type Http, segment } from "./http.ts";
import { type Chunk, outputStream } from "./output-stream.ts";
import type { Exit, ProcessInfo } from "./types.ts";

const STDIN_PIECE_BYTES = 512 * 1024;

export type OutputEvent = Chunk | { type: "exit"; exit: Exit; offset: number };

export function processOutput(
  http: Http,
  sandboxPath: string,
  id: string,
  { offset = 0, follow = true, signal }: OutputOptions,
): ReturnType<typeof outputStream<ProcessInfo>> {
  return outputStream(
    http,
    { method: "GET", path: `${sandboxPath}/processes/${segment(id)}/output`, query: { follow }, signal },
    offset,
    `process ${id}`,
  );
}

export interface OutputOptions extends CallOptions {
  offset?: number;
  /** False for only what there is so far. */
  follow?: boolean;
}

/** A command in a sandbox. It runs on whether or not anyone holds this. */
export class Process {
  readonly id: string;
  readonly #http: Http;
  readonly #sandboxPath: string;
  readonly #path: string;

  constructor(http: Http, sandboxPath: string, id: string) {
    this.id = id;
    this.#http = http;
    this.#sandboxPath = sandboxPath;
    this.#path = `${sandboxPath}/processes/${segment(id)}`;
  }

  /**
   * Its output, live, and then its exit. A cut connection is picked up where it stopped.
   *
   * @example
   * for await (const event of server.output()) if (event.type === "stdout") process.stdout.write(event.data);
   */
  async *output(options: OutputOptions = {}): AsyncGenerator<OutputEvent> {
    const { end, offset } = yield* processOutput(this.#http, this.#sandboxPath, this.id, options);
    if (end.exit) yield { type: "exit", exit: end.exit, offset };
  }

  /**
   * Where to open a WebSocket to it. From a control URL there are no headers, so a browser's WebSocket will do.
   *
   * @example const socket = new WebSocket(terminal.socket().url);
   */
  socket({ offset = 0 } = {}): { url: string; headers: Record<string, string> } {
    return this.#http.socket(`${this.#path}/socket?offset=${offset}`);
  }

  /** @example await terminal.resize({ cols: 120, rows: 40 }); */
  resize({ signal, ...json }: CallOptions & { cols: number; rows: number }): Promise<void> {
    return this.#http.empty({ method: "POST", path: `${this.#path}/resize`, json, signal });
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
   * Needs `openStdin`. It waits while the process isn't reading. It is tried again only if `offset` says how many bytes earlier writes had.
   *
   * @example await repl.write("1 + 1\n");
   */
  async write(data: string | Uint8Array, { signal, offset }: CallOptions & { offset?: number } = {}): Promise<void> {
    const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
    for (let at = 0; at < bytes.length; at += STDIN_PIECE_BYTES) {
      const json = { data: toBase64(bytes.subarray(at, at + STDIN_PIECE_BYTES)), encoding: "base64" };
      const where = offset === undefined ? {} : { json: { ...json, offset: offset + at }, repeatable: true };
      await this.#http.empty({ method: "POST", path: `${this.#path}/stdin`, json, signal, ...where });
    }
  }

  /** @example await repl.closeStdin(); */
  closeStdin({ signal, offset }: CallOptions & { offset?: number } = {}): Promise<void> {
    const [json, repeatable] = [{ close: true, offset }, offset !== undefined];
    return this.#http.empty({ method: "POST", path: `${this.#path}/stdin`, json, repeatable, signal });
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
