import type { StreamOutputResponse } from "@kilnbox/proto";
import { processView } from "../schemas/process.ts";

const event = (name: string, id: number, data: object): string =>
  `event: ${name}\nid: ${id}\ndata: ${JSON.stringify(data)}\n\n`;

/** A process's output as server-sent events. Each event's id is the offset from which to carry on after it. */
export async function* outputEvents(
  items: AsyncIterable<StreamOutputResponse>,
  from: number,
  describe: (error: unknown) => object,
): AsyncGenerator<string> {
  let offset = from;
  let attached = false;
  try {
    for await (const { output, process } of items) {
      if (process && !attached) {
        attached = true;
        yield event("attached", offset, processView(process));
        continue;
      }
      // A process that still runs may have written more since the last output, which isn't a gap.
      const next = output?.offset ?? (process?.exit ? process.outputBytes : offset);
      if (next > offset) yield event("gap", next, { omittedBytes: next - offset });
      offset = next + (output?.data.length ?? 0);
      if (output) yield event(output.stderr ? "stderr" : "stdout", offset, { data: output.data.toString("base64") });
      if (process) yield event("end", offset, processView(process));
    }
  } catch (error) {
    if (!attached) throw error;
    yield event("problem", offset, describe(error));
  }
}
