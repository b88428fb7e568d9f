import { Heartbeat, SandboxEvent } from "@kilnbox/proto";
import { continueTrace, type Logger, type Trace, traceparentOf } from "@kilnbox/telemetry";
import { connect, headers, type NatsConnection } from "@nats-io/transport-node";

export interface BusOptions {
  url: string;
  token: string;
}

type Topic = "heartbeat" | "sandbox";

const subject = (nodeId: string, topic: Topic): string => `kilnbox.v1.node.${nodeId}.${topic}`;

/** What nodes tell the fleet, over NATS. A message may be lost; the controller's reconciliation makes up for that. */
export class Bus {
  readonly #nats: NatsConnection;
  readonly #log: Logger;
  readonly #watching: Promise<void>;
  #connected = true;

  private constructor(nats: NatsConnection, log: Logger) {
    this.#nats = nats;
    this.#log = log;
    this.#watching = this.#watch();
  }

  get connected(): boolean {
    return this.#connected;
  }

  get open(): boolean {
    return !this.#nats.isClosed();
  }

  async #watch(): Promise<void> {
    for await (const { type } of this.#nats.status()) {
      if (type === "disconnect" || type === "reconnect") this.#connected = type === "reconnect";
    }
  }

  static async connect({ url, token }: BusOptions, log: Logger): Promise<Bus> {
    const patience = { waitOnFirstConnect: true, maxReconnectAttempts: -1, reconnectTimeWait: 250 };
    return new Bus(await connect({ servers: url, token, ...patience }), log);
  }

  publishHeartbeat(heartbeat: Heartbeat): void {
    this.#nats.publish(subject(heartbeat.nodeId, "heartbeat"), Heartbeat.encode(heartbeat).finish());
  }

  publishEvent(event: SandboxEvent, trace: Trace): void {
    const carried = headers();
    carried.set("traceparent", traceparentOf(trace));
    this.#nats.publish(subject(event.nodeId, "sandbox"), SandboxEvent.encode(event).finish(), { headers: carried });
  }

  onHeartbeat(handle: (heartbeat: Heartbeat) => Promise<void>): void {
    this.#subscribe("heartbeat", (data) => handle(Heartbeat.decode(data)));
  }

  onEvent(handle: (event: SandboxEvent, trace: Trace) => Promise<void>): void {
    this.#subscribe("sandbox", (data, trace) => handle(SandboxEvent.decode(data), trace));
  }

  #subscribe(topic: Topic, handle: (data: Uint8Array, trace: Trace) => Promise<void>): void {
    this.#nats.subscribe(subject("*", topic), {
      callback: (error, message) => {
        const deliver = async (): Promise<void> => {
          if (error) throw error;
          await handle(message.data, continueTrace(message.headers?.get("traceparent")));
        };
        deliver().catch((err: unknown) => this.#log.warn({ err, topic }, "message dropped"));
      },
    });
  }

  async close(): Promise<void> {
    await this.#nats.close();
    await this.#watching;
  }
}
