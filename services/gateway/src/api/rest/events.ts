import { z } from "@hono/zod-openapi";
import { Flag, Metadata, Name, Offset } from "@kilnbox/api-schema/common";
import { EventStreams } from "@kilnbox/core/events";
import { parse } from "../../http/input.ts";
import type { Routes } from "../../http/routes.ts";
import { EVENT_STREAM, serverEvent, streamEvents } from "../../http/streaming.ts";
import type { Services } from "../services.ts";

const Query = z.strictObject({
  after: Offset.optional().meta({
    description: "The id of the last message that was read, or 0 for all that are kept. Without it, only new ones.",
  }),
  follow: Flag.default(true),
  sandboxId: Name.optional().meta({ description: "An id, or a name, which stands for all that have had it." }),
  metadata: Metadata.optional().meta({ description: "Written as `metadata.KEY=VALUE`. All must match." }),
});

export function eventRoutes(routes: Routes, { ledger, log }: Pick<Services, "ledger" | "log">): void {
  const streams = new EventStreams(ledger.events);

  routes.account(
    {
      id: "streamEvents",
      scope: "sandboxes:read",
      method: "get",
      path: "/events",
      summary: "Stream lifecycle events",
      query: Query,
      status: 200,
      streams: EVENT_STREAM,
    },
    async (caller, { query, http }) => {
      const last = http.req.header("last-event-id");
      const after = last
        ? parse(z.object({ "Last-Event-ID": Offset }), { "Last-Event-ID": last }, "header")["Last-Event-ID"]
        : query.after;
      async function* events(): AsyncGenerator<string> {
        for await (const { number, event } of streams.follow(caller, { ...query, after }))
          yield serverEvent(event?.type ?? "attached", event ?? {}, number);
      }
      return streamEvents(http, log, events());
    },
  );
}
