import { newId } from "@kilnbox/model";
import type { Command, ExecResponse, Output, Process, StreamOutputResponse, TerminalSize } from "@kilnbox/proto";
import { z } from "zod";
import type { Call } from "./call.ts";
import { ANSWER_TIMEOUT_MS, type Calls } from "./calls.ts";
import { garbled, parseMessage } from "./fault.ts";
import { FRAME_COST } from "./frame.ts";

const OUTPUT_PREFIX_BYTES = 9;
const [STDERR, RESULTS] = [2, 3];
/** An honest guest's log holds a little over 2 MiB, in frames that cost it at least a quarter of what they cost here. */
const MAX_LOG_COST = 12 * 1024 * 1024;

export const Count = z.int().min(0);
const Exit = z.object({
  exitCode: Count.max(255),
  signal: Count.max(64),
  timedOut: z.boolean(),
  oomKilled: z.boolean(),
  durationMs: Count,
  stateLost: z.boolean().optional(),
  neverRan: z.boolean().optional(),
  ordinal: Count.max(2 ** 31).optional(),
});
export const ProcessInfo = z.object({
  id: z.string().max(64),
  pid: Count.max(2 ** 22),
  command: z.string().max(512),
  startedAtMs: Count.max(2 ** 47),
  outputBytes: Count,
  pty: z.boolean(),
  note: z.string().max(1024).optional(),
  exit: Exit.nullable().transform((exit) => exit ?? undefined),
});

export const onWire = (command: Partial<Command>): object => ({
  ...command,
  id: command.processId,
  stdin: command.stdin?.toString("base64"),
});

/** Gives output, and returns the process's state. Unless it is `live`, it is a log's worth at most. A cell's results go to `onResults`. */
export async function* outputOf<Result = never>(
  call: Call,
  live: boolean,
  onResults?: (part: Buffer) => Result[],
): AsyncGenerator<{ output: Output } | Result, z.infer<typeof ProcessInfo>> {
  for (let cost = 0; live || cost <= MAX_LOG_COST; ) {
    const item = await call.next();
    if (item?.kind === "message") return parseMessage(item.payload, ProcessInfo);
    if (!item || item.payload.length <= OUTPUT_PREFIX_BYTES) break;
    const offset = Number(item.payload.readBigUInt64BE(1));
    if (!Number.isSafeInteger(offset)) break;
    cost += item.payload.length + FRAME_COST;
    const [source, data] = [item.payload[0], item.payload.subarray(OUTPUT_PREFIX_BYTES)];
    if (source === RESULTS && onResults) yield* onResults(data);
    else yield { output: { stderr: source === STDERR, offset, data } };
  }
  throw garbled();
}

export class GuestProcesses {
  readonly #calls: Calls;

  constructor(calls: Calls) {
    this.#calls = calls;
  }

  /** Runs a command of the node's own as root, and keeps no record of it in the guest. */
  async warmUp(argv: string[], env: Record<string, string>): Promise<void> {
    await this.exec({ processId: newId("p"), argv, env, user: "root", timeoutMs: ANSWER_TIMEOUT_MS }, { forget: true });
  }

  async exec(
    command: Partial<Command>,
    { signal, forget }: { signal?: AbortSignal; forget?: boolean },
  ): Promise<ExecResponse> {
    using call = await this.#calls.open(
      "exec",
      { ...onWire(command), forget },
      { signal, timeoutMs: (command.timeoutMs ?? 0) + ANSWER_TIMEOUT_MS },
    );
    const chunks: Record<"stdout" | "stderr", Buffer[]> = { stdout: [], stderr: [] };
    const items = outputOf(call, false);
    let item = await items.next();
    for (; !item.done; item = await items.next())
      chunks[item.value.output.stderr ? "stderr" : "stdout"].push(item.value.output.data);
    const { exit, outputBytes } = item.value;
    if (!exit) throw garbled();
    const [stdout, stderr] = [Buffer.concat(chunks.stdout), Buffer.concat(chunks.stderr)];
    return { exit, stdout, stderr, omittedBytes: Math.max(0, outputBytes - stdout.length - stderr.length) };
  }

  start(command: Command, signal: AbortSignal): Promise<Process> {
    return this.#calls.ask("process.start", onWire(command), ProcessInfo, { signal });
  }

  list(signal: AbortSignal): Promise<Process[]> {
    return this.#calls.ask("process.list", {}, z.array(ProcessInfo), { signal });
  }

  get(id: string, wait: boolean, signal: AbortSignal): Promise<Process> {
    return this.#calls.ask(
      "process.get",
      { id, wait },
      ProcessInfo,
      wait ? { signal, timeoutMs: undefined } : { signal },
    );
  }

  /** Waits for a process to end, on the node's own behalf. */
  async outlast(id: string): Promise<void> {
    await this.#calls.ask("process.get", { id, wait: true }, ProcessInfo, { timeoutMs: undefined, urgent: true });
  }

  async *output(
    id: string,
    offset: number,
    follow: boolean,
    signal: AbortSignal,
  ): AsyncGenerator<StreamOutputResponse> {
    using call = await this.#calls.open("process.output", { id, offset, wait: follow }, { signal });
    const process = await call.message(ProcessInfo);
    call.startStreaming();
    yield { process };
    yield { process: yield* outputOf(call, true) };
  }

  async writeStdin(id: string, data: Buffer, close: boolean, signal: AbortSignal, offset?: number): Promise<void> {
    const name = offset === undefined ? "process.stdin" : "process.stdinAt";
    using call = await this.#calls.open(name, { id, close, offset }, { signal, timeoutMs: undefined });
    await call.send(data);
    await call.finish();
  }

  signal(id: string, number: number, signal: AbortSignal): Promise<void> {
    return this.#calls.tell("process.signal", { id, signal: number }, { signal });
  }

  resize(id: string, size: TerminalSize, signal: AbortSignal): Promise<void> {
    return this.#calls.tell("process.resize", { id, size }, { signal });
  }
}
