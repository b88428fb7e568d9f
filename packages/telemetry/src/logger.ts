import { type Logger, pino } from "pino";

export type { Logger };

/** JSON lines on stdout. Log a fixed message with fields, and never a secret or a guest's output. */
export function createLogger(service: string, level: string): Logger {
  // A line that can't be written is lost. pino's own stream would stop the service until the disk had room again.
  const out = process.stdout.on("error", () => {});
  return pino(
    {
      level,
      base: { service },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    out,
  );
}
