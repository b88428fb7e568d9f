import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { AgentSession, AgentSessionRequest, AgentTurn } from "@kilnbox/api-schema/agent";
import { messageOf, ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model/limits";
import { AgentError, AgentProcess } from "./agent-process.ts";
import type { Account, Identity } from "./calls.ts";
import { definitionOf } from "./definitions.ts";
import { bestEffort, EventLog, type NewEvent, replaceFile } from "./event-log.ts";
import { Permissions } from "./permissions.ts";
import { Updates } from "./updates.ts";

/** Time is counted in ticks, so that the time for which the sandbox is paused isn't. */
const TICK_MS = 250;
const CANCEL_GRACE_MS = 5000;
const REMEMBERED_PROMPTS = 100;

/** The content of session.json. */
export interface SessionRecord extends Identity {
  format: 1;
  request: AgentSessionRequest;
  account: Account;
  createdAt: string;
  prompts: (Identity & AgentTurn)[];
  /** The agent's own id for the conversation. */
  conversation?: string;
}

export function requireSameRequest(first: Identity, repeat: Identity): void {
  if (first.fingerprint !== repeat.fingerprint)
    throw new ServiceError("idempotency_mismatch", "That Idempotency-Key was used for another request. Use a new key.");
}

/** A conversation with an agent. It outlasts the agent's process, which is started again for the next prompt. */
export class Session {
  readonly record: SessionRecord;
  readonly events: EventLog;
  readonly permissions: Permissions;
  readonly #dir: string;
  readonly #onChange: () => void;
  #agent: AgentProcess | undefined;
  #updates = new Updates();
  #turn: { cancelledForMs?: number } | undefined;

  constructor(dir: string, record: SessionRecord, onChange: () => void) {
    this.record = record;
    this.#dir = dir;
    this.#onChange = onChange;
    this.events = new EventLog(join(dir, "events.jsonl"));
    this.permissions = new Permissions(record.request, (event) => this.#tell(event));
    const { type = "turn_end" } = this.events.last ?? {};
    const message = "The sandbox's processes ended during this turn. Send a prompt to carry on.";
    if (type !== "turn_end")
      this.events.add(this.#turns, {
        type: "turn_end",
        stopReason: "failed",
        failure: { kind: "interrupted", message },
      });
  }

  get state(): AgentSession["state"] {
    return this.#turn ? (this.permissions.pending.length > 0 ? "waiting" : "working") : "idle";
  }

  get view(): AgentSession {
    const { id, request, account, createdAt } = this.record;
    const { agent, model = null, permissions } = request;
    const now = { state: this.state, turns: this.#turns, offset: this.events.end };
    return {
      id,
      agent,
      cwd: account.cwd,
      model,
      permissions,
      createdAt,
      ...now,
      pendingPermissions: this.permissions.pending,
    };
  }

  get #turns(): number {
    return this.record.prompts.at(-1)?.turn ?? 0;
  }

  async start(): Promise<void> {
    mkdirSync(this.#dir, { recursive: true, mode: 0o700 });
    await this.#watched(LIMITS.agentStartTimeoutMs, () => this.#launch());
  }

  prompt(identity: Identity, text: string): AgentTurn {
    const first = this.record.prompts.find(({ id }) => id === identity.id);
    if (first) {
      requireSameRequest(first, identity);
      return first;
    }
    if (this.#turn)
      throw new ServiceError("turn_in_progress", `Turn ${this.#turns} is under way. Wait for its end, or cancel it.`);
    const turn = { ...identity, turn: this.#turns + 1, offset: this.events.end };
    this.record.prompts = [...this.record.prompts, turn].slice(-REMEMBERED_PROMPTS);
    this.#save();
    [this.#turn, this.#updates] = [{}, new Updates()];
    this.#tell({ type: "prompt", text });
    void this.#run(text);
    return turn;
  }

  cancel(): void {
    if (!this.#turn) return;
    this.#turn.cancelledForMs ??= 0;
    this.#agent?.cancel();
    this.permissions.withdrawAll();
  }

  delete(): void {
    this.#endTurn({ stopReason: "cancelled" });
    this.#agent?.end(new AgentError("interrupted", "The session was deleted."));
    this.events.close();
    rmSync(this.#dir, { recursive: true, force: true });
  }

  async #run(text: string): Promise<void> {
    const turn = this.#turn;
    const isCancelled = (): boolean => turn?.cancelledForMs !== undefined;
    try {
      const agent = await this.#watched(LIMITS.agentStartTimeoutMs, () => this.#launch());
      const { stallTimeoutMs } = this.record.request;
      const stopReason = isCancelled() ? "cancelled" : await this.#watched(stallTimeoutMs, () => agent.prompt(text));
      this.#endTurn({ stopReason });
    } catch (error) {
      const failure = { kind: error instanceof AgentError ? error.kind : "agent_error", message: messageOf(error) };
      this.#endTurn(isCancelled() ? { stopReason: "cancelled" } : { stopReason: "failed", failure });
    }
  }

  #endTurn(end: Pick<NewEvent, "stopReason" | "failure">): void {
    this.permissions.withdrawAll();
    this.#tell({ type: "turn_end", ...end });
    this.#turn = undefined;
    this.#onChange();
  }

  async #launch(): Promise<AgentProcess> {
    if (this.#agent?.hasEnded === false) return this.#agent;
    const { request, account, conversation } = this.record;
    const definition = definitionOf(request.agent);
    const byVariable = definition.modelVariable && request.model && { [definition.modelVariable]: request.model };
    const mode = (request.permissions === "allow" && definition.modeWhenAllowed) || definition.mode;
    const agent = new AgentProcess(
      { ...definition, mode },
      { ...account, env: { ...account.env, ...byVariable } },
      {
        onUpdate: (update) => this.#tell(...this.#updates.eventsFor(update)),
        onPermission: async ({ toolCall, options }) => {
          if (!this.#turn || this.#turn.cancelledForMs !== undefined) return { outcome: "cancelled" };
          this.#tell(...this.#updates.newDiffs(toolCall));
          return this.permissions.ask(this.#updates.toolCall(toolCall), options);
        },
      },
    );
    this.#agent = agent;
    const opened = await agent
      .open(account.cwd, byVariable ? undefined : request.model, conversation)
      .catch((error) => {
        agent.end(error);
        throw error;
      });
    if (conversation && !opened.isResumed && this.#turns > 1)
      this.#tell({ type: "notice", text: "The agent was started again, and doesn't remember the earlier turns." });
    this.record.conversation = opened.id;
    this.#save();
    return agent;
  }

  /** Kills an agent that falls silent, or that ignores a cancellation. */
  async #watched<T>(limitMs: number, work: () => Promise<T>): Promise<T> {
    const ticks = setInterval(() => {
      const [agent, turn] = [this.#agent, this.#turn];
      if (!agent) return;
      agent.silentMs = this.state === "waiting" ? 0 : agent.silentMs + TICK_MS;
      if (turn?.cancelledForMs !== undefined) turn.cancelledForMs += TICK_MS;
      if (agent.silentMs <= limitMs && (turn?.cancelledForMs ?? 0) <= CANCEL_GRACE_MS) return;
      const what = `The agent was silent for ${limitMs / 1000} seconds, and was killed.`;
      agent.end(new AgentError("stalled", `${what} Check that it can reach its model, or raise stallTimeoutMs.`));
    }, TICK_MS);
    try {
      return await work();
    } finally {
      clearInterval(ticks);
    }
  }

  /** Every event is part of a turn, so a log that doesn't end with `turn_end` was interrupted. */
  #tell(...events: NewEvent[]): void {
    if (!this.#turn) return;
    for (const event of events) this.events.add(this.#turns, event);
    this.#onChange();
  }

  #save(): void {
    bestEffort(() => replaceFile(join(this.#dir, "session.json"), JSON.stringify(this.record)));
  }
}
