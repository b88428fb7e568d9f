import { randomUUID } from "node:crypto";
import { ServiceError } from "@kilnbox/errors";
import {
  type Attributes,
  trace as contexts,
  ROOT_CONTEXT,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  TraceFlags,
  type Tracer,
} from "@opentelemetry/api";
import { parseTraceParent } from "@opentelemetry/core";

/**
 * A place in a W3C trace. It is logged as `traceId`, and passed along as an argument: on Node 20, an implicit context would
 * slow every promise down.
 */
export type Trace = SpanContext;

export interface Span {
  readonly trace: Trace;
  /** Ids and numbers only. Never a secret, a token, or what a user or a guest wrote. */
  set(attributes: Attributes): void;
  /** Of an error, only the code is kept, since a message may hold a guest's words. */
  end(error?: unknown): void;
}

const KINDS = {
  internal: SpanKind.INTERNAL,
  server: SpanKind.SERVER,
  client: SpanKind.CLIENT,
  producer: SpanKind.PRODUCER,
  consumer: SpanKind.CONSUMER,
};

let tracer: Tracer | undefined;

export function recordSpansWith(given: Tracer): void {
  tracer = given;
}

const randomHex = (): string => randomUUID().replaceAll("-", "");
const nothing = (): void => {};

/** Gives nothing if the header is missing or malformed. */
export function traceOf(traceparent: string | undefined): Trace | undefined {
  const parent = traceparent ? parseTraceParent(traceparent) : null;
  return parent ? { ...parent, isRemote: true } : undefined;
}

/** The sender's trace, or else one that is only for the logs: what follows from no caller's request isn't exported. */
export function continueTrace(traceparent?: string): Trace {
  return traceOf(traceparent) ?? { traceId: randomHex(), spanId: randomHex().slice(16), traceFlags: TraceFlags.NONE };
}

export const isExported = ({ traceFlags }: Trace): boolean =>
  tracer !== undefined && (traceFlags & TraceFlags.SAMPLED) !== 0;

export function traceparentOf({ traceId, spanId, traceFlags }: Trace): string {
  return `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, "0")}`;
}

/** With no parent, it starts a trace. */
export function startSpan(name: string, parent: Trace | undefined, kind: keyof typeof KINDS = "internal"): Span {
  if (!tracer) return { trace: parent ?? continueTrace(), set: nothing, end: nothing };
  const span = tracer.startSpan(
    name,
    { kind: KINDS[kind] },
    parent ? contexts.setSpanContext(ROOT_CONTEXT, parent) : ROOT_CONTEXT,
  );
  return {
    trace: span.spanContext(),
    set: (attributes) => void span.setAttributes(attributes),
    end(error) {
      if (error !== undefined) {
        span.setAttribute("error.type", error instanceof ServiceError ? error.code : "_OTHER");
        span.setStatus({ code: SpanStatusCode.ERROR });
      }
      span.end();
    },
  };
}

/** With no parent, there is no span. */
export async function inSpan<T>(
  name: string,
  parent: Trace | undefined,
  work: (span: Span | undefined) => Promise<T>,
  kind?: keyof typeof KINDS,
): Promise<T> {
  if (!tracer || !parent) return work(undefined);
  const span = startSpan(name, parent, kind);
  try {
    const result = await work(span);
    span.end();
    return result;
  } catch (error) {
    span.end(error);
    throw error;
  }
}
