import { randomUUID } from "node:crypto";
import { type SpanContext, TraceFlags } from "@opentelemetry/api";
import { parseTraceParent } from "@opentelemetry/core";

/** One hop's place in a W3C trace. It is passed along as an argument, and logged as `traceId`. */
export type Trace = SpanContext;

const randomHex = (): string => randomUUID().replaceAll("-", "");

/** A new span in the caller's trace, or in a new trace if the header is missing or malformed. */
export function continueTrace(traceparent?: string): Trace {
  const parent = traceparent ? parseTraceParent(traceparent) : null;
  return {
    traceId: parent?.traceId ?? randomHex(),
    spanId: randomHex().slice(16),
    traceFlags: parent?.traceFlags ?? TraceFlags.SAMPLED,
  };
}

export function traceparentOf({ traceId, spanId, traceFlags }: Trace): string {
  return `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, "0")}`;
}
