import { ERROR_CODES, ServiceError } from "@kilnbox/errors";
import { NodeServiceDefinition, type NodeServiceImplementation } from "@kilnbox/proto";
import { continueTrace, type Logger, startSpan, type Trace } from "@kilnbox/telemetry";
import { createServer, ServerError, type ServerMiddleware } from "nice-grpc";
import { CHANNEL_OPTIONS, CODE_TRAILER } from "./grpc-settings.ts";
import { sameSecret } from "./secret.ts";

export type NodeHandlers = NodeServiceImplementation<{ trace: Trace }>;

export interface NodeServer {
  port: number;
  close(): void;
}

function nodeMiddleware(token: string, log: Logger): ServerMiddleware<{ trace: Trace }> {
  return async function* (call, context) {
    const span = startSpan(call.method.path.slice(1), continueTrace(context.metadata.get("traceparent")), "server");
    const { trace } = span;
    let failure: unknown;
    try {
      if (!sameSecret(context.metadata.get("authorization") ?? "", `Bearer ${token}`)) {
        throw new ServiceError("unauthenticated", "The node token is missing or wrong. Check KILNBOX_NODE_TOKEN.");
      }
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
  token: string,
  log: Logger,
): Promise<NodeServer> {
  const server = createServer(CHANNEL_OPTIONS).use(nodeMiddleware(token, log));
  server.add(NodeServiceDefinition, handlers);
  return { port: await server.listen(listen), close: () => server.forceShutdown() };
}
