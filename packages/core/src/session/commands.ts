import { SIGNALS, type StartRequest } from "@kilnbox/api-schema/process";
import { ServiceError } from "@kilnbox/errors";
import { Id, LIMITS } from "@kilnbox/model";
import type { Command, Exit, Process } from "@kilnbox/proto";
import { answered } from "../locate.ts";
import { commandFrom } from "./node-command.ts";
import { OutputCursor, type OutputEvent } from "./output.ts";
import { reach, type Session, type Target } from "./session.ts";

export type { Exit, Process };

export interface CommandResult {
  processId: string;
  exit: Exit;
  stdout: Buffer;
  stderr: Buffer;
  omittedBytes: number;
}

/** The stream begins with `attached` and finishes with `end`, each with the process as it is then. */
export type ProcessEvent = OutputEvent | { type: "attached" | "end"; process: Process; offset: number };

/** Runs a command and waits for it. A non-zero exit is a result, not an error. */
export async function exec(session: Session, request: StartRequest): Promise<CommandResult> {
  const { node, sandbox, options } = await reach(session);
  const command = commandFrom(session.caller, request);
  const { exit, stdout, stderr, omittedBytes } = await node.exec({ sandbox, command }, options);
  return { processId: command.processId, exit: answered(exit), stdout, stderr, omittedBytes };
}

/** `extras` are what only a compatibility API asks for. */
export async function startProcess(
  session: Session,
  request: StartRequest,
  extras?: Pick<Command, "lossless" | "note">,
): Promise<Process> {
  const { node, sandbox, options } = await reach(session);
  const command = { ...commandFrom(session.caller, request), ...extras };
  return answered((await node.startProcess({ sandbox, command }, options)).process);
}

/** Those that are running, and those that ended recently. */
export async function listProcesses(session: Session): Promise<Process[]> {
  const { node, sandbox, options } = await reach(session);
  return (await node.listProcesses({ sandbox }, options)).processes;
}

export async function reachProcess(session: Session, processId: string): Promise<Target> {
  const target = await reach(session);
  if (Id.safeParse(processId).success) return target;
  throw new ServiceError("process_not_found", "That isn't a process id. Use the id that starting the process gave.");
}

/** With `wait`, it answers only once the process has ended. */
export async function getProcess(session: Session, processId: string, { wait = false } = {}): Promise<Process> {
  const { node, sandbox, options } = await reachProcess(session, processId);
  return answered((await node.getProcess({ sandbox, processId, wait }, options)).process);
}

/** Without `follow`, it gives only the output that there is so far. */
export async function* streamOutput(
  session: Session,
  processId: string,
  { offset = 0, follow = true } = {},
): AsyncGenerator<ProcessEvent> {
  const { node, sandbox, options } = await reachProcess(session, processId);
  const cursor = new OutputCursor(offset);
  let attached = false;
  for await (const { output, process } of node.streamOutput({ sandbox, processId, offset, follow }, options)) {
    if (output) yield* cursor.pass(output);
    if (!process) continue;
    // A process that still runs may have written more since the last output, which isn't a gap.
    if (attached && process.exit) yield* cursor.skipTo(process.outputBytes);
    yield { type: attached ? "end" : "attached", process, offset: cursor.offset };
    attached = true;
  }
}

/** Input of any size goes to the node in parts. With `close`, stdin is closed after the last part. */
export async function writeStdin(
  session: Session,
  processId: string,
  data: Buffer,
  { close = false, offset }: { close?: boolean; offset?: number } = {},
): Promise<void> {
  const { node, sandbox, options } = await reachProcess(session, processId);
  let at = 0;
  do {
    const part = data.subarray(at, at + LIMITS.maxStdinBytes);
    const where = offset === undefined ? {} : { offset: offset + at };
    at += part.length;
    await node.writeStdin({ sandbox, processId, ...where, data: part, close: close && at === data.length }, options);
  } while (at < data.length);
}

/** `signal` is a name, such as SIGTERM. It goes to the process's whole group. */
export async function signalProcess(session: Session, processId: string, signal: string): Promise<void> {
  const { node, sandbox, options } = await reachProcess(session, processId);
  await node.signalProcess({ sandbox, processId, signal: SIGNALS.get(signal) }, options);
}
