import { EventEmitter, once } from "node:events";
import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import type { AgentEvent } from "@kilnbox/api-schema/agent";
import { LIMITS } from "@kilnbox/model/limits";

export type NewEvent = Omit<AgentEvent, "offset" | "at" | "turn">;

/** What is kept when the disk is full is kept in memory alone. */
export function bestEffort(write: () => void): void {
  try {
    write();
  } catch (error) {
    console.error(error);
  }
}

export function replaceFile(file: string, content: string): void {
  writeFileSync(`${file}.new`, content, { mode: 0o600, flush: true });
  renameSync(`${file}.new`, file);
}

/** Half of a surrogate pair is refused by some clients' JSON parsers. */
const wellFormed = (text: string): string => text.replace(/\p{Surrogate}/gu, "\ufffd");

/** A copy in which no text is over the limit. */
export function bounded<T extends object>(value: T): T & { truncated?: boolean } {
  let truncated: true | undefined;
  const cut = (_: string, each: unknown): unknown => {
    if (typeof each !== "string") return each;
    if (each.length > LIMITS.maxAgentTextLength) truncated = true;
    return wellFormed(each.slice(0, LIMITS.maxAgentTextLength));
  };
  return { ...JSON.parse(JSON.stringify(value, cut)), truncated };
}

/** A session's latest events, as lines of JSON, in memory and in a file. */
export class EventLog {
  readonly #file: string;
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #kept: { offset: number; line: string }[] = [];
  #bytes = 0;
  #isClosed = false;

  constructor(file: string) {
    this.#file = file;
    if (!existsSync(file)) return;
    for (const line of readFileSync(file, "utf8").split("\n")) {
      // A crash or a full disk can leave a part of a line.
      if (line) bestEffort(() => this.#keep(JSON.parse(line).offset, `${line}\n`));
    }
    this.#rewrite();
  }

  get end(): number {
    return this.#kept.at(-1)?.offset ?? 0;
  }

  get last(): AgentEvent | undefined {
    const { line } = this.#kept.at(-1) ?? {};
    return line ? JSON.parse(line) : undefined;
  }

  add(turn: number, event: NewEvent): void {
    if (this.#isClosed) return;
    const offset = this.end + 1;
    const line = `${JSON.stringify({ ...bounded(event), offset, turn, at: new Date().toISOString() })}\n`;
    this.#keep(offset, line);
    if (this.#bytes <= LIMITS.maxAgentEventBytes) bestEffort(() => appendFileSync(this.#file, line, { mode: 0o600 }));
    else this.#dropOlderHalf();
    this.#changes.emit("change");
  }

  /** Its readers get what is left, and then end. */
  close(): void {
    this.#isClosed = true;
    this.#changes.emit("change");
  }

  async *read(from: number, follow: boolean, signal: AbortSignal): AsyncGenerator<string> {
    for (let offset = from; ; ) {
      const unread = this.#kept.slice(this.#kept.findLastIndex((each) => each.offset <= offset) + 1);
      for (const next of unread) {
        if (next.offset > offset + 1) {
          const { at, turn } = JSON.parse(next.line);
          const text = `${next.offset - offset - 1} events are no longer kept.`;
          yield `${JSON.stringify({ type: "gap", offset: next.offset - 1, at, turn, text })}\n`;
        }
        offset = next.offset;
        yield next.line;
      }
      if (!follow || (this.#isClosed && offset >= this.end)) return;
      if (offset >= this.end) await once(this.#changes, "change", { signal });
    }
  }

  #keep(offset: number, line: string): void {
    this.#kept.push({ offset, line });
    this.#bytes += Buffer.byteLength(line);
  }

  #dropOlderHalf(): void {
    let count = 0;
    for (const { line } of this.#kept) {
      if (this.#bytes <= LIMITS.maxAgentEventBytes / 2) break;
      this.#bytes -= Buffer.byteLength(line);
      count++;
    }
    this.#kept = this.#kept.slice(count);
    this.#rewrite();
  }

  #rewrite(): void {
    bestEffort(() => replaceFile(this.#file, this.#kept.map(({ line }) => line).join("")));
  }
}
