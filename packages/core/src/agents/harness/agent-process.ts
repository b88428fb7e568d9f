import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import * as acp from "@agentclientprotocol/sdk";
import type { AgentFailure } from "@kilnbox/api-schema/agent";
import { messageOf } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model/limits";
import type { Account } from "./calls.ts";
import type { Definition } from "./definitions.ts";

const SHOWN_STDERR = 1500;
const LAST_WORDS_MS = 500;
const AUTH_REQUIRED = -32000;
/** The protocol has a code for a missing sign-in, but agents pass a model's refusal of a key on as text. */
const REFUSED_KEY = /\b401\b|unauthori[sz]ed|authenticat|api.key/i;

export class AgentError extends Error {
  readonly kind: AgentFailure["kind"];

  constructor(kind: AgentFailure["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}

export interface Listener {
  onUpdate(update: acp.SessionUpdate): void;
  onPermission(request: acp.RequestPermissionRequest): Promise<acp.RequestPermissionOutcome>;
}

/** One agent's program, and one conversation with it in the Agent Client Protocol. */
export class AgentProcess {
  /** Since its last message. Its session does the counting. */
  silentMs = 0;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #connection: acp.ClientConnection;
  readonly #definition: Definition;
  #failure: AgentError | undefined;
  #sessionId = "";
  #isOpen = false;
  #bytesThisTurn = 0;
  #stderr = "";

  constructor(definition: Definition, { uid, gid, groups, cwd, env }: Account, listener: Listener) {
    this.#definition = definition;
    const asUser = ["--reuid", uid, "--regid", gid, "--groups", groups, "--", ...definition.command];
    const child = spawn("setpriv", asUser, { cwd, env: { ...definition.env, ...env }, detached: true });
    this.#child = child;
    const crashed = (how: string): void =>
      this.end(new AgentError("crashed", `The agent ${how}. Send a prompt to start it again.\n${this.#stderr}`.trim()));
    child.on("error", (error) => crashed(`couldn't be started: ${messageOf(error)}`));
    child.on("exit", async (code, signal) => {
      await sleep(LAST_WORDS_MS);
      crashed(signal ? `was killed by ${signal}` : `exited with ${code}`);
    });
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-SHOWN_STDERR);
      this.#count(text.length);
    });
    const counted = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, output) => {
        this.silentMs = 0;
        this.#count(chunk.length);
        output.enqueue(chunk);
      },
    });
    const limits = { maxMessageBytes: LIMITS.maxAgentTurnBytes };
    this.#connection = acp
      .client({ name: "kilnbox" })
      .onNotification("session/update", ({ params }) => {
        // An agent that loads a conversation tells all of it again.
        if (this.#isOpen) listener.onUpdate(params.update);
      })
      .onRequest("session/request_permission", async ({ params }) => ({ outcome: await listener.onPermission(params) }))
      .connect(
        acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout).pipeThrough(counted), limits),
      );
  }

  get hasEnded(): boolean {
    return this.#failure !== undefined;
  }

  /** Gives the agent's id for the conversation, and whether it could take the `earlier` one up again. */
  open(
    cwd: string,
    model: string | undefined,
    earlier: string | undefined,
  ): Promise<{ id: string; isResumed: boolean }> {
    return this.#explained(async (agent) => {
      const { authMethod, mode } = this.#definition;
      const { agentCapabilities: can } = await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION });
      if (authMethod) await agent.request("authenticate", { methodId: authMethod });
      const where = { cwd, mcpServers: [] };
      const method = can?.sessionCapabilities?.resume ? "session/resume" : can?.loadSession && "session/load";
      const resume = async (sessionId: string): Promise<acp.NewSessionResponse | undefined> =>
        method
          ? { ...(await agent.request<acp.LoadSessionResponse>(method, { ...where, sessionId })), sessionId }
          : undefined;
      const resumed = earlier === undefined ? undefined : await resume(earlier).catch(() => undefined);
      const { sessionId, configOptions } =
        resumed ?? (await agent.request<acp.NewSessionResponse>("session/new", where));
      if (mode) await agent.request("session/set_mode", { sessionId, modeId: mode });
      if (model) {
        const configId = configOptions?.find(({ category }) => category === "model")?.id;
        if (!configId) throw new AgentError("agent_error", "This agent offers no choice of model. Leave `model` out.");
        await agent.request("session/set_config_option", { sessionId, configId, value: model });
      }
      [this.#sessionId, this.#isOpen] = [sessionId, true];
      return { id: sessionId, isResumed: resumed !== undefined };
    });
  }

  prompt(text: string): Promise<acp.StopReason> {
    [this.#bytesThisTurn, this.silentMs] = [0, 0];
    const request: acp.PromptRequest = { sessionId: this.#sessionId, prompt: [{ type: "text", text }] };
    return this.#explained(async (agent) => (await agent.request("session/prompt", request)).stopReason);
  }

  cancel(): void {
    this.#connection.agent.notify("session/cancel", { sessionId: this.#sessionId }).catch(() => {});
  }

  /** Kills it with its process group. What waits for it gets this failure. */
  end(failure: AgentError): void {
    if (this.#failure) return;
    this.#failure = failure;
    this.#connection.close(failure);
    for (const stream of this.#child.stdio) stream?.destroy();
    try {
      if (this.#child.pid) process.kill(-this.#child.pid, "SIGKILL");
    } catch {
      // The group has ended by itself.
    }
  }

  #count(bytes: number): void {
    this.#bytesThisTurn += bytes;
    if (this.#bytesThisTurn <= LIMITS.maxAgentTurnBytes) return;
    const what = `The agent wrote over ${LIMITS.maxAgentTurnBytes} bytes in one turn, and was killed.`;
    this.end(new AgentError("flooded", `${what} Give it a smaller task.`));
  }

  async #explained<T>(work: (agent: acp.ClientContext) => Promise<T>): Promise<T> {
    try {
      return await work(this.#connection.agent);
    } catch (error) {
      if (error instanceof acp.RequestError) throw this.#fromAnswer(error);
      if (!this.#connection.signal.aborted) throw error;
      // Its output ends a moment before its exit is known.
      if (!this.#failure) await sleep(2 * LAST_WORDS_MS);
      const failure = this.#failure ?? new AgentError("crashed", `The agent stopped answering: ${messageOf(error)}`);
      this.end(failure);
      throw failure;
    }
  }

  #fromAnswer({ code, message, data }: acp.RequestError): AgentError {
    const said = `${message} ${JSON.stringify(data) ?? ""}`.trim().slice(0, SHOWN_STDERR);
    if (code !== AUTH_REQUIRED && !REFUSED_KEY.test(said))
      return new AgentError("agent_error", `The agent says: ${said}`);
    const remedy = this.#definition.keyHelp ?? "Give the sandbox a secret for the model's host.";
    return new AgentError("unauthenticated", `The model's key is missing or wrong. ${remedy} The agent says: ${said}`);
  }
}
