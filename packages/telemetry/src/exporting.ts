import { messageOf } from "@kilnbox/errors";
import { setGlobalErrorHandler } from "@opentelemetry/core";
import { OTLPTraceExporter as GrpcExporter } from "@opentelemetry/exporter-trace-otlp-grpc";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from "@opentelemetry/sdk-trace-base";
import type { Logger } from "./logger.ts";
import { recordSpansWith } from "./trace.ts";

const EXPORTERS: Record<string, new () => SpanExporter> = {
  "http/protobuf": ProtobufExporter,
  "http/json": JsonExporter,
  grpc: GrpcExporter,
};

/** The SDK reads the rest of its variables for itself. */
export function exportSpans(
  protocol: string,
  { service, version }: { service: string; version: string },
  log: Logger,
): () => Promise<void> {
  const Exporter = EXPORTERS[protocol];
  if (!Exporter)
    throw new Error(
      `OTEL_EXPORTER_OTLP_PROTOCOL is "${protocol}". Set it to one of ${Object.keys(EXPORTERS).join(", ")}.`,
    );
  const complain = (error: unknown): void => log.warn({ reason: messageOf(error) }, "spans could not be exported");
  setGlobalErrorHandler(complain);
  const own = resourceFromAttributes({ "service.name": `kilnbox-${service}`, "service.version": version });
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(own)
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new Exporter())],
  });
  recordSpansWith(provider.getTracer("kilnbox", version));
  return () => provider.shutdown().catch(complain);
}
