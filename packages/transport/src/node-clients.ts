import { connectivityState } from "@grpc/grpc-js";
import { isErrorCode, ServiceError } from "@kilnbox/errors";
import { type NodeServiceClient, NodeServiceDefinition } from "@kilnbox/proto";
import { continueTrace, startSpan, type Trace, traceparentOf } from "@kilnbox/telemetry";
import {
  type CallOptions,
  type Channel,
  ChannelCredentials,
  ClientError,
  type ClientMiddleware,
  createChannel,
  createClientFactory,
  Metadata,
} from "nice-grpc";
import { CHANNEL_OPTIONS, CODE_TRAILER, nodeHostName, type TlsIdentity } from "./grpc-settings.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const { IDLE, CONNECTING, READY } = connectivityState;

export type NodeClient = NodeServiceClient;

export function callOptions(trace: Trace, signal?: AbortSignal): CallOptions {
  return { metadata: Metadata({ traceparent: traceparentOf(trace) }), signal };
}

const unreachable = (cause: unknown): ServiceError =>
  new ServiceError("unavailable", "The sandbox's node can't be reached. Retry shortly.", { cause });

/** A host that drops packets would keep a call waiting for minutes. */
async function untilConnected(channel: Channel): Promise<void> {
  const deadlineMs = Date.now() + CONNECT_TIMEOUT_MS;
  for (
    let state = channel.getConnectivityState(true);
    state === IDLE || state === CONNECTING;
    state = channel.getConnectivityState(true)
  ) {
    const failure = await new Promise((changed) => channel.watchConnectivityState(state, deadlineMs, changed));
    if (failure) throw unreachable(failure);
  }
}

/** Turns a failed call back into the ServiceError that the node threw. */
function nodeMiddleware(channel: Channel): ClientMiddleware {
  return async function* (call, options) {
    let code: string | undefined;
    let failure: unknown;
    const span = startSpan(call.method.path.slice(1), continueTrace(options.metadata?.get("traceparent")), "client");
    const metadata = Metadata({ traceparent: traceparentOf(span.trace) });
    const onTrailer = (trailer: Metadata): void => {
      code = trailer.get(CODE_TRAILER);
    };
    try {
      if (channel.getConnectivityState(false) !== READY) await untilConnected(channel);
      return yield* call.next(call.request, { ...options, metadata, onTrailer });
    } catch (cause) {
      if (!(cause instanceof ClientError)) failure = cause;
      else failure = isErrorCode(code) ? new ServiceError(code, cause.details) : unreachable(cause);
      throw failure;
    } finally {
      span.end(failure);
    }
  };
}

/** One connection to each node, by mutual TLS, replaced when the node's address changes. */
export class NodeClients {
  readonly #credentials: ChannelCredentials;
  readonly #open = new Map<string, { address: string; channel: Channel; client: NodeClient }>();

  constructor({ ca, cert, key }: TlsIdentity) {
    this.#credentials = ChannelCredentials.createSsl(Buffer.from(ca), Buffer.from(key), Buffer.from(cert));
  }

  get(nodeId: string, address: string): NodeClient {
    const known = this.#open.get(nodeId);
    if (known?.address === address) return known.client;
    known?.channel.close();
    const name = nodeHostName(nodeId);
    const channel = createChannel(address, this.#credentials, {
      ...CHANNEL_OPTIONS,
      "grpc.ssl_target_name_override": name,
      "grpc.default_authority": name,
    });
    const client = createClientFactory().use(nodeMiddleware(channel)).create(NodeServiceDefinition, channel);
    this.#open.set(nodeId, { address, channel, client });
    return client;
  }

  close(): void {
    for (const { channel } of this.#open.values()) channel.close();
    this.#open.clear();
  }
}
