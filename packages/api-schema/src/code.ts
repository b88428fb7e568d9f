import { DEFAULTS, Id, Language, LIMITS } from "@kilnbox/model";
import type { CellOutcome, CellResult } from "@kilnbox/proto";
import { z } from "zod";
import { Env, Path, text, User } from "./common.ts";

export const CodeRequest = z
  .strictObject({
    code: text(LIMITS.maxCodeBytes),
    language: Language.optional().meta({
      description: "Use this language's default context. Python's, unless this or `contextId` is given.",
    }),
    contextId: Id.optional(),
    timeoutMs: z.int().min(1).max(LIMITS.maxExecTimeoutMs).default(DEFAULTS.execTimeoutMs),
    stream: z.boolean().default(false).meta({ description: "Answer with server-sent events." }),
    streamResults: z.boolean().optional().meta({ description: "With `stream`: also send each result as it is made." }),
  })
  .refine(
    ({ language, contextId }) => !(language && contextId),
    "Give language or contextId, not both: a context has its own language",
  )
  .refine(({ stream, streamResults }) => stream || !streamResults, "streamResults needs stream. Give both")
  .meta({ id: "RunCode" });

export const ContextRequest = z.strictObject({
  language: Language.default("python"),
  cwd: Path.optional(),
  user: User.optional(),
  env: Env.default({}),
});

export const Context = z
  .object({ id: z.string(), language: z.string(), busy: z.boolean() })
  .meta({ id: "CodeContext" });

const Text = z.string().optional();
const Result = z.object({
  main: z.boolean().meta({ description: "The value of the last expression, and not something that was displayed." }),
  ...{ text: Text, html: Text, markdown: Text, latex: Text, svg: Text, png: Text, jpeg: Text, pdf: Text },
  json: z.unknown().optional(),
  data: z.unknown().optional().meta({ description: "A DataFrame's first 1,000 rows, as `{columns, index, data}`." }),
  chart: z.unknown().optional().meta({ description: "The data of a Matplotlib figure." }),
});

const Outcome = z.object({
  contextId: z.string(),
  results: z.array(Result),
  error: z.object({ name: z.string(), value: z.string(), traceback: z.string() }).nullable(),
  timedOut: z.boolean(),
  stateLost: z
    .boolean()
    .meta({ description: "The interpreter ended, in this cell or since the last, and its variables with it." }),
  durationMs: z.int(),
  omittedBytes: z.int(),
});

export const CodeResult = Outcome.extend({ stdout: z.string(), stderr: z.string() }).meta({ id: "CodeResult" });

const MAX_JSON_DEPTH = 200;

/** Python can write NaN, which isn't JSON, and a value can be nested deeper than it could be written out again. */
function parsed(text: string | undefined): unknown {
  const isShallow = (value: unknown, depth: number): boolean =>
    typeof value !== "object" ||
    value === null ||
    (depth < MAX_JSON_DEPTH && Object.values(value).every((each) => isShallow(each, depth + 1)));
  try {
    const value: unknown = text === undefined ? undefined : JSON.parse(text);
    return isShallow(value, 0) ? value : text;
  } catch {
    return text;
  }
}

export function resultView({ main, formats }: CellResult): z.infer<typeof Result> {
  return { main, ...formats, json: parsed(formats.json), data: parsed(formats.data), chart: parsed(formats.chart) };
}

export function outcomeView(contextId: string, outcome: CellOutcome): z.infer<typeof Outcome> {
  const { results, error = null, timedOut, stateLost, durationMs, omittedResultBytes } = outcome;
  return {
    contextId,
    results: results.map(resultView),
    error,
    timedOut,
    stateLost,
    durationMs,
    omittedBytes: omittedResultBytes,
  };
}

export interface FinishedCell {
  contextId: string;
  outcome: CellOutcome;
  stdout: Buffer;
  stderr: Buffer;
  /** Of its output, and not of its results. */
  omittedBytes: number;
}

export function codeResultView(cell: FinishedCell): z.infer<typeof CodeResult> {
  const view = outcomeView(cell.contextId, cell.outcome);
  const omittedBytes = view.omittedBytes + cell.omittedBytes;
  return { ...view, stdout: cell.stdout.toString(), stderr: cell.stderr.toString(), omittedBytes };
}
