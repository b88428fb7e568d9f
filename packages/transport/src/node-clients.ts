import { isErrorCode, ServiceError } from "@kilnbox/errors";
import { type NodeServiceClient, NodeServiceDefinition } from "@kilnbox/proto";
import { continueTrace, startSpan, type Trace, traceparentOf } from "@kilnbox/telemetry";
import {
  type CallOptions,
  type Channel,
  ClientError,
  type ClientMiddleware,
  createChannel,
  createClientFactory,
  Metadata,
} from "nice-grpc";
import { CHANNEL_OPTIONS, CODE_TRAILER } from "./grpc-settings.ts";

export type NodeClient = NodeServiceClient;

export function callOptions(trace: Trace, signal?: AbortSignal): CallOptions {
  return { metadata: Metadata({ traceparent: traceparentOf(trace) }), signal };
}

function serviceError(cause: ClientError, code: string | undefined): ServiceError {
  // A refused node token is the operator's problem, and must not read as though the caller's key were wrong.
  if (isErrorCode(code) && code !== "unauthenticated") return new ServiceError(code, cause.details);
  return new ServiceError("unavailable", "The sandbox's node can't be reached. Retry shortly.", { cause });
}

/** Adds the credentials, and turns a failed call back into the ServiceError that the node threw. */
function nodeMiddleware(token: string): ClientMiddleware {
  return async function* (call, options) {
    let code: string | undefined;
    let failure: unknown;
    const span = startSpan(call.method.path.slice(1), continueTrace(options.metadata?.get("traceparent")), "client");
    const metadata = Metadata({ authorization: `Bearer ${token}`, traceparent: traceparentOf(span.trace) });
    const onTrailer = (trailer: Metadata): void => {
      code = trailer.get(CODE_TRAILER);
    };
    try {
      return yield* call.next(call.request, { ...options, metadata, onTrailer });
    } catch (cause) {
      failure = cause instanceof ClientError ? serviceError(cause, code) : cause;
      throw failure;
    } finally {
      span.end(failure);
    }
  };
}

/** One connection to each node, replaced when the node's address changes. */
export class NodeClients {
  readonly #middleware: ClientMiddleware;
  readonly #open = new Map<string, { address: string; channel: Channel; client: NodeClient }>();

  constructor(token: string) {
    this.#middleware = nodeMiddleware(token);
  }

  get(nodeId: string, address: string): NodeClient {
    const known = this.#open.get(nodeId);
    if (known?.address === address) return known.client;
    known?.channel.close();
    const channel = createChannel(address, undefined, CHANNEL_OPTIONS);
    const client = createClientFactory().use(this.#middleware).create(NodeServiceDefinition, channel);
    this.#open.set(nodeId, { address, channel, client });
    return client;
  }

  close(): void {
    for (const { channel } of this.#open.values()) channel.close();
    this.#open.clear();
  }
}
