import { getBooleanFromEnv, getStringFromEnv } from "@opentelemetry/core";
import type { Logger } from "./logger.ts";

const otlp = (name: string): string | undefined =>
  getStringFromEnv(`OTEL_EXPORTER_OTLP_TRACES_${name}`) ?? getStringFromEnv(`OTEL_EXPORTER_OTLP_${name}`);

/** Exports spans if the standard OTEL_* variables ask for that, and otherwise loads no SDK. Gives what sends the last of them. */
export async function startTracing(service: string, version: string, log: Logger): Promise<() => Promise<void>> {
  const wanted = getStringFromEnv("OTEL_TRACES_EXPORTER") ?? (otlp("ENDPOINT") ? "otlp" : "none");
  if (wanted === "none" || getBooleanFromEnv("OTEL_SDK_DISABLED")) return async () => {};
  if (wanted !== "otlp") throw new Error(`OTEL_TRACES_EXPORTER is "${wanted}". Set it to otlp or none.`);
  return (await import("./exporting.ts")).exportSpans(otlp("PROTOCOL") ?? "http/protobuf", { service, version }, log);
}
