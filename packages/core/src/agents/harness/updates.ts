import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { AgentToolCall } from "@kilnbox/api-schema/agent";
import { fingerprint } from "@kilnbox/model";
import type { NewEvent } from "./event-log.ts";

type Known = Omit<AgentToolCall, "input" | "output"> & { diffs: Set<string> };

/** Turns the protocol's updates into events. An update has only what has changed, so this remembers the rest for one turn. */
export class Updates {
  readonly #calls = new Map<string, Known>();

  eventsFor(update: SessionUpdate): NewEvent[] {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
      case "agent_thought_chunk": {
        const type = update.sessionUpdate === "agent_message_chunk" ? "message" : "thought";
        return update.content.type === "text" && update.content.text ? [{ type, text: update.content.text }] : [];
      }
      case "plan": {
        const lines = update.entries.map(
          ({ status, content }) => `- [${status === "completed" ? "x" : " "}] ${content}`,
        );
        return [{ type: "plan", text: lines.join("\n") }];
      }
      case "tool_call":
      case "tool_call_update":
        return [{ type: "tool_call", toolCall: this.toolCall(update) }, ...this.newDiffs(update)];
      default:
        return [];
    }
  }

  toolCall(update: ToolCallUpdate): AgentToolCall {
    const { id, title, kind, status } = this.#remember(update);
    const texts = (update.content ?? []).flatMap((each) =>
      each.type === "content" && each.content.type === "text" ? each.content.text : [],
    );
    const raw = typeof update.rawOutput === "string" ? update.rawOutput : JSON.stringify(update.rawOutput ?? undefined);
    const [input, output] = [JSON.stringify(update.rawInput ?? undefined), texts.join("\n") || raw];
    return { id, title, kind, status, input, output };
  }

  /** Agents repeat a diff in each update of its call. */
  newDiffs(update: ToolCallUpdate): NewEvent[] {
    const { diffs, ...toolCall } = this.#remember(update);
    return (update.content ?? []).flatMap((each) => {
      if (each.type !== "diff") return [];
      const diff = { path: each.path, oldText: each.oldText ?? null, newText: each.newText };
      const isNew = diffs.size < diffs.add(fingerprint(diff)).size;
      return isNew ? [{ type: "diff", toolCall, diff }] : [];
    });
  }

  #remember({ toolCallId: id, title, kind, status }: ToolCallUpdate): Known {
    const before = this.#calls.get(id);
    const known = {
      id,
      title: title ?? before?.title ?? "",
      kind: kind === "switch_mode" ? "other" : (kind ?? before?.kind ?? "other"),
      status: status ?? before?.status ?? "pending",
      diffs: before?.diffs ?? new Set(),
    };
    this.#calls.set(id, known);
    return known;
  }
}
