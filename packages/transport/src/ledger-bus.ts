import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@kilnbox/errors";
import { AuditBatch, UsageReceipt, UsageTick } from "@kilnbox/proto";
import type { Logger } from "@kilnbox/telemetry";
import { type Consumer, jetstream } from "@nats-io/jetstream";
import type { Msg, NatsConnection } from "@nats-io/transport-node";
import { AUDIT_SUBJECT, nodeIn, subject } from "./subjects.ts";
import { MAX_UNSETTLED, UsageStream } from "./usage-stream.ts";

const TIMEOUT_MS = 2000;
const RETRY_MS = 250;
const REOPEN_EVERY_MS = 10_000;

export interface Delivery {
  nodeId: string;
  /** Greater for a later tick. */
  sequence: number;
  /** Throws if it isn't a tick. */
  read(): UsageTick;
  /** Without this it comes again. */
  settle(): void;
}

/** What goes to the ledger. Senders keep it until the meter says that SQL has it, so NATS may lose any of it. */
export class LedgerBus {
  readonly #nats: NatsConnection;
  readonly #log: Logger;
  readonly #servers: number;

  constructor(nats: NatsConnection, servers: number, log: Logger) {
    this.#servers = servers;
    this.#nats = nats;
    this.#log = log;
  }

  async publishTick(nodeId: string, tick: UsageTick): Promise<void> {
    await jetstream(this.#nats).publish(subject(nodeId, "usage"), UsageTick.encode(tick).finish(), {
      timeout: TIMEOUT_MS,
    });
  }

  async *ticks(signal: AbortSignal): AsyncGenerator<Delivery> {
    const stream = new UsageStream(this.#nats, this.#servers, this.#log);
    let consumer: Consumer | undefined;
    let [reopenAtMs, failure] = [0, ""];
    const report = (error: unknown): undefined => {
      const reason = messageOf(error);
      if (reason !== failure && !signal.aborted)
        this.#log.error(
          { reason },
          "the usage stream can't be reached, and usage may wait on its nodes. NATS must run with JetStream, and have memory for it",
        );
      failure = reason;
    };
    while (!signal.aborted) {
      if (performance.now() >= reopenAtMs) {
        const opened = await stream.open().catch(report);
        if (opened && failure) this.#log.info("the usage stream can be reached again");
        // Opening needs a leader of the whole NATS cluster. Reading doesn't, so the old consumer may still work.
        if (opened) [consumer, failure] = [opened, ""];
        // Until the stream is on all the servers that it should be, opening it again tries to copy it.
        reopenAtMs = stream.isReplicated ? Number.POSITIVE_INFINITY : performance.now() + REOPEN_EVERY_MS;
      }
      let received = false;
      try {
        for await (const message of (await consumer?.fetch({ max_messages: MAX_UNSETTLED, expires: 1000 })) ?? []) {
          received = true;
          yield {
            nodeId: nodeIn(message.subject),
            sequence: message.seq,
            read: () => UsageTick.decode(message.data),
            settle: () => message.ack(),
          };
        }
      } catch (error) {
        if (!failure) report(error);
      }
      // The stream may have gone with a restart of NATS.
      if (!received) reopenAtMs = 0;
      if (!received && failure) await sleep(RETRY_MS);
    }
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
