import { z } from "@hono/zod-openapi";
import { resultView } from "@kilnbox/api-schema/code";
import { Env, Path, text } from "@kilnbox/api-schema/common";
import {
  type CellOutcome,
  type CellResult,
  controlContext,
  createContext,
  listContexts,
  streamCode,
} from "@kilnbox/core/session/code";
import { hasCode } from "@kilnbox/errors";
import { Language, LIMITS } from "@kilnbox/model";
import type { HttpContext } from "../../http/context.ts";
import { parse, readJsonBody } from "../../http/input.ts";
import type { Route } from "../../http/route.ts";
import type { Routes } from "../../http/routes.ts";
import { stream } from "../../http/streaming.ts";
import { chartView } from "./charts.ts";
import { PLAIN } from "./failures.ts";
import { type E2bSession, type E2bSessionServices, openByToken } from "./session.ts";

const SHORT_NAMES = new Map([
  ["js", "javascript"],
  ["ts", "typescript"],
]);
const DEFAULT_CONTEXT = "python";

const LanguageName = z
  .string()
  .transform((name) => SHORT_NAMES.get(name.toLowerCase()) ?? name.toLowerCase())
  .pipe(z.enum(Language.options, `Kilnbox runs ${Language.options.join(", ")}. Run others with a command`));

const Cell = z
  .strictObject({
    code: text(LIMITS.maxCodeBytes),
    context_id: z.string().max(64).nullish(),
    language: LanguageName.nullish(),
    env_vars: Env.nullish(),
  })
  .refine(({ context_id, language }) => !context_id || !language, "Give a context or a language, but not both");
const NewContext = z.strictObject({ language: LanguageName.nullish(), cwd: Path.nullish() });
const Table = z.object({ columns: z.array(z.unknown()), data: z.array(z.array(z.unknown())) });

const line = (event: object): string => `${JSON.stringify(event)}\n`;
const printed = (type: string, text: string): string => line({ type, text, timestamp: Date.now() * 1e6 });

/** As at E2B, cells run as root, in the folder where files are written. */
const userAndFolder = (session: E2bSession): { user?: string; cwd?: string } =>
  session.hasBuiltInImage ? { user: "root", cwd: "/home/user" } : {};

function resultEvent(result: CellResult): object {
  const { main, text, data, chart, ...formats } = resultView(result);
  const table = Table.safeParse(data).data;
  const byColumn =
    table && Object.fromEntries(table.columns.map((name, at) => [String(name), table.data.map((row) => row[at])]));
  return {
    type: "result",
    is_main_result: main,
    text: text?.replace(/^(['"])(.*)\1$/s, "$2"),
    data: byColumn,
    chart: chartView(chart),
    ...formats,
  };
}

function* outcomeEvents({ error, ordinal, omittedResultBytes }: CellOutcome): Generator<string> {
  if (omittedResultBytes > 0) yield printed("stderr", `[${omittedResultBytes} bytes of results are left out]\n`);
  if (error) yield line({ type: "error", ...error });
  yield line({ type: "number_of_executions", execution_count: ordinal });
  yield line({ type: "end_of_execution" });
}

async function* execute(session: E2bSession, cell: z.infer<typeof Cell>): AsyncGenerator<string> {
  const request = {
    code: cell.code,
    contextId: cell.context_id ?? undefined,
    language: cell.language ?? undefined,
    env: cell.env_vars ?? {},
    timeoutMs: LIMITS.maxExecTimeoutMs,
    ...userAndFolder(session),
  };
  const decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
  // Clients time a cell out by leaving.
  for await (const event of streamCode(session, request, { interruptOnAbort: true, streamResults: true })) {
    if (event.type === "attached") yield line({ type: "keepalive" });
    else if (event.type === "result") yield line(resultEvent(event.result));
    else if (event.type === "end") yield* outcomeEvents(event.outcome);
    else if (event.type === "gap") yield printed("stderr", `[${event.omittedBytes} bytes of output are left out]\n`);
    else yield printed(event.type, decoders[event.type].decode(event.data, { stream: true }));
  }
}

export function interpreterRoutes(routes: Routes, services: E2bSessionServices): void {
  /** Clients send the routes about contexts no token but the one for traffic. Those run none of the caller's code. */
  function add(
    route: Pick<Route, "id" | "method" | "path">,
    handle: (session: E2bSession, http: HttpContext) => Promise<object>,
  ): void {
    routes.open<unknown, unknown, object>({ ...route, summary: "", compatibility: PLAIN, status: 200 }, async (input) =>
      handle(await openByToken(services, input, { orTraffic: route.id !== "runCode" }), input.http),
    );
  }

  add({ id: "runCode", method: "post", path: "/execute" }, async (session, http) => {
    const cell = parse(Cell, await readJsonBody(http.env.incoming, session.countBuffered), "field");
    return stream(http, "application/x-ndjson", execute(session, cell), { keepAlive: line({ type: "keepalive" }) });
  });

  async function contextsOf(session: E2bSession): Promise<{ id: string }[]> {
    // E2B has Python's from the start. Ours is started by its first cell.
    const python = { id: DEFAULT_CONTEXT, language: "python", cwd: userAndFolder(session).cwd };
    const started = (await listContexts(session)).map(({ id, language, cwd }) => ({ id, language, cwd }));
    const own = started.find(({ id }) => id === DEFAULT_CONTEXT);
    return [{ ...python, cwd: python.cwd ?? own?.cwd ?? "" }, ...started.filter((each) => each !== own)];
  }

  add({ id: "listContexts", method: "get", path: "/contexts" }, contextsOf);

  add({ id: "createContext", method: "post", path: "/contexts" }, async (session, http) => {
    const { language, cwd } = parse(NewContext, await readJsonBody(http.env.incoming, session.countBuffered), "field");
    const request = { language: language ?? "python", ...userAndFolder(session), ...(cwd && { cwd }) };
    const contextId = await createContext(session, request);
    return (await contextsOf(session)).find(({ id }) => id === contextId) ?? {};
  });

  for (const [action, method, path] of [
    ["restart", "post", "/contexts/{contextId}/restart"],
    ["delete", "delete", "/contexts/{contextId}"],
  ] as const)
    add({ id: `${action}Context`, method, path }, async (session, http) => {
      const contextId = http.req.param("contextId") ?? "";
      await controlContext(session, contextId, action).catch((error: unknown) => {
        if (contextId !== DEFAULT_CONTEXT || !hasCode(error, "context_not_found")) throw error;
      });
      return {};
    });
}
