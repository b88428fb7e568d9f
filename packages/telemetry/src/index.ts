export { createLogger, type Logger } from "./logger.ts";
export { continueTrace, type Trace, traceparentOf } from "./trace.ts";
