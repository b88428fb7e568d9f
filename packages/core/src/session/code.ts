import type { FinishedCell } from "@kilnbox/api-schema/code";
import type { CellOutcome, CellResult, CodeContext, RunCodeResponse } from "@kilnbox/proto";
import { callOptions } from "@kilnbox/transport";
import { answered } from "../locate.ts";
import { identityOf } from "./node-command.ts";
import { OutputCursor, type OutputEvent } from "./output.ts";
import { reach, type Session, type Target } from "./session.ts";

export type { CellOutcome, CellResult, CodeContext };

const MAX_CONTEXT_ID_LENGTH = 64;

export interface Cell {
  code: string;
  /** Use this language's default context. Python's is used unless this or `contextId` is given. */
  language?: string;
  contextId?: string;
  timeoutMs: number;
  /** For this cell alone. */
  env?: Record<string, string>;
  /** These two are for a default context that has run nothing yet. */
  user?: string;
  cwd?: string;
}

/** The stream begins with `attached`, once the cell is queued, and finishes with `end`. */
export type CellEvent =
  | OutputEvent
  | { type: "attached"; contextId: string; offset: number }
  | { type: "result"; index: number; result: CellResult; offset: number }
  | { type: "end"; contextId: string; outcome: CellOutcome; offset: number };

const contextIdOf = ({ contextId, language }: Cell): string => contextId ?? language ?? "python";

function sendCell(
  { node, sandbox, options }: Target,
  cell: Cell,
  { id: cellId, fingerprint }: ReturnType<typeof identityOf>,
  streaming?: { offset: number; streamResults: boolean },
): AsyncIterable<RunCodeResponse> {
  const { language: _, ...rest } = cell;
  return node.runCode({ ...rest, sandbox, cellId, fingerprint, contextId: contextIdOf(cell), ...streaming }, options);
}

/** Runs a cell and waits for it. An exception in the code is a result, not an error. */
export async function runCode(session: Session, cell: Cell): Promise<FinishedCell> {
  const chunks: Record<"stdout" | "stderr", Buffer[]> = { stdout: [], stderr: [] };
  let last: RunCodeResponse = {};
  for await (last of sendCell(await reach(session), cell, identityOf(session.caller, "c", cell)))
    if (last.output) chunks[last.output.stderr ? "stderr" : "stdout"].push(last.output.data);
  const [outcome, stdout, stderr] = [
    answered(last.outcome),
    Buffer.concat(chunks.stdout),
    Buffer.concat(chunks.stderr),
  ];
  const omittedBytes = Math.max(0, outcome.outputBytes - stdout.length - stderr.length);
  return { contextId: contextIdOf(cell), outcome, stdout, stderr, omittedBytes };
}

/**
 * Runs a cell, and gives its output as it comes. With `streamResults` it also gives every result, from the first, before the end.
 * The cell outlasts its caller, unless `interruptOnAbort` is set.
 */
export async function* streamCode(
  session: Session,
  cell: Cell,
  { offset = 0, interruptOnAbort = false, streamResults = false } = {},
): AsyncGenerator<CellEvent> {
  const [target, contextId, cursor] = [await reach(session), contextIdOf(cell), new OutputCursor(offset)];
  const [{ node, sandbox }, { signal, trace }] = [target, session.caller];
  const identity = identityOf(session.caller, "c", cell);
  const interruption = { sandbox, contextId, action: "interrupt", cellId: identity.id };
  const interrupt = (): void => void node.controlContext(interruption, callOptions(trace)).catch(() => {});
  let index = 0;
  const resultEvent = (result: CellResult): CellEvent => ({
    type: "result",
    index: index++,
    result,
    offset: cursor.offset,
  });
  // It stays when the reader stops early, since the signal may abort only after that.
  if (interruptOnAbort) signal.addEventListener("abort", interrupt);
  for await (const { output, result, outcome } of sendCell(target, cell, identity, { offset, streamResults })) {
    if (output) yield* cursor.pass(output);
    else if (result) yield resultEvent(result);
    else if (!outcome) yield { type: "attached", contextId, offset: cursor.offset };
    else {
      signal.removeEventListener("abort", interrupt);
      yield* cursor.skipTo(outcome.outputBytes);
      // A guest of the first release sends them only with the outcome.
      if (streamResults) yield* outcome.results.slice(index).map(resultEvent);
      yield { type: "end", contextId, outcome, offset: cursor.offset };
    }
  }
}

/** Gives the new context's id. */
export async function createContext(
  session: Session,
  request: { language: string; cwd?: string; user?: string; env?: Record<string, string> },
): Promise<string> {
  const { node, sandbox, options } = await reach(session);
  const { id, fingerprint } = identityOf(session.caller, "x", request);
  await node.createContext({ sandbox, contextId: id, fingerprint, ...request }, options);
  return id;
}

export async function listContexts(session: Session): Promise<CodeContext[]> {
  const { node, sandbox, options } = await reach(session);
  return (await node.listContexts({ sandbox }, options)).contexts;
}

export async function controlContext(
  session: Session,
  contextId: string,
  action: "interrupt" | "restart" | "delete",
): Promise<void> {
  const { node, sandbox, options } = await reach(session);
  await node.controlContext({ sandbox, contextId: contextId.slice(0, MAX_CONTEXT_ID_LENGTH), action }, options);
}
