import { fromBase64 } from "./base64.ts";
import { connectionFailed, KilnboxError } from "./error.ts";
import type { Call, Http } from "./http.ts";
import { Retry } from "./retry.ts";
import { serverEvents } from "./server-events.ts";

/** `offset` is where to carry on from after this event. */
export type Chunk =
  | { type: "stdout" | "stderr"; data: Uint8Array; offset: number }
  | { type: "gap"; omittedBytes: number; offset: number };

/** Gives a process's or a cell's output, picking a cut connection up where it stopped, and returns how it ended. */
export async function* outputStream<End, Result = never>(
  http: Http,
  call: Call,
  from: number,
  what: string,
  onResult?: (body: Result) => unknown,
): AsyncGenerator<Chunk, { end: End; offset: number }> {
  let offset = from;
  for (const retry = new Retry(call.signal); ; ) {
    try {
      for await (const { event, id, data } of serverEvents(http, {
        ...call,
        headers: { "last-event-id": String(offset) },
      })) {
        const body = JSON.parse(data);
        if (Number(id) > offset) retry.progressed();
        offset = Number(id);
        if (event === "stdout" || event === "stderr") yield { type: event, data: fromBase64(body.data), offset };
        if (event === "gap") yield { type: event, omittedBytes: body.omittedBytes, offset };
        if (event === "end") return { end: body, offset };
        if (event === "result") await onResult?.(body);
      }
      throw connectionFailed("The stream ended early");
    } catch (error) {
      await retry.after(error).catch((cause: unknown) => {
        const lost = cause instanceof KilnboxError && cause.code === "connection_failed";
        throw lost
          ? connectionFailed(`The output of ${what}, which may still be running, was lost at offset ${offset}`, cause)
          : cause;
      });
    }
  }
}
