import { messageOf } from "@kilnbox/errors";
import type { Logger } from "@kilnbox/telemetry";
import {
  AckPolicy,
  type Consumer,
  type ConsumerInfo,
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamManager,
  jetstreamManager,
  RetentionPolicy,
  StorageType,
  type StreamInfo,
} from "@nats-io/jetstream";
import { type NatsConnection, nanos } from "@nats-io/transport-node";
import { subject } from "./subjects.ts";

const STREAM = "KILNBOX_USAGE_1";
const CONSUMER = "meter";
const TIMEOUT_MS = 2000;
export const MAX_UNSETTLED = 2000;

const hasReplicas = ({ cluster }: StreamInfo | ConsumerInfo): boolean => Boolean(cluster?.replicas?.length);

function rethrowUnless(error: unknown, code: number): undefined {
  if (!(error instanceof JetStreamApiError && error.code === code)) throw error;
}

/** The stream that carries ticks. It is in memory and has only each node's last ones, since a tick stands for all before it. */
export class UsageStream {
  readonly #nats: NatsConnection;
  readonly #replicas: number;
  readonly #log: Logger;
  #warned = false;
  #isReplicated = false;

  constructor(nats: NatsConnection, servers: number, log: Logger) {
    this.#nats = nats;
    this.#replicas = servers >= 3 ? 3 : 1;
    this.#log = log;
  }

  get isReplicated(): boolean {
    return this.#isReplicated;
  }

  /** Makes the stream and its consumer if they are missing, and copies them to more servers if it can. It never takes a copy away. */
  async open(): Promise<Consumer> {
    const manager = await jetstreamManager(this.#nats, { timeout: TIMEOUT_MS });
    const stream = await manager.streams.info(STREAM).catch((error: unknown) => {
      rethrowUnless(error, JetStreamApiCodes.StreamNotFound);
      return this.#add(manager, this.#replicas).catch(() => this.#add(manager, 1));
    });
    const consumer = await this.#provideConsumer(manager, stream);
    this.#isReplicated = stream.config.num_replicas >= this.#replicas;
    if (!this.#isReplicated) await this.#replicate(manager);
    return manager.jetstream().consumers.getConsumerFromInfo(consumer);
  }

  /**
   * NATS leaves a consumer on one server for good if it is added, even a second time, while its stream is being copied. So one that
   * exists isn't added again, and one that was left behind is replaced. Its unsettled ticks stay in the stream for the new one.
   */
  async #provideConsumer(manager: JetStreamManager, stream: StreamInfo): Promise<ConsumerInfo> {
    const found = await manager.consumers
      .info(STREAM, CONSUMER)
      .catch((error: unknown) => rethrowUnless(error, JetStreamApiCodes.ConsumerNotFound));
    if (found && (hasReplicas(found) || !hasReplicas(stream))) return found;
    if (found) await manager.consumers.delete(STREAM, CONSUMER);
    return manager.consumers.add(STREAM, {
      durable_name: CONSUMER,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(5000),
      max_ack_pending: MAX_UNSETTLED,
    });
  }

  #add(manager: JetStreamManager, replicas: number): Promise<StreamInfo> {
    return manager.streams.add({
      name: STREAM,
      subjects: [subject("*", "usage")],
      storage: StorageType.Memory,
      retention: RetentionPolicy.Workqueue,
      max_msgs_per_subject: 2,
      num_replicas: replicas,
    });
  }

  /** Usage goes on through one server while the others are down or haven't joined it yet. */
  async #replicate(manager: JetStreamManager): Promise<void> {
    try {
      const stream = await manager.streams.update(STREAM, { num_replicas: this.#replicas });
      if (!hasReplicas(stream)) throw new Error("The server isn't part of a cluster");
      this.#log.info({ replicas: this.#replicas }, "the usage stream has been copied to more NATS servers");
      this.#warned = false;
    } catch (error) {
      if (!this.#warned)
        this.#log.warn({ reason: messageOf(error) }, "usage goes through one NATS server until three are clustered");
      this.#warned = true;
    }
  }
}
