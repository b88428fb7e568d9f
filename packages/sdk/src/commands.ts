import { fromBase64, newDecoder, toBase64 } from "./base64.ts";
import { type CallOptions, collect, type Http, newIdempotencyKey } from "./http.ts";
import { Process } from "./process.ts";
import type { Exit, ProcessInfo } from "./types.ts";

export interface CommandOptions extends CallOptions {
  cwd?: string;
  env?: Record<string, string>;
  user?: string;
  stdin?: string | Uint8Array;
  timeoutMs?: number;
  /** Another call with the same key joins this one. By default only the SDK's own retries do. */
  idempotencyKey?: string;
}

export interface StartOptions extends CommandOptions {
  /** Keep stdin open, for `write`. */
  openStdin?: boolean;
  /** Make the process wait for a reader of its output, rather than drop what none has seen. */
  backpressure?: boolean;
}

export interface CommandResult extends Exit {
  processId: string;
  stdout: string;
  stderr: string;
  stdoutBytes: Uint8Array;
  stderrBytes: Uint8Array;
  /** How much was left out from the middle of a long output. */
  omittedBytes: number;
}

/** A string is a line for bash. An array is a program and its arguments, which no shell sees. */
type Command = string | readonly string[];

export class Commands {
  readonly #http: Http;
  readonly #path: string;

  constructor(http: Http, sandboxPath: string) {
    this.#http = http;
    this.#path = sandboxPath;
  }

  /**
   * Runs a command to its end, for 10 minutes at most unless told otherwise. A non-zero exit is a result, not an error.
   * Aborting stops the waiting and not the command.
   *
   * @example const { exitCode, stdout } = await box.commands.run("python3 solve.py", { timeoutMs: 30_000 });
   */
  async run(command: Command, options: CommandOptions = {}): Promise<CommandResult> {
    const result = await this.#post<Omit<CommandResult, "stdoutBytes" | "stderrBytes">>("exec", command, options);
    const [stdoutBytes, stderrBytes] = [fromBase64(result.stdout), fromBase64(result.stderr)];
    return {
      ...result,
      stdout: newDecoder().decode(stdoutBytes),
      stderr: newDecoder().decode(stderrBytes),
      stdoutBytes,
      stderrBytes,
    };
  }

  /**
   * Starts a command in the background, with no timeout unless given one.
   *
   * @example const server = await box.commands.start("npm run dev");
   */
  async start(command: Command, options: StartOptions = {}): Promise<Process> {
    return this.attach((await this.#post<ProcessInfo>("processes", command, options)).id);
  }

  /** @example const { exitCode } = await box.commands.attach(processId).wait(); */
  attach(processId: string): Process {
    return new Process(this.#http, this.#path, processId);
  }

  /** @example const running = (await box.commands.list()).filter(({ exit }) => !exit); */
  list({ signal }: CallOptions = {}): Promise<ProcessInfo[]> {
    return collect(this.#http.pages({ method: "GET", path: `${this.#path}/processes`, signal }));
  }

  #post<T>(
    route: string,
    command: Command,
    { signal, idempotencyKey = newIdempotencyKey(), stdin, ...rest }: StartOptions,
  ): Promise<T> {
    const what = typeof command === "string" ? { cmd: command } : { argv: command };
    const json = { ...rest, ...what, stdin: stdin && toBase64(stdin), encoding: "base64" };
    return this.#http.json({ method: "POST", path: `${this.#path}/${route}`, json, idempotencyKey, signal });
  }
}
