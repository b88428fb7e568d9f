export { createLogger, type Logger } from "./logger.ts";
export { counter, gauge, histogram, serveMetrics } from "./metrics.ts";
export { repeat } from "./repeat.ts";
export {
  continueTrace,
  inSpan,
  isExported,
  type Span,
  startSpan,
  type Trace,
  traceOf,
  traceparentOf,
} from "./trace.ts";
export { startTracing } from "./tracing.ts";
