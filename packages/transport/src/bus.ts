import { Heartbeat, SandboxEvent, type SandboxRef, type Secret, SecretsAnswer, SecretsQuery } from "@kilnbox/proto";
import { continueTrace, type Logger, type Trace, traceparentOf } from "@kilnbox/telemetry";
import { connect, headers, type NatsConnection } from "@nats-io/transport-node";
import { LedgerBus } from "./ledger-bus.ts";
import { nodeIn, subject, type Topic } from "./subjects.ts";

export interface BusOptions {
  url: string;
  token: string;
}

const ASK_TIMEOUT_MS = 5000;

/** What nodes tell the fleet, over NATS. A message may be lost; the controller's reconciliation makes up for that. */
export class Bus {
  readonly ledger: LedgerBus;
  readonly #nats: NatsConnection;
  readonly #log: Logger;
  readonly #watching: Promise<void>;
  #connected = true;

  private constructor(nats: NatsConnection, log: Logger) {
    this.ledger = new LedgerBus(nats, log);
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

  async askSecrets(nodeId: string, sandbox: SandboxRef): Promise<Secret[]> {
    const reply = await this.#nats.request(subject(nodeId, "secrets"), SecretsQuery.encode({ sandbox }).finish(), {
      timeout: ASK_TIMEOUT_MS,
    });
    const { secrets, failed } = SecretsAnswer.decode(reply.data);
    if (failed) throw new Error("The gateway couldn't read the sandbox's secrets");
    return secrets;
  }

  /** One of all that listen answers. */
  answerSecrets(find: (nodeId: string, sandbox: SandboxRef) => Promise<Secret[]>): void {
    this.#nats.subscribe(subject("*", "secrets"), {
      queue: "gateways",
      callback: (error, message) => {
        const look = async (): Promise<Secret[]> => {
          const { sandbox } = SecretsQuery.decode(message.data);
          return sandbox ? find(nodeIn(message.subject), sandbox) : [];
        };
        const answer = async (): Promise<void> => {
          if (error) throw error;
          const secrets = await look().catch((err: unknown) => this.#log.error({ err }, "secrets could not be read"));
          message.respond(SecretsAnswer.encode({ secrets: secrets ?? [], failed: !secrets }).finish());
        };
        answer().catch((err: unknown) => this.#log.warn({ err }, "a request for secrets was dropped"));
      },
    });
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
