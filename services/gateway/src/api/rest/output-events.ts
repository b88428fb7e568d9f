import { outcomeView, resultView } from "@kilnbox/api-schema/code";
import { processView } from "@kilnbox/api-schema/process";
import type { CellEvent } from "@kilnbox/core/session/code";
import type { ProcessEvent } from "@kilnbox/core/session/commands";
import { serverEvent } from "../../http/streaming.ts";

function dataOf(event: ProcessEvent | CellEvent): object {
  if ("data" in event) return { data: event.data.toString("base64") };
  if ("process" in event) return processView(event.process);
  if (event.type === "result") return { index: event.index, result: resultView(event.result) };
  if (event.type === "gap") return { omittedBytes: event.omittedBytes };
  return event.type === "end" ? outcomeView(event.contextId, event.outcome) : { contextId: event.contextId };
}

/** Each event's id is the offset from which to carry on after it. */
export async function* outputEvents(events: AsyncIterable<ProcessEvent | CellEvent>): AsyncGenerator<string> {
  for await (const event of events) yield serverEvent(event.type, dataOf(event), event.offset);
}
