import { newDecoder } from "./base64.ts";
import { type Call, type CallOptions, collect, type Http, newIdempotencyKey, segment } from "./http.ts";
import { outputStream } from "./output-stream.ts";
import { type OutputCallbacks, transcribe } from "./transcript.ts";
import type { Body, Schema } from "./wire.ts";

export type Language = NonNullable<Schema<"RunCode">["language"]>;

export interface CodeOptions
  extends CallOptions,
    OutputCallbacks,
    Omit<Schema<"RunCode">, "code" | "stream" | "streamResults"> {
  /** Is given each result as it is made. */
  onResult?(result: RichResult): unknown;
  idempotencyKey?: string;
}

type WireResult = Schema<"CodeResult">["results"][number];

/** One value, in each form that it has. Images and PDFs are in base64. */
export interface RichResult extends WireResult {
  /** A DataFrame's first 1,000 rows. */
  data?: { columns: unknown[]; index: unknown[]; data: unknown[][] };
  chart?: Chart;
}

export interface ChartAxis {
  label: string | null;
  unit: string | null;
  /** `linear`, `log`, `datetime`, `categorical`, or another of Matplotlib's. */
  scale: string;
  ticks: (number | string)[];
  tickLabels: string[];
}

type Coordinate = number | string | null;
type WithAxes<Type, Element> = { type: Type; x: ChartAxis; y: ChartAxis; elements: ({ label: string } & Element)[] };
type Box = Record<"min" | "firstQuartile" | "median" | "thirdQuartile" | "max", number> & { outliers: number[] };

/** The data of a Matplotlib figure. */
export type Chart = { title: string | null } & (
  | WithAxes<"line" | "scatter", { points: [Coordinate, Coordinate][] }>
  | WithAxes<"bar", { group: string; value: number | null }>
  | WithAxes<"box", Box>
  | { type: "pie"; elements: { label: string; angle: number; radius: number }[] }
  | { type: "multiple" | "unknown"; elements: Chart[] }
);

export interface CodeResult extends Schema<"CodeResult"> {
  results: RichResult[];
}

export interface CodeContext extends Schema<"CodeContext"> {
  language: Language;
}

export interface ContextOptions extends CallOptions, Body<"createContext"> {}

export async function runCode(
  http: Http,
  sandboxPath: string,
  code: string,
  options: CodeOptions,
): Promise<CodeResult> {
  const { signal, onStdout, onStderr, onResult, idempotencyKey = newIdempotencyKey(), ...rest } = options;
  const stream = Boolean(onStdout ?? onStderr ?? onResult);
  const call: Call = {
    method: "POST",
    path: `${sandboxPath}/code`,
    json: { ...rest, code, stream, streamResults: onResult && true },
    idempotencyKey,
    signal,
  };
  if (!stream) return http.json(call);
  let told = 0;
  // After a cut connection, the results come from the first again.
  const tell = ({ index, result }: { index: number; result: RichResult }): unknown => {
    if (index < told) return;
    told = index + 1;
    return onResult?.(result);
  };
  const { end, stdoutBytes, stderrBytes, omittedBytes } = await transcribe(
    outputStream<Omit<CodeResult, "stdout" | "stderr">, Parameters<typeof tell>[0]>(http, call, 0, "the cell", tell),
    options,
  );
  return {
    ...end,
    stdout: newDecoder().decode(stdoutBytes),
    stderr: newDecoder().decode(stderrBytes),
    omittedBytes: omittedBytes + end.omittedBytes,
  };
}

/** A language's default context has the language's name for its id. */
export class Contexts {
  readonly #http: Http;
  readonly #path: string;

  constructor(http: Http, sandboxPath: string) {
    this.#http = http;
    this.#path = `${sandboxPath}/code/contexts`;
  }

  /** @example const { id } = await box.contexts.create({ cwd: "/srv" }); */
  create({ signal, ...json }: ContextOptions = {}): Promise<CodeContext> {
    return this.#http.json({ method: "POST", path: this.#path, json, idempotencyKey: newIdempotencyKey(), signal });
  }

  /** @example const busy = (await box.contexts.list()).filter(({ busy }) => busy); */
  list({ signal }: CallOptions = {}): Promise<CodeContext[]> {
    return collect(this.#http.pages({ method: "GET", path: this.#path, signal }));
  }

  /** @example await box.contexts.interrupt("python"); // as Ctrl-C would */
  interrupt(id: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "POST", path: `${this.#path}/${segment(id)}/interrupt`, signal });
  }

  /** @example await box.contexts.restart("python"); // forgets every variable */
  restart(id: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "POST", path: `${this.#path}/${segment(id)}/restart`, signal });
  }

  /** @example await box.contexts.delete(id); */
  delete(id: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `${this.#path}/${segment(id)}`, signal });
  }
}
