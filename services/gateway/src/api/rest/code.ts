import { CodeRequest, CodeResult, Context, ContextRequest, codeResultView } from "@kilnbox/api-schema/code";
import { Offset, page } from "@kilnbox/api-schema/common";
import { controlContext, createContext, listContexts, runCode, streamCode } from "@kilnbox/core/session/code";
import type { Routes } from "../../http/routes.ts";
import { streamEvents } from "../../http/streaming.ts";
import type { Services } from "../services.ts";
import { outputEvents } from "./output-events.ts";

export function codeRoutes(routes: Routes, { log }: Pick<Services, "log">): void {
  const contexts = "/code/contexts";

  routes.inside(
    {
      id: "runCode",
      method: "post",
      path: "/code",
      summary: "Run a cell in a context that keeps its state",
      description:
        "With `stream: true` it answers with a command's server-sent events, whose `end` has the result. `streamResults: true` adds a `result` event for each result.",
      body: CodeRequest,
      idempotent: true,
      status: 200,
      answer: CodeResult,
    },
    async (session, { body: { stream, streamResults, ...cell }, http }) => {
      if (!stream) return codeResultView(await runCode(session, cell));
      const offset = Offset.safeParse(http.req.header("last-event-id")).data ?? 0;
      return streamEvents(http, log, outputEvents(streamCode(session, cell, { offset, streamResults })));
    },
  );

  routes.inside(
    {
      id: "createContext",
      method: "post",
      path: contexts,
      summary: "Start a context of its own",
      body: ContextRequest,
      idempotent: true,
      status: 201,
      answer: Context,
    },
    async (session, { body }) => ({ id: await createContext(session, body), language: body.language, busy: false }),
  );

  routes.inside(
    { id: "listContexts", method: "get", path: contexts, summary: "List contexts", status: 200, answer: page(Context) },
    async (session) => {
      const contexts = await listContexts(session);
      return { items: contexts.map(({ id, language, busy }) => ({ id, language, busy })), nextCursor: null };
    },
  );

  const one = `${contexts}/{contextId}`;
  const actions = [
    ["interrupt", "post", `${one}/interrupt`, "Interrupt the cell that is running"],
    ["restart", "post", `${one}/restart`, "Give a context a new interpreter"],
    ["delete", "delete", one, "End a context and all that it started"],
  ] as const;
  for (const [action, method, path, summary] of actions) {
    routes.inside({ id: `${action}Context`, method, path, summary, status: 204 }, (session, { param }) =>
      controlContext(session, param("contextId"), action),
    );
  }
}
