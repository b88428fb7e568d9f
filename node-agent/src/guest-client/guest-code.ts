import { Language, newId } from "@kilnbox/model";
import type { CellError, CellOutcome, CellResult, CodeContext, Command, RunCodeResponse } from "@kilnbox/proto";
import { z } from "zod";
import type { Image } from "../host/image-files.ts";
import type { Call } from "./call.ts";
import type { Calls } from "./calls.ts";
import { garbled, parseMessage } from "./fault.ts";
import { FRAME_COST } from "./frame.ts";
import { Count, onWire, outputOf, ProcessInfo } from "./guest-processes.ts";
import { INTERPRETERS } from "./interpreters/interpreters.ts";

/** A little more than the guest allows for each. */
const START_TIMEOUT_MS = 6 * 60_000;
const MAX_RESULTS_COST = 9 * 1024 * 1024;
const MAX_RESULTS = 1000;
const NEWLINE = 10;

const FORMATS = ["text", "html", "markdown", "latex", "png", "jpeg", "svg", "pdf", "json", "data", "chart"] as const;
const Line = z.object({
  result: z.object({ main: z.boolean(), formats: z.partialRecord(z.enum(FORMATS), z.string()) }).optional(),
  error: z.object({ name: z.string(), value: z.string(), traceback: z.string() }).optional(),
});
const Contexts = z.array(
  z.object({ id: z.string().max(64), language: Language, busy: z.boolean(), cwd: z.string().max(4400).optional() }),
);

/** As whom, where and with which variables an interpreter starts. */
export type Launch = Partial<Pick<Command, "user" | "cwd" | "env" | "fingerprint">>;

export interface Cell {
  id: string;
  fingerprint?: string;
  contextId: string;
  code: string;
  env?: Record<string, string>;
  timeoutMs: number;
  offset?: number;
  streamResults?: boolean;
  /** For a default context, should it have to be started. */
  launch?: Launch;
  /** Don't use a kernel that was started ahead. */
  fresh?: boolean;
  forget?: boolean;
}

export class GuestCode {
  readonly #calls: Calls;

  constructor(calls: Calls) {
    this.#calls = calls;
  }

  /** Starts the image's kernel if it has one, or exercises the one that came with the template. */
  async warmUp({ kernel, user, workdir, env }: Image): Promise<void> {
    if (kernel === undefined) return;
    const cell = { id: newId("p"), contextId: "python", code: kernel, timeoutMs: START_TIMEOUT_MS, forget: true };
    for await (const { outcome } of this.run(
      { ...cell, launch: { user, cwd: workdir, env } },
      AbortSignal.timeout(2 * START_TIMEOUT_MS),
    )) {
      if (outcome?.error)
        throw new Error(`The image's kernel failed to warm up: ${outcome.error.name}: ${outcome.error.value}`);
    }
  }

  /** It has no deadline of its own here, since it may wait its turn behind other cells. */
  async *run({ launch, ...cell }: Cell, signal: AbortSignal): AsyncGenerator<RunCodeResponse> {
    const language = Language.safeParse(cell.contextId).data;
    const follow = cell.offset !== undefined;
    using call = await this.#calls.open(
      "code.run",
      { ...cell, follow, language, launch: language && onWire({ ...launch, ...INTERPRETERS[language] }) },
      { signal },
    );
    await call.message(ProcessInfo);
    call.startStreaming();
    yield {};
    const { exit, outputBytes } = yield* outputOf(call, follow, resultReader());
    const { results, error, omittedResultBytes } = await resultsOf(call);
    if (!exit) throw garbled();
    const { timedOut, stateLost = false, durationMs, ordinal } = exit;
    yield {
      outcome: {
        results,
        error: exit.exitCode === 0 ? error : exit.neverRan ? neverRan(exit) : death(exit),
        timedOut,
        stateLost,
        durationMs,
        ordinal,
        outputBytes,
        omittedResultBytes,
      },
    };
  }

  createContext(id: string, language: Language, launch: Launch, signal: AbortSignal): Promise<void> {
    const request = { id, language, launch: onWire({ ...launch, ...INTERPRETERS[language] }) };
    return this.#calls.tell("context.create", request, { signal, timeoutMs: START_TIMEOUT_MS });
  }

  listContexts(signal: AbortSignal): Promise<CodeContext[]> {
    return this.#calls.ask("context.list", {}, Contexts, { signal });
  }

  controlContext(request: { id: string; action: string; cellId?: string }, signal: AbortSignal): Promise<void> {
    return this.#calls.tell("context.control", request, { signal, timeoutMs: START_TIMEOUT_MS });
  }
}

function neverRan({ timedOut }: { timedOut: boolean }): CellError {
  const value = timedOut
    ? "The cell timed out while it waited for an earlier cell. Interrupt that one, or use another context."
    : "The cell was interrupted before it began.";
  return { name: "Interrupted", value, traceback: "" };
}

function death({ oomKilled, timedOut }: { oomKilled: boolean; timedOut: boolean }): CellError {
  const how = oomKilled ? "ran out of memory" : timedOut ? "didn't stop when interrupted, and was killed" : "ended";
  return {
    name: oomKilled ? "OutOfMemory" : "InterpreterDied",
    value: `The interpreter ${how}. The next cell gets a new one.`,
    traceback: "",
  };
}

/** The user's code can write these lines too, so one that makes no sense is left out rather than blamed on the guest. */
function parseLine(line: string): z.infer<typeof Line> | undefined {
  try {
    return Line.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/** Takes the parts of results that come among a cell's output, and gives each result once it is whole. They begin the outcome's. */
function resultReader(): (part: Buffer) => { result: CellResult }[] {
  let [parts, cost, lines]: [Buffer[], number, number] = [[], 0, 0];
  return (part) => {
    cost += part.length + FRAME_COST;
    if (lines >= MAX_RESULTS - 1) return [];
    if (cost > MAX_RESULTS_COST) throw garbled();
    parts.push(part);
    if (part.at(-1) !== NEWLINE) return [];
    const result = parseLine(Buffer.concat(parts).toString())?.result;
    [parts, lines] = [[], lines + 1];
    return result ? [{ result }] : [];
  };
}

async function resultsOf(call: Call): Promise<Pick<CellOutcome, "results" | "error" | "omittedResultBytes">> {
  const chunks: Buffer[] = [];
  let item = await call.next();
  for (let cost = 0; item?.kind === "data" && cost <= MAX_RESULTS_COST; item = await call.next()) {
    cost += item.payload.length + FRAME_COST;
    chunks.push(item.payload);
  }
  if (item?.kind !== "message") throw garbled();
  const { omittedBytes } = parseMessage(item.payload, z.object({ omittedBytes: Count.max(2 ** 50) }));
  const text = Buffer.concat(chunks).toString();
  // The last line is the one that has the error, or the cell's value.
  const lastAt = text.lastIndexOf("\n", text.length - 2) + 1;
  const lines = [...text.slice(0, lastAt).split("\n", MAX_RESULTS - 1), text.slice(lastAt, -1)].filter(Boolean);
  const outcome: Awaited<ReturnType<typeof resultsOf>> = {
    results: [],
    error: undefined,
    omittedResultBytes: omittedBytes + Buffer.byteLength(text),
  };
  for (const line of lines) {
    const parsed = parseLine(line);
    // It stays counted as omitted.
    if (!parsed) continue;
    if (parsed.result) outcome.results.push(parsed.result);
    outcome.error ??= parsed.error;
    outcome.omittedResultBytes = Math.max(0, outcome.omittedResultBytes - Buffer.byteLength(line) - 1);
  }
  return outcome;
}
