import { z } from "@hono/zod-openapi";
import {
  Agent,
  AgentEvent,
  AgentSession,
  AgentSessionRequest,
  AgentTurn,
  PermissionAnswer,
  PromptRequest,
} from "@kilnbox/api-schema/agent";
import { Flag, Offset, page } from "@kilnbox/api-schema/common";
import * as agents from "@kilnbox/core/agents/agents";
import type { Routes } from "../../http/routes.ts";
import { EVENT_STREAM, serverEvent, streamEvents } from "../../http/streaming.ts";
import type { Services } from "../services.ts";

const EventsQuery = z.strictObject({ offset: Offset.default(0), follow: Flag.default(true) });

async function* rendered(events: AsyncIterable<AgentEvent | "attached">, from: number): AsyncGenerator<string> {
  let offset = from;
  for await (const event of events) {
    if (event !== "attached") offset = event.offset;
    yield event === "attached" ? serverEvent(event, {}, offset) : serverEvent("event", event, offset);
  }
  yield serverEvent("end", {}, offset);
}

export function agentRoutes(routes: Routes, { log }: Pick<Services, "log">): void {
  const [all, one] = ["/agents/sessions", "/agents/sessions/{sessionId}"];

  routes.inside(
    {
      id: "listAgents",
      method: "get",
      path: "/agents",
      summary: "List the coding agents that are installed",
      status: 200,
      answer: page(Agent),
    },
    async (session) => ({ items: await agents.listAgents(session), nextCursor: null }),
  );

  routes.inside(
    {
      id: "startAgentSession",
      method: "post",
      path: all,
      summary: "Start a coding agent",
      body: AgentSessionRequest,
      idempotent: true,
      status: 201,
      answer: AgentSession,
    },
    (session, { body }) => agents.startAgentSession(session, body),
  );

  routes.inside(
    {
      id: "listAgentSessions",
      method: "get",
      path: all,
      summary: "List the agent sessions, newest first",
      status: 200,
      answer: page(AgentSession),
    },
    async (session) => ({ items: await agents.listAgentSessions(session), nextCursor: null }),
  );

  routes.inside(
    {
      id: "getAgentSession",
      method: "get",
      path: one,
      summary: "Read an agent session",
      status: 200,
      answer: AgentSession,
    },
    (session, { param }) => agents.getAgentSession(session, param("sessionId")),
  );

  routes.inside(
    {
      id: "deleteAgentSession",
      method: "delete",
      path: one,
      summary: "End an agent, and delete its events",
      status: 204,
    },
    (session, { param }) => agents.deleteAgentSession(session, param("sessionId")),
  );

  routes.inside(
    {
      id: "promptAgent",
      method: "post",
      path: `${one}/prompts`,
      summary: "Begin a turn",
      description: "During another turn, it fails with `turn_in_progress`.",
      body: PromptRequest,
      idempotent: true,
      status: 201,
      answer: AgentTurn,
    },
    (session, { param, body }) => agents.promptAgent(session, param("sessionId"), body.text),
  );

  routes.inside(
    {
      id: "streamAgentEvents",
      method: "get",
      path: `${one}/events`,
      summary: "Stream an agent session's events from an offset",
      query: EventsQuery,
      status: 200,
      streams: EVENT_STREAM,
      event: AgentEvent,
    },
    (session, { param, query, http }) => {
      const offset = Offset.safeParse(http.req.header("last-event-id")).data ?? query.offset;
      const events = agents.streamAgentEvents(session, param("sessionId"), { offset, follow: query.follow });
      return streamEvents(http, log, rendered(events, offset));
    },
  );

  routes.inside(
    {
      id: "answerAgentPermission",
      method: "post",
      path: `${one}/permissions/{permissionId}`,
      summary: "Allow or deny what an agent has asked to do",
      body: PermissionAnswer,
      status: 204,
    },
    (session, { param, body }) =>
      agents.answerPermission(session, param("sessionId"), param("permissionId"), body.allow),
  );

  routes.inside(
    {
      id: "cancelAgentTurn",
      method: "post",
      path: `${one}/cancel`,
      summary: "Cancel the turn that is under way",
      description: "An agent that hasn't stopped after 5 seconds is killed.",
      status: 204,
    },
    (session, { param }) => agents.cancelTurn(session, param("sessionId")),
  );
}
