import { type Logger, pino } from "pino";

export type { Logger };

/** JSON lines on stdout. Log a fixed message with fields, and never a secret or a guest's output. */
export function createLogger(service: string, level: string): Logger {
  return pino({
    level,
    base: { service },
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
  });
}
