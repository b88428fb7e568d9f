import { setTimeout as sleep } from "node:timers/promises";
import { Agent, AgentEvent, AgentSession, type AgentSessionRequest, AgentTurn } from "@kilnbox/api-schema/agent";
import { StartRequest } from "@kilnbox/api-schema/process";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import { z } from "zod";
import { exec } from "../session/commands.ts";
import { callHelper, openHelperCall, readAnswer } from "../session/helper-call.ts";
import { identityOf } from "../session/node-command.ts";
import type { Session } from "../session/session.ts";
import type { Account, HarnessCall } from "./harness/calls.ts";
import { forStep, harness, keepAwakeWhileWorking } from "./harness-call.ts";

const Nothing = z.object({});
const LOOK_AGAIN_MS = 1000;
const SHOW_ACCOUNT = `printf '%s\\0' "$(id -u)" "$(id -g)" "$(id -G)" "$PWD" && env -0`;

const ask = <Answer>(session: Session, request: HarnessCall, schema: z.ZodType<Answer>): Promise<Answer> =>
  callHelper(harness(), session, request, schema);

export const listAgents = async (session: Session): Promise<Agent[]> =>
  (await ask(session, { call: "agents" }, z.object({ items: z.array(Agent) }))).items;

export const listAgentSessions = async (session: Session): Promise<AgentSession[]> =>
  (await ask(session, { call: "sessions" }, z.object({ items: z.array(AgentSession) }))).items;

/** An agent gets the user, folder and variables that a command would get now. */
async function accountFor(session: Session, { user, cwd }: AgentSessionRequest): Promise<Account> {
  const command = StartRequest.parse({ cmd: SHOW_ACCOUNT, user, cwd, timeoutMs: LIMITS.agentStartTimeoutMs });
  const { exit, stdout, stderr } = await exec(forStep(session), command);
  if (exit.exitCode !== 0)
    throw new ServiceError(
      "unsupported",
      `Agents need bash and coreutils. Use the image "agents". ${stderr.subarray(0, 500)}`,
    );
  const [uid = "", gid = "", groups = "", folder = "", ...variables] = stdout.toString().split("\0").slice(0, -1);
  const env = Object.fromEntries(variables.map((each) => each.split(/=(.*)/s, 2)));
  return { uid, gid, groups: groups.replaceAll(" ", ","), cwd: folder, env };
}

export async function startAgentSession(session: Session, request: AgentSessionRequest): Promise<AgentSession> {
  const [identity, account] = [identityOf(session.caller, "a", request), await accountFor(session, request)];
  return ask(session, { call: "start", identity, request, account }, AgentSession);
}

export const getAgentSession = (session: Session, id: string): Promise<AgentSession> =>
  ask(session, { call: "get", id }, AgentSession);

export async function deleteAgentSession(session: Session, id: string): Promise<void> {
  await ask(session, { call: "delete", id }, Nothing);
}

/** For a call that sets an agent working. Its last step must be done even if its caller has left. */
async function setWorking<Answer>(session: Session, request: HarnessCall, schema: z.ZodType<Answer>): Promise<Answer> {
  const signal = AbortSignal.timeout(LIMITS.agentStartTimeoutMs);
  const staying = { ...session, caller: { ...session.caller, signal } };
  const answer = await ask(staying, request, schema);
  await keepAwakeWhileWorking(staying);
  return answer;
}

export const promptAgent = (session: Session, id: string, text: string): Promise<AgentTurn> =>
  setWorking(session, { call: "prompt", id, text, identity: identityOf(session.caller, "t", { text }) }, AgentTurn);

export async function answerPermission(
  session: Session,
  id: string,
  permissionId: string,
  allow: boolean,
): Promise<void> {
  await setWorking(session, { call: "answer", id, permissionId, allow }, Nothing);
}

export async function cancelTurn(session: Session, id: string): Promise<void> {
  await setWorking(session, { call: "cancel", id }, Nothing);
}

/** Gives "attached", and then events. It waits through a pause, and doesn't end one. */
export async function* streamAgentEvents(
  session: Session,
  id: string,
  { offset, follow }: { offset: number; follow: boolean },
): AsyncGenerator<AgentEvent | "attached"> {
  const { signal } = session.caller;
  for (let attached = false; ; await sleep(LOOK_AGAIN_MS, undefined, { signal })) {
    const helper = harness(attached);
    let answered = false;
    try {
      using call = await openHelperCall(helper, session, { call: "events", id, offset, follow }, Nothing);
      if (!attached) yield "attached";
      [attached, answered] = [true, true];
      for (;;) {
        const event = await readAnswer(helper, session, call.socket, AgentEvent.nullable());
        if (!event) return;
        offset = event.offset;
        yield event;
      }
    } catch (error) {
      // A harness that has ended is started again, once for each time that it had answered.
      if (!((attached && hasCode(error, "paused", "interrupted")) || (answered && hasCode(error, "agent_failed"))))
        throw error;
    }
  }
}
