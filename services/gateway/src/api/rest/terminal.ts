import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { z } from "@hono/zod-openapi";
import { Offset } from "@kilnbox/api-schema/common";
import { exitView, TerminalSize } from "@kilnbox/api-schema/process";
import { checkJsonLimits } from "@kilnbox/core/json-limits";
import { type ProcessEvent, streamOutput } from "@kilnbox/core/session/commands";
import { requireReachable, type Session } from "@kilnbox/core/session/session";
import { resizeTerminal, sendToTerminal } from "@kilnbox/core/session/terminals";
import { ServiceError } from "@kilnbox/errors";
import { Mutex } from "async-mutex";
import type { WebSocket } from "ws";
import { parse } from "../../http/input.ts";
import { problemFor } from "../../http/problem.ts";
import type { Routes } from "../../http/routes.ts";
import { acceptWebSocket, requireUpgrade } from "../../http/upgrade.ts";
import type { Services } from "../services.ts";

const PING_EVERY_MS = 15_000;
const [NORMAL_CLOSE, FAULT_CLOSE] = [1000, 1011];

const Resize = TerminalSize.extend({ type: z.literal("resize") });

/** Waits until the message has left, so that a slow reader slows the stream and not our memory. */
const send = (socket: WebSocket, message: Buffer | object): Promise<unknown> =>
  new Promise((sent) => socket.send(Buffer.isBuffer(message) ? message : JSON.stringify(message), sent));

async function sendOutput(socket: WebSocket, events: AsyncIterable<ProcessEvent>): Promise<void> {
  for await (const event of events) {
    if ("data" in event) await send(socket, event.data);
    else if (event.type === "gap") await send(socket, { type: "gap", omittedBytes: event.omittedBytes });
    else if (event.process.exit) await send(socket, { type: "exit", ...exitView(event.process.exit) });
  }
}

function parseResize(message: Buffer): z.infer<typeof TerminalSize> {
  checkJsonLimits(message);
  try {
    return parse(Resize, JSON.parse(message.toString()), "field");
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new ServiceError("invalid_request", "A text message must be JSON. Send keystrokes as binary messages.");
  }
}

/** Takes messages one at a time and in order, reading no more meanwhile. It only ever rejects, and then takes no more. */
function receiveInput(socket: WebSocket, session: Session, processId: string): Promise<never> {
  return new Promise((_, fail) => {
    const inOrder = new Mutex();
    const take = (data: Buffer, isBinary: boolean): void => {
      socket.pause();
      const sendOrStop = async (): Promise<void> => {
        try {
          await sendToTerminal(session, processId, isBinary ? data : parseResize(data));
        } catch (error) {
          fail(error);
          socket.off("message", take);
          inOrder.cancel();
        }
      };
      inOrder.runExclusive(sendOrStop).then(() => inOrder.isLocked() || socket.resume(), fail);
    };
    socket.on("message", take);
  });
}

export function terminalRoutes(routes: Routes, { log }: Pick<Services, "log">): void {
  const path = "/processes/{processId}";

  routes.inside(
    {
      id: "resizeTerminal",
      audited: false,
      method: "post",
      path: `${path}/resize`,
      summary: "Resize a process's terminal",
      body: TerminalSize,
      status: 204,
    },
    (session, { param, body }) => resizeTerminal(session, param("processId"), body),
  );

  routes.inside(
    {
      id: "attachTerminal",
      method: "get",
      path: `${path}/socket`,
      summary: "Attach to a process by WebSocket",
      query: z.strictObject({ offset: Offset.default(0) }),
      status: 101,
    },
    async (session, { param, query: { offset }, http }) => {
      await requireReachable(session);
      requireUpgrade(http);
      const events = streamOutput(session, param("processId"), { offset });
      // The first says that the process exists, while a refusal can still be an HTTP status.
      await events.next();
      const socket = acceptWebSocket(http);
      if (!socket) return RESPONSE_ALREADY_SENT;
      const timer = setInterval(() => socket.ping(), PING_EVERY_MS);
      try {
        await Promise.race([sendOutput(socket, events), receiveInput(socket, session, param("processId"))]);
        socket.close(NORMAL_CLOSE);
      } catch (error) {
        if (!session.caller.signal.aborted) await send(socket, { ...problemFor(error, http, log), type: "problem" });
        socket.close(FAULT_CLOSE);
      } finally {
        clearInterval(timer);
        socket.resume();
      }
      return RESPONSE_ALREADY_SENT;
    },
  );
}
