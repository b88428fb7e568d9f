import { connectionFailed, KilnboxError, unless } from "./error.ts";
import { type CallOptions, collect, type Http, newIdempotencyKey, segment } from "./http.ts";
import { Retry } from "./retry.ts";
import { serverEvents } from "./server-events.ts";
import type { Body, Opened, Schema } from "./wire.ts";

export type AgentInfo = Schema<"Agent">;
export type AgentEvent = Opened<Schema<"AgentEvent">, "type" | "stopReason">;
export type AgentToolCall = Schema<"AgentToolCall">;
export type AgentSessionInfo = Opened<Schema<"AgentSession">, "state">;
export type AgentSessionOptions = Omit<Body<"startAgentSession">, "agent"> & CallOptions;

export interface TurnOptions extends CallOptions {
  onEvent?(event: AgentEvent): unknown;
  /** For a session whose `permissions` is `ask`. Without it, the turn waits for someone else to answer. */
  onPermission?(toolCall: AgentToolCall): boolean | Promise<boolean>;
}

/** `text` is all that the agent said in the turn. */
export type TurnResult = Required<Pick<AgentEvent, "stopReason" | "text">> & Pick<AgentEvent, "failure">;

/** The coding agents in a sandbox. The image `agents` has claude, codex, gemini and opencode. */
export class Agents {
  readonly #http: Http;

  constructor(http: Http, sandboxPath: string) {
    this.#http = http.below(`${sandboxPath}/agents`);
  }

  /** @example const names = (await box.agents.list()).map(({ name }) => name); */
  list({ signal }: CallOptions = {}): Promise<AgentInfo[]> {
    return collect(this.#http.pages({ method: "GET", path: "", signal }));
  }

  /** @example const session = await box.agents.start("claude", { cwd: "/workspace" }); */
  async start(agent: string, { signal, ...settings }: AgentSessionOptions = {}): Promise<AgentSession> {
    const [json, idempotencyKey] = [{ agent, ...settings }, newIdempotencyKey()];
    const { id } = await this.#http.json<AgentSessionInfo>({
      method: "POST",
      path: "/sessions",
      json,
      idempotencyKey,
      signal,
    });
    return this.attach(id);
  }

  /** @example const [newest] = await box.agents.sessions(); */
  sessions({ signal }: CallOptions = {}): Promise<AgentSessionInfo[]> {
    return collect(this.#http.pages({ method: "GET", path: "/sessions", signal }));
  }

  /**
   * A fork has its parent's sessions, under the same ids.
   *
   * @example await child.agents.attach(session.id).run("Try another way.");
   */
  attach(id: string): AgentSession {
    return new AgentSession(this.#http.below(`/sessions/${segment(id)}`), id);
  }
}

/** A conversation with an agent. It carries on whether or not anyone holds this. */
export class AgentSession {
  readonly id: string;
  readonly #http: Http;

  constructor(http: Http, id: string) {
    this.id = id;
    this.#http = http;
  }

  /**
   * Sends a prompt, and waits for the turn's end. A turn that fails is a result. An abort, or a callback that throws, cancels it.
   *
   * @example const { stopReason, text } = await session.run("Fix the failing test.");
   */
  async run(prompt: string, { signal, onEvent, onPermission }: TurnOptions = {}): Promise<TurnResult> {
    signal?.throwIfAborted();
    const { offset } = await this.prompt(prompt);
    let text = "";
    try {
      for await (const event of this.events({ offset, signal })) {
        const { type, toolCall, permissionId, stopReason, failure } = event;
        await onEvent?.(event);
        if (type === "message") text += event.text;
        if (stopReason) return { stopReason, text, failure };
        if (type === "permission" && onPermission && toolCall && permissionId)
          await this.answer(permissionId, await onPermission(toolCall), { signal }).catch(
            unless(["not_found"], undefined),
          );
      }
      throw new KilnboxError({ code: "not_found", detail: "The session was deleted during the turn." });
    } catch (error) {
      if (!(error instanceof KilnboxError)) await this.cancel().catch(() => {});
      throw error;
    }
  }

  /**
   * Begins a turn, and doesn't wait for it. `offset` is where its events begin.
   *
   * @example const { offset } = await session.prompt("Fix the failing test.");
   */
  prompt(text: string, { signal }: CallOptions = {}): Promise<Schema<"AgentTurn">> {
    return this.#http.json({
      method: "POST",
      path: "/prompts",
      json: { text },
      idempotencyKey: newIdempotencyKey(),
      signal,
    });
  }

  /**
   * Its events, live, until it is deleted. With `follow: false`, only those so far. A cut connection is picked up where it stopped.
   *
   * @example for await (const event of session.events()) console.log(event.type, event.text);
   */
  async *events({
    offset = 0,
    follow = true,
    signal,
  }: CallOptions & { offset?: number; follow?: boolean } = {}): AsyncGenerator<AgentEvent> {
    for (const retry = new Retry(signal); ; ) {
      try {
        const call = { method: "GET", path: "/events", query: { offset, follow }, signal } as const;
        for await (const { event, id, data } of serverEvents(this.#http, call)) {
          if (event === "end") return;
          if (event !== "event") continue;
          offset = Number(id);
          retry.progressed();
          yield JSON.parse(data);
        }
        throw connectionFailed("The agent's events were cut");
      } catch (error) {
        await retry.after(error);
      }
    }
  }

  /** @example await session.answer(event.permissionId, true); */
  answer(permissionId: string, allow: boolean, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({
      method: "POST",
      path: `/permissions/${segment(permissionId)}`,
      json: { allow },
      repeatable: true,
      signal,
    });
  }

  /** @example await session.cancel(); */
  cancel({ signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "POST", path: "/cancel", repeatable: true, signal });
  }

  /** @example const { state, pendingPermissions } = await session.info(); */
  info({ signal }: CallOptions = {}): Promise<AgentSessionInfo> {
    return this.#http.json({ method: "GET", path: "", signal });
  }

  /** @example await session.delete(); */
  delete({ signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: "", signal });
  }
}
