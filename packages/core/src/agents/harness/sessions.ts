import { EventEmitter, once } from "node:events";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model/limits";
import { AgentError } from "./agent-process.ts";
import { requireSameRequest, Session, type SessionRecord } from "./agent-session.ts";
import type { HarnessCall } from "./calls.ts";
import { bestEffort } from "./event-log.ts";

const FOLDER = "/var/lib/kilnbox-agents";

/** The sandbox's sessions, each in a folder of its own. */
export class Sessions {
  readonly #all = new Map<string, Session>();
  readonly #starting = new Map<string, Promise<void>>();
  readonly #changes = new EventEmitter().setMaxListeners(0);

  constructor() {
    mkdirSync(FOLDER, { recursive: true, mode: 0o700 });
    for (const id of readdirSync(FOLDER)) {
      bestEffort(() => {
        const record: SessionRecord = JSON.parse(readFileSync(join(FOLDER, id, "session.json"), "utf8"));
        if (record.format !== 1) throw new Error(`Session ${id} has the unknown format ${record.format}.`);
        this.#add(record);
      });
    }
  }

  list(): Session[] {
    const started = [...this.#all.values()].filter(({ record }) => !this.#starting.has(record.id));
    return started.sort((a, b) => b.record.createdAt.localeCompare(a.record.createdAt));
  }

  get(id: string): Session {
    const session = this.#all.get(id);
    if (session) return session;
    throw new ServiceError("not_found", "This sandbox has no such agent session. List the sessions for their ids.");
  }

  async start({ identity, request, account }: Extract<HarnessCall, { call: "start" }>): Promise<Session> {
    const [{ id }, first] = [identity, this.#all.get(identity.id)];
    if (first) requireSameRequest(first.record, identity);
    else if (this.#all.size >= LIMITS.maxAgentSessions)
      throw new ServiceError(
        "quota_exceeded",
        `A sandbox keeps ${LIMITS.maxAgentSessions} agent sessions. Delete one.`,
      );
    else {
      const session = this.#add({
        format: 1,
        ...identity,
        request,
        account,
        createdAt: new Date().toISOString(),
        prompts: [],
      });
      const failed = (error: unknown): never => {
        this.delete(id);
        throw error instanceof AgentError ? new ServiceError("agent_failed", error.message) : error;
      };
      const started = session.start().catch(failed);
      this.#starting.set(
        id,
        started.finally(() => this.#starting.delete(id)),
      );
    }
    await this.#starting.get(id);
    return this.get(id);
  }

  delete(id: string): void {
    this.#all.get(id)?.delete();
    this.#all.delete(id);
  }

  async untilNoneIsWorking(): Promise<void> {
    while (this.list().some(({ state }) => state === "working")) await once(this.#changes, "change");
  }

  #add(record: SessionRecord): Session {
    const session = new Session(join(FOLDER, record.id), record, () => this.#changes.emit("change"));
    this.#all.set(record.id, session);
    return session;
  }
}
