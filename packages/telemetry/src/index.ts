export { startExporting } from "./exporting.ts";
export { gatherer } from "./gatherer.ts";
export { createLogger, type Logger } from "./logger.ts";
export { counter, gauge, histogram } from "./metrics.ts";
export { serveMetrics } from "./prometheus.ts";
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
