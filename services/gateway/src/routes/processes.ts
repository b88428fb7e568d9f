import { z } from "@hono/zod-openapi";
import { ServiceError } from "@kilnbox/errors";
import { Id } from "@kilnbox/model";
import { problemFor } from "../http/problem.ts";
import type { Routes } from "../http/routes.ts";
import { stream } from "../http/streaming.ts";
import { Flag, page } from "../schemas/common.ts";
import {
  ExecRequest,
  ExecResult,
  exitView,
  Process,
  processView,
  SIGNALS,
  SignalRequest,
  StartRequest,
  StdinRequest,
} from "../schemas/process.ts";
import type { Caller, Services } from "../services.ts";
import { commandFrom, stdinBytes } from "../use-cases/commands.ts";
import { answered, reach, type Target } from "../use-cases/locate.ts";
import { outputEvents } from "./output-events.ts";

const Offset = z.coerce.number().int().min(0);
const OutputQuery = z.strictObject({ offset: Offset.default(0), follow: Flag.default(true) });
const GetQuery = z.strictObject({ wait: Flag.default(false).meta({ description: "Answer only once it has ended." }) });

export function processRoutes(routes: Routes, services: Services): void {
  const all = "/v1/sandboxes/{id}/processes";
  const one = `${all}/{processId}`;

  async function reachProcess(
    caller: Caller,
    param: (name: string) => string,
  ): Promise<Target & { processId: string }> {
    const target = await reach(services, caller, param("id"));
    const processId = Id.safeParse(param("processId")).data;
    if (!processId)
      throw new ServiceError(
        "process_not_found",
        "That isn't a process id. Use the id that starting the process gave.",
      );
    return { ...target, processId };
  }

  routes.tenant(
    {
      id: "exec",
      method: "post",
      path: "/v1/sandboxes/{id}/exec",
      summary: "Run a command and wait for it",
      body: ExecRequest,
      idempotent: true,
      status: 200,
      answer: ExecResult,
    },
    async (caller, { param, body }) => {
      const { node, sandbox, options } = await reach(services, caller, param("id"));
      const command = commandFrom(caller, body);
      const { exit, stdout, stderr, omittedBytes } = await node.exec({ sandbox, command }, options);
      const output = { stdout: stdout.toString(body.encoding), stderr: stderr.toString(body.encoding), omittedBytes };
      return { processId: command.processId, ...exitView(answered(exit)), ...output };
    },
  );

  routes.tenant(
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
    async (caller, { param, body }) => {
      const { node, sandbox, options } = await reach(services, caller, param("id"));
      return processView(
        answered((await node.startProcess({ sandbox, command: commandFrom(caller, body) }, options)).process),
      );
    },
  );

  routes.tenant(
    {
      id: "listProcesses",
      method: "get",
      path: all,
      summary: "List running and recent commands",
      status: 200,
      answer: page(Process),
    },
    async (caller, { param }) => {
      const { node, sandbox, options } = await reach(services, caller, param("id"));
      return { items: (await node.listProcesses({ sandbox }, options)).processes.map(processView), nextCursor: null };
    },
  );

  routes.tenant(
    {
      id: "getProcess",
      method: "get",
      path: one,
      summary: "Read a process, or wait for it",
      query: GetQuery,
      status: 200,
      answer: Process,
    },
    async (caller, { param, query }) => {
      const { node, options, ...process } = await reachProcess(caller, param);
      return processView(answered((await node.getProcess({ ...process, ...query }, options)).process));
    },
  );

  routes.tenant(
    {
      id: "streamOutput",
      method: "get",
      path: `${one}/output`,
      summary: "Stream a process's output from an offset",
      query: OutputQuery,
      status: 200,
      streams: "text/event-stream",
    },
    async (caller, { param, query, http }) => {
      const { node, options, ...process } = await reachProcess(caller, param);
      const offset = Offset.safeParse(http.req.header("last-event-id")).data ?? query.offset;
      const items = node.streamOutput({ ...process, offset, follow: query.follow }, options);
      const events = outputEvents(items, offset, (error) => problemFor(error, http, services.log));
      return stream(http, "text/event-stream", events, ":\n\n");
    },
  );

  routes.tenant(
    {
      id: "writeStdin",
      method: "post",
      path: `${one}/stdin`,
      summary: "Write to a process's stdin, or close it",
      body: StdinRequest,
      status: 204,
    },
    async (caller, { param, body }) => {
      const { node, options, ...process } = await reachProcess(caller, param);
      await node.writeStdin({ ...process, data: stdinBytes(body.data, body.encoding), close: body.close }, options);
    },
  );

  routes.tenant(
    {
      id: "signalProcess",
      method: "post",
      path: `${one}/signal`,
      summary: "Signal a process's group",
      body: SignalRequest,
      status: 204,
    },
    async (caller, { param, body }) => {
      const { node, options, ...process } = await reachProcess(caller, param);
      await node.signalProcess({ ...process, signal: SIGNALS.get(body.signal) }, options);
    },
  );
}
