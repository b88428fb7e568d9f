import { randomBytes } from "node:crypto";
import { LIMITS, newId } from "@kilnbox/model";
import type { Command, ExecResponse, Output, Process, StreamOutputResponse } from "@kilnbox/proto";
import { z } from "zod";
import { type GUEST, NAMESERVER } from "../network/addresses.ts";
import type { Call, CallLimits } from "./call.ts";
import type { Channel } from "./channel.ts";
import { garbled, parseMessage } from "./fault.ts";
import { FRAME_COST } from "./frame.ts";

/** How long a guest may take over what should take it no time. It may be emulated, throttled and under a fork bomb. */
const ANSWER_TIMEOUT_MS = 60_000;
const OUTPUT_PREFIX_BYTES = 9;
/** An honest guest's log holds a little over 2 MiB, in frames that cost it at least a quarter of what they cost here. */
const MAX_EXEC_COST = 12 * 1024 * 1024;

const Count = z.int().min(0);
const Exit = z.object({
  exitCode: Count.max(255),
  signal: Count.max(64),
  timedOut: z.boolean(),
  oomKilled: z.boolean(),
  durationMs: Count,
});
const ProcessInfo = z.object({
  id: z.string().max(64),
  pid: Count.max(2 ** 22),
  command: z.string().max(512),
  startedAtMs: Count.max(2 ** 47),
  outputBytes: Count,
  exit: Exit.nullable().transform((exit) => exit ?? undefined),
});

export interface FileTarget {
  path: string;
  user: string;
  cwd: string | undefined;
}

const onWire = (command: Partial<Command>): object => ({
  ...command,
  id: command.processId,
  stdin: command.stdin?.toString("base64"),
});

/** The calls that a guest agent answers. Each answer is parsed and bounded here, and trusted no further. */
export class Guest {
  readonly channel: Channel;

  constructor(channel: Channel) {
    this.channel = channel;
  }

  #call(name: string, request: object, limits: Partial<CallLimits> = {}): Promise<Call> {
    return this.channel.call(name, request, { timeoutMs: ANSWER_TIMEOUT_MS, ...limits });
  }

  async #tell(name: string, request: object, limits?: Partial<CallLimits>): Promise<void> {
    using call = await this.#call(name, request, limits);
    if (await call.next()) throw garbled();
  }

  async #ask<T>(name: string, request: object, schema: z.ZodType<T>, limits: Partial<CallLimits>): Promise<T> {
    using call = await this.#call(name, request, limits);
    return await call.message(schema);
  }

  /** Once for each boot. A microVM works out its commands' memory for itself. */
  setup(options: { memoryMb: number; interface?: typeof GUEST }, limits?: CallLimits): Promise<void> {
    const { maxTasks, maxTasksPerCommand } = LIMITS;
    const request = {
      memoryBytes: options.memoryMb * 2 ** 20,
      maxTasks,
      maxTasksPerCommand,
      nameserver: NAMESERVER,
      interface: options.interface,
    };
    return this.#tell("setup", request, limits);
  }

  /** After every restore, before anything else runs. */
  handshake(identity: { hostname: string; offline: boolean }): Promise<void> {
    const fresh = {
      unixMs: Date.now(),
      entropy: randomBytes(64).toString("base64"),
      machineId: randomBytes(16).toString("hex"),
    };
    return this.#tell("handshake", { ...identity, ...fresh });
  }

  /** Runs a command of the node's own as root, and keeps no record of it in the guest. */
  async warmUp(argv: string[], env: Record<string, string>): Promise<void> {
    await this.exec({ processId: newId("p"), argv, env, user: "root", timeoutMs: ANSWER_TIMEOUT_MS }, { forget: true });
  }

  async exec(
    command: Partial<Command>,
    { signal, forget }: { signal?: AbortSignal; forget?: boolean },
  ): Promise<ExecResponse> {
    using call = await this.#call(
      "exec",
      { ...onWire(command), forget },
      { signal, timeoutMs: (command.timeoutMs ?? 0) + ANSWER_TIMEOUT_MS },
    );
    const chunks: Output[] = [];
    let cost = 0;
    for await (const { output, process } of outputOf(call)) {
      if (process?.exit) {
        const join = (stderr: boolean): Buffer =>
          Buffer.concat(chunks.filter((chunk) => chunk.stderr === stderr).map(({ data }) => data));
        const [stdout, stderr] = [join(false), join(true)];
        return {
          exit: process.exit,
          stdout,
          stderr,
          omittedBytes: Math.max(0, process.outputBytes - stdout.length - stderr.length),
        };
      }
      cost += (output?.data.length ?? 0) + FRAME_COST;
      if (!output || cost > MAX_EXEC_COST) break;
      chunks.push(output);
    }
    throw garbled();
  }

  startProcess(command: Command, signal: AbortSignal): Promise<Process> {
    return this.#ask("process.start", onWire(command), ProcessInfo, { signal });
  }

  listProcesses(signal: AbortSignal): Promise<Process[]> {
    return this.#ask("process.list", {}, z.array(ProcessInfo), { signal });
  }

  getProcess(id: string, wait: boolean, signal: AbortSignal): Promise<Process> {
    return this.#ask("process.get", { id, wait }, ProcessInfo, wait ? { signal, timeoutMs: undefined } : { signal });
  }

  async *streamOutput(
    id: string,
    offset: number,
    follow: boolean,
    signal: AbortSignal,
  ): AsyncGenerator<StreamOutputResponse> {
    using call = await this.#call("process.output", { id, offset, wait: follow }, { signal });
    const process = await call.message(ProcessInfo);
    call.startStreaming();
    yield { process };
    yield* outputOf(call);
  }

  async writeStdin(id: string, data: Buffer, close: boolean, signal: AbortSignal): Promise<void> {
    using call = await this.#call("process.stdin", { id, close }, { signal, timeoutMs: undefined });
    await call.send(data);
    await call.finish();
  }

  signalProcess(id: string, number: number, signal: AbortSignal): Promise<void> {
    return this.#tell("process.signal", { id, signal: number }, { signal });
  }

  /** The first chunk is empty, and comes once the file is open. */
  async *readFile(target: FileTarget, signal: AbortSignal): AsyncGenerator<Buffer> {
    using call = await this.#call("file.read", target, { signal });
    await call.message(z.object({ sizeBytes: Count }));
    call.startStreaming();
    yield Buffer.alloc(0);
    for (let item = await call.next(); item; item = await call.next()) yield item.payload;
  }

  /** If the content throws, the file stays as it was. */
  async writeFile(target: FileTarget, content: AsyncIterable<Buffer>, signal: AbortSignal): Promise<void> {
    using call = await this.#call("file.write", target, { signal, timeoutMs: undefined });
    for await (const chunk of content) await call.send(chunk);
    await call.finish();
  }
}

/** Output, and then the process's state. */
async function* outputOf(call: Call): AsyncGenerator<StreamOutputResponse> {
  for (;;) {
    const item = await call.next();
    if (item?.kind === "message") return yield { process: parseMessage(item.payload, ProcessInfo) };
    if (!item || item.payload.length <= OUTPUT_PREFIX_BYTES) throw garbled();
    const offset = Number(item.payload.readBigUInt64BE(1));
    if (!Number.isSafeInteger(offset)) throw garbled();
    yield { output: { stderr: item.payload[0] === 2, offset, data: item.payload.subarray(OUTPUT_PREFIX_BYTES) } };
  }
}
