import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@kilnbox/errors";
import { AuditBatch, UsageReceipt, UsageTick } from "@kilnbox/proto";
import type { Logger } from "@kilnbox/telemetry";
import {
  AckPolicy,
  type Consumer,
  jetstream,
  jetstreamManager,
  RetentionPolicy,
  StorageType,
} from "@nats-io/jetstream";
import { type Msg, type NatsConnection, nanos } from "@nats-io/transport-node";
import { AUDIT_SUBJECT, nodeIn, subject } from "./subjects.ts";

const STREAM = "KILNBOX_USAGE_1";
const CONSUMER = "meter";
const TIMEOUT_MS = 2000;
const RETRY_MS = 250;
const MAX_UNSETTLED = 2000;

export interface Delivery {
  nodeId: string;
  /** Throws if it isn't a tick. */
  read(): UsageTick;
  /** Without this it comes again. */
  settle(): void;
}

/** What goes to the ledger. Senders keep it until the meter says that SQL has it, so NATS may lose any of it. */
export class LedgerBus {
  readonly #nats: NatsConnection;
  readonly #log: Logger;
  readonly #replicas: number;

  constructor(nats: NatsConnection, servers: number, log: Logger) {
    this.#replicas = servers >= 3 ? 3 : 1;
    this.#nats = nats;
    this.#log = log;
  }

  async publishTick(nodeId: string, tick: UsageTick): Promise<void> {
    await jetstream(this.#nats).publish(subject(nodeId, "usage"), UsageTick.encode(tick).finish(), {
      timeout: TIMEOUT_MS,
    });
  }

  async *ticks(signal: AbortSignal): AsyncGenerator<Delivery> {
    let consumer: Consumer | undefined;
    while (!signal.aborted) {
      try {
        consumer ??= await this.#consumer();
        let heard = false;
        for await (const message of await consumer.fetch({ max_messages: MAX_UNSETTLED, expires: 1000 })) {
          heard = true;
          yield {
            nodeId: nodeIn(message.subject),
            read: () => UsageTick.decode(message.data),
            settle: () => message.ack(),
          };
        }
        // The stream may have gone with a restart of NATS.
        if (!heard) consumer = undefined;
      } catch (error) {
        if (consumer) this.#log.warn({ reason: messageOf(error) }, "the usage stream can't be read");
        else if (/jetstream is not enabled|insufficient/i.test(messageOf(error)))
          this.#log.error({ reason: messageOf(error) }, "NATS must run with JetStream, and have memory for it");
        consumer = undefined;
        await sleep(RETRY_MS);
      }
    }
  }

  /** In memory, and only each node's last ticks: its outbox is the durable copy, and a tick stands for all before it. */
  async #consumer(): Promise<Consumer> {
    const manager = await jetstreamManager(this.#nats, { timeout: TIMEOUT_MS });
    await manager.streams.add({
      name: STREAM,
      subjects: [subject("*", "usage")],
      storage: StorageType.Memory,
      retention: RetentionPolicy.Workqueue,
      max_msgs_per_subject: 2,
      num_replicas: this.#replicas,
    });
    await manager.consumers.add(STREAM, {
      durable_name: CONSUMER,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(5000),
      max_ack_pending: MAX_UNSETTLED,
    });
    return manager.jetstream().consumers.get(STREAM, CONSUMER);
  }

  publishReceipt(nodeId: string, receipt: UsageReceipt): void {
    this.#nats.publish(subject(nodeId, "receipt"), UsageReceipt.encode(receipt).finish());
  }

  onReceipt(nodeId: string, handle: (receipt: UsageReceipt) => void): void {
    this.#subscribe(subject(nodeId, "receipt"), undefined, async ({ data }) => handle(UsageReceipt.decode(data)));
  }

  async sendAudit(batch: AuditBatch): Promise<void> {
    await this.#nats.request(AUDIT_SUBJECT, AuditBatch.encode(batch).finish(), { timeout: TIMEOUT_MS });
  }

  onAudit(store: (batch: AuditBatch) => Promise<void>): void {
    this.#subscribe(AUDIT_SUBJECT, "meters", async (message) => {
      await store(AuditBatch.decode(message.data));
      message.respond();
    });
  }

  #subscribe(name: string, queue: string | undefined, handle: (message: Msg) => Promise<void>): void {
    this.#nats.subscribe(name, {
      queue,
      callback: (error, message) =>
        void (error ? Promise.reject(error) : handle(message)).catch((err: unknown) =>
          this.#log.warn({ err, subject: name }, "message dropped"),
        ),
    });
  }
}
