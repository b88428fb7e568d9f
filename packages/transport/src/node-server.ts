import { ServerCredentials } from "@grpc/grpc-js";
import { ERROR_CODES, ServiceError } from "@kilnbox/errors";
import { NodeServiceDefinition, type NodeServiceImplementation } from "@kilnbox/proto";
import { continueTrace, type Logger, startSpan, type Trace } from "@kilnbox/telemetry";
import { createServer, ServerError, type ServerMiddleware } from "nice-grpc";
import { CHANNEL_OPTIONS, CODE_TRAILER, type TlsIdentity } from "./grpc-settings.ts";

export type NodeHandlers = NodeServiceImplementation<{ trace: Trace }>;

export interface NodeServer {
  port: number;
  close(): void;
}

function nodeMiddleware(log: Logger): ServerMiddleware<{ trace: Trace }> {
  return async function* (call, context) {
    const span = startSpan(call.method.path.slice(1), continueTrace(context.metadata.get("traceparent")), "server");
    const { trace } = span;
    let failure: unknown;
    try {
      return yield* call.next(call.request, { ...context, trace });
    } catch (err) {
      failure = err;
      if (context.signal.aborted) throw err;
      const known = err instanceof ServiceError;
      if (!known) log.error({ err, traceId: trace.traceId, method: call.method.path }, "call failed");
      const code = known ? err.code : "internal";
      context.trailer.set(CODE_TRAILER, code);
      const message = known ? err.message : `The node failed. Its log has the cause, under trace ${trace.traceId}.`;
      throw new ServerError(ERROR_CODES[code].grpc, message);
    } finally {
      span.end(failure);
    }
  };
}

export async function serveNode(
  handlers: NodeHandlers,
  listen: string,
  { ca, cert, key }: TlsIdentity,
  log: Logger,
): Promise<NodeServer> {
  const server = createServer(CHANNEL_OPTIONS).use(nodeMiddleware(log));
  server.add(NodeServiceDefinition, handlers);
  const pair = { private_key: Buffer.from(key), cert_chain: Buffer.from(cert) };
  return {
    port: await server.listen(listen, ServerCredentials.createSsl(Buffer.from(ca), [pair], true)),
    close: () => server.forceShutdown(),
  };
}
