import type { Duplex } from "node:stream";
import { StartRequest } from "@kilnbox/api-schema/process";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import { exec, startProcess } from "../session/commands.ts";
import { dial } from "../session/dial.ts";
import type { Helper } from "../session/helper-call.ts";
import type { Session } from "../session/session.ts";
import { RUN_DIR } from "./harness/calls.ts";
import START from "./start-harness.sh?raw";

const UNTIL_IDLE = `require("net").connect("${RUN_DIR}/busy").resume()`;

/** For a command that is one step of a call. The call's Idempotency-Key isn't the command's. */
export const forStep = (session: Session): Session => ({
  ...session,
  caller: { ...session.caller, idempotencyKey: undefined },
});

/** The gateway brings the harness, so that it works in any image that has Node. */
async function startHarness(session: Session): Promise<void> {
  const { default: stdin } = await import("./harness/main.ts?node");
  const argv = ["bash", "-c", START, "start-harness", RUN_DIR];
  const command = StartRequest.parse({ argv, user: "root", cwd: "/", timeoutMs: LIMITS.agentStartTimeoutMs });
  const { exit, stdout, stderr } = await exec(forStep(session), { ...command, stdin });
  if (exit.exitCode === 0) return;
  if (exit.exitCode === 127)
    throw new ServiceError(
      "unsupported",
      'Agents need bash, Node 20 and util-linux in the sandbox. Use the image "agents".',
    );
  const output = Buffer.concat([stdout, stderr]).subarray(-1000);
  throw new ServiceError(
    "agent_failed",
    `The harness for agents didn't start. Check the sandbox's disk and its Node.\n${output}`,
  );
}

/** With `passive`, a call leaves a paused sandbox paused. */
export const harness = (passive = false): Helper => ({
  name: "The harness for agents",
  maxAnswerBytes: LIMITS.maxAgentEventBytes,
  refusals: [
    "invalid_request",
    "unsupported",
    "not_found",
    "idempotency_mismatch",
    "quota_exceeded",
    "turn_in_progress",
    "agent_failed",
  ],
  failed: (what) =>
    new ServiceError(
      "agent_failed",
      `The harness for agents ${what}. Try again, or read ${RUN_DIR}/log in the sandbox.`,
    ),
  async dial(session: Session): Promise<Duplex> {
    const connect = (): Promise<Duplex> => dial(session, { socket: "agents", passive });
    try {
      return await connect();
    } catch (error) {
      if (!hasCode(error, "ENOENT", "port_closed")) throw error;
      await startHarness(session);
      return connect();
    }
  },
});

/** Starts a process that keeps the sandbox awake, and that ends once no agent is working. */
export async function keepAwakeWhileWorking(session: Session): Promise<void> {
  const argv = ["node", "--title=kilnbox-agent-turn", "-e", UNTIL_IDLE];
  await startProcess(forStep(session), StartRequest.parse({ argv, user: "root", cwd: "/", keepAwake: true }));
}
