import { z } from "@hono/zod-openapi";
import { Flag, Offset, page } from "@kilnbox/api-schema/common";
import {
  ExecRequest,
  ExecResult,
  execResultView,
  Process,
  processView,
  SignalRequest,
  StartRequest,
  StdinRequest,
} from "@kilnbox/api-schema/process";
import {
  exec,
  getProcess,
  listProcesses,
  signalProcess,
  startProcess,
  streamOutput,
  writeStdin,
} from "@kilnbox/core/session/commands";
import { stdinBytes } from "@kilnbox/core/session/node-command";
import type { Routes } from "../../http/routes.ts";
import { EVENT_STREAM, streamEvents } from "../../http/streaming.ts";
import type { Services } from "../services.ts";
import { outputEvents } from "./output-events.ts";

const OutputQuery = z.strictObject({ offset: Offset.default(0), follow: Flag.default(true) });
const GetQuery = z.strictObject({ wait: Flag.default(false).meta({ description: "Answer only once it has ended." }) });

export function processRoutes(routes: Routes, { log }: Pick<Services, "log">): void {
  const all = "/processes";
  const one = `${all}/{processId}`;

  routes.inside(
    {
      id: "exec",
      method: "post",
      path: "/exec",
      summary: "Run a command and wait for it",
      body: ExecRequest,
      idempotent: true,
      status: 200,
      answer: ExecResult,
    },
    async (session, { body }) => execResultView(await exec(session, body), body.encoding),
  );

  routes.inside(
    {
      id: "startProcess",
      method: "post",
      path: all,
      summary: "Start a command in the background",
      body: StartRequest,
      idempotent: true,
      status: 201,
      answer: Process,
    },
    async (session, { body }) => processView(await startProcess(session, body)),
  );

  routes.inside(
    {
      id: "listProcesses",
      method: "get",
      path: all,
      summary: "List running and recent commands",
      status: 200,
      answer: page(Process),
    },
    async (session) => ({ items: (await listProcesses(session)).map(processView), nextCursor: null }),
  );

  routes.inside(
    {
      id: "getProcess",
      method: "get",
      path: one,
      summary: "Read a process, or wait for it",
      query: GetQuery,
      status: 200,
      answer: Process,
    },
    async (session, { param, query }) => processView(await getProcess(session, param("processId"), query)),
  );

  routes.inside(
    {
      id: "streamOutput",
      method: "get",
      path: `${one}/output`,
      summary: "Stream a process's output from an offset",
      query: OutputQuery,
      status: 200,
      streams: EVENT_STREAM,
    },
    (session, { param, query, http }) => {
      const offset = Offset.safeParse(http.req.header("last-event-id")).data ?? query.offset;
      const events = streamOutput(session, param("processId"), { offset, follow: query.follow });
      return streamEvents(http, log, outputEvents(events));
    },
  );

  routes.inside(
    {
      id: "writeStdin",
      audited: false,
      method: "post",
      path: `${one}/stdin`,
      summary: "Write to a process's stdin, or close it",
      description: "With `offset`, the number of bytes that were written before, it is safe to repeat.",
      body: StdinRequest,
      status: 204,
    },
    (session, { param, body }) => writeStdin(session, param("processId"), stdinBytes(body.data, body.encoding), body),
  );

  routes.inside(
    {
      id: "signalProcess",
      method: "post",
      path: `${one}/signal`,
      summary: "Signal a process's group",
      body: SignalRequest,
      status: 204,
    },
    (session, { param, body }) => signalProcess(session, param("processId"), body.signal),
  );
}
