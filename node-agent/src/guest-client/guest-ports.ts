import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import type { DialRequest, DialResponse, Port } from "@kilnbox/proto";
import { z } from "zod";
import { ANSWER_TIMEOUT_MS, type Calls } from "./calls.ts";

const Ports = z.array(z.object({ port: z.int().min(0).max(65_535), address: z.union([z.ipv4(), z.ipv6()]) })).max(1024);

export class GuestPorts {
  readonly #calls: Calls;
  #connections = 0;

  constructor(calls: Calls) {
    this.#calls = calls;
  }

  list(port: number | undefined, timeoutMs: number, signal: AbortSignal): Promise<Port[]> {
    return this.#calls.ask("port.list", { port, timeoutMs }, Ports, {
      signal,
      timeoutMs: timeoutMs + ANSWER_TIMEOUT_MS,
    });
  }

  /** A connection that the guest makes, to its own port or Unix socket or to any address. There are few enough that they can't crowd its other calls out. */
  async *dial(
    to: { port: number } | { path: string; gatherMs: number } | { address: string },
    input: AsyncIterator<DialRequest>,
    signal: AbortSignal,
    onTraffic: () => void,
  ): AsyncGenerator<Partial<DialResponse>> {
    if (this.#connections >= LIMITS.maxInboundConnections)
      throw new ServiceError(
        "sandbox_busy",
        `The sandbox has ${LIMITS.maxInboundConnections} preview and tunnel connections open. Retry shortly.`,
      );
    this.#connections++;
    try {
      using call = await this.#calls.open("address" in to ? "address.dial" : "port.dial", to, { signal });
      await call.message(z.object({}));
      call.startStreaming();
      const send = async (): Promise<void> => {
        for (let item = await input.next(); !item.done; item = await input.next()) {
          onTraffic();
          await call.send(item.value.data);
          if (item.value.end) return call.endData();
        }
        throw new ServiceError("bad_gateway", "The connection was cut. Open another.");
      };
      send().catch((error: unknown) => call.abort(error));
      yield {};
      for (let item = await call.next(); item; item = await call.next()) {
        if (item.kind === "data") onTraffic();
        yield item.kind === "data" ? { data: item.payload } : { end: true };
      }
    } finally {
      this.#connections--;
    }
  }
}
