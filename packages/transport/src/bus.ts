import { type ConnectionOptions, checkServerIdentity } from "node:tls";
import { ServiceError } from "@kilnbox/errors";
import {
  CatalogueAnswer,
  CatalogueRequest,
  Heartbeat,
  Orders,
  OrdersRequest,
  SandboxEvent,
  SecretsAnswer,
  SecretsQuery,
} from "@kilnbox/proto";
import { continueTrace, type Logger, type Trace, traceparentOf } from "@kilnbox/telemetry";
import {
  connect,
  headers,
  jwtAuthenticator,
  type Msg,
  type NatsConnection,
  type TlsOptions,
} from "@nats-io/transport-node";
import pRetry from "p-retry";
import { LedgerBus } from "./ledger-bus.ts";
import { nodeIn, subject, type Topic } from "./subjects.ts";

export interface BusOptions {
  urls: string[];
  jwt: string;
  seed: string;
  /** If it is a node that connects. */
  nodeId?: string;
  /** A node for which this is true gets no answers. */
  isRefused?(nodeId: string): Promise<boolean>;
  /** Ends the wait for NATS. */
  signal?: AbortSignal;
}

const ASK_TIMEOUT_MS = 3000;

interface Codec<Message> {
  encode(message: Message): { finish(): Uint8Array };
  decode(data: Uint8Array): Message;
}

interface Messages {
  secrets: [SecretsQuery, SecretsAnswer];
  catalogue: [CatalogueRequest, CatalogueAnswer];
  orders: [OrdersRequest, Orders];
}

const QUESTIONS: { [Name in keyof Messages]: [Codec<Messages[Name][0]>, Codec<Messages[Name][1]>] } = {
  secrets: [SecretsQuery, SecretsAnswer],
  catalogue: [CatalogueRequest, CatalogueAnswer],
  orders: [OrdersRequest, Orders],
};

/** The client checks a server that is given by its address against "localhost", so any that is listed will do instead. */
function tlsFor(urls: string[]): TlsOptions & Pick<ConnectionOptions, "checkServerIdentity"> {
  const hosts = urls.map((url) => new URL(url).hostname.replace(/[[\]]/g, ""));
  return {
    checkServerIdentity: (_, cert) =>
      hosts.map((host) => checkServerIdentity(host, cert)).reduce((first, next) => first && next && first),
  };
}

/** What nodes tell and ask the fleet, over NATS. A message may be lost; the controller's reconciliation makes up for that. */
export class Bus {
  readonly ledger: LedgerBus;
  readonly #nats: NatsConnection;
  readonly #log: Logger;
  readonly #watching: Promise<void>;
  readonly #isRefused: BusOptions["isRefused"];
  #connected = true;

  private constructor(nats: NatsConnection, { urls, isRefused }: BusOptions, log: Logger) {
    this.ledger = new LedgerBus(nats, urls.length, log);
    this.#isRefused = isRefused;
    this.#nats = nats;
    this.#log = log;
    this.#watching = this.#watch();
  }

  get connected(): boolean {
    return this.#connected;
  }

  get connection(): NatsConnection {
    return this.#nats;
  }

  get open(): boolean {
    return !this.#nats.isClosed();
  }

  async #watch(): Promise<void> {
    for await (const { type } of this.#nats.status()) {
      if (type === "disconnect" || type === "reconnect") this.#connected = type === "reconnect";
    }
  }

  static async connect(given: BusOptions, log: Logger): Promise<Bus> {
    const { urls, jwt, seed, nodeId, signal } = given;
    const options = {
      servers: urls,
      authenticator: jwtAuthenticator(jwt, Buffer.from(seed)),
      // The client would otherwise take plain text from a server that offers no TLS.
      ...(urls.some((url) => url.startsWith("tls:")) && { tls: tlsFor(urls) }),
      ...(nodeId && { inboxPrefix: subject(nodeId, "inbox") }),
      ignoreClusterUpdates: true,
      maxReconnectAttempts: -1,
      reconnectTimeWait: 250,
      ignoreAuthErrorAbort: true,
      timeout: 5000,
      // A link that has gone dead says nothing of it.
      pingInterval: 2000,
      maxPingOut: 4,
    };
    const nats = await pRetry(() => connect(options), {
      retries: Number.POSITIVE_INFINITY,
      minTimeout: 25,
      maxTimeout: 250,
      factor: 1.3,
      signal,
      onFailedAttempt({ error, attemptNumber }) {
        if (attemptNumber % 20 === 0) log.warn({ reason: error.message }, "NATS can't be reached yet");
      },
    });
    return new Bus(nats, given, log);
  }

  publishHeartbeat(heartbeat: Heartbeat): void {
    this.#nats.publish(subject(heartbeat.nodeId, "heartbeat"), Heartbeat.encode(heartbeat).finish());
  }

  publishEvent(event: SandboxEvent, trace: Trace): void {
    const carried = headers();
    carried.set("traceparent", traceparentOf(trace));
    this.#nats.publish(subject(event.nodeId, "sandbox"), SandboxEvent.encode(event).finish(), { headers: carried });
  }

  /** Every controller and meter receives each. Most say the same as the node's last, and are then the same object. */
  onHeartbeat(handle: (heartbeat: Heartbeat) => Promise<void>): void {
    const latest = new Map<string, { bytes: Buffer; heartbeat: Heartbeat }>();
    this.#subscribe("heartbeat", undefined, (nodeId, { data }) => {
      const last = latest.get(nodeId);
      if (last?.bytes.equals(data)) return handle(last.heartbeat);
      const heartbeat = { ...Heartbeat.decode(data), nodeId };
      latest.set(nodeId, { bytes: Buffer.from(data), heartbeat });
      return handle(heartbeat);
    });
  }

  onEvent(handle: (event: SandboxEvent, trace: Trace) => Promise<void>): void {
    this.#subscribe("sandbox", "controllers", (nodeId, message) =>
      handle({ ...SandboxEvent.decode(message.data), nodeId }, continueTrace(message.headers?.get("traceparent"))),
    );
  }

  async ask<Name extends keyof Messages>(
    nodeId: string,
    name: Name,
    question: Messages[Name][0],
  ): Promise<Messages[Name][1]> {
    const [asked, answered] = QUESTIONS[name];
    try {
      const reply = await this.#nats.request(subject(nodeId, name), asked.encode(question).finish(), {
        timeout: ASK_TIMEOUT_MS,
      });
      return answered.decode(reply.data);
    } catch (cause) {
      throw new ServiceError("unavailable", "The sandbox's node can't reach the rest of the fleet. Retry shortly.", {
        cause,
      });
    }
  }

  /** One of all that listen answers, and only to the node that asked. With `refusesRevoked`, `find` sees to that itself. */
  answer<Name extends keyof Messages>(
    name: Name,
    find: (nodeId: string, question: Messages[Name][0]) => Promise<Messages[Name][1]>,
    { refusesRevoked = false } = {},
  ): void {
    const [asked, answered] = QUESTIONS[name];
    this.#subscribe(name, "services", async (nodeId, message) => {
      if (!message.reply?.startsWith(`${subject(nodeId, "inbox")}.`))
        throw new Error("Its answer would go to another's inbox");
      if (!refusesRevoked && (await this.#isRefused?.(nodeId))) throw new Error(`Node ${nodeId} has been revoked`);
      message.respond(answered.encode(await find(nodeId, asked.decode(message.data))).finish());
    });
  }

  #subscribe(topic: Topic, queue: string | undefined, handle: (nodeId: string, message: Msg) => Promise<void>): void {
    this.#nats.subscribe(subject("*", topic), {
      queue,
      callback: (error, message) => {
        const deliver = async (): Promise<void> => {
          if (error) throw error;
          await handle(nodeIn(message.subject), message);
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
