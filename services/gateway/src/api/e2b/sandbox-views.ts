import { egressView, timeOf } from "@kilnbox/api-schema/sandbox";
import type { Entry } from "@kilnbox/directory";
import { isLive, LIMITS, type SandboxSpec } from "@kilnbox/model";
import type { HttpContext } from "../../http/context.ts";
import type { Services } from "../services.ts";
import { metadataFor, networkView } from "./sandbox-settings.ts";
import { templateOf } from "./template-names.ts";

/** Clients use a feature only from some version on, and this one is late enough for all. */
const ENVD_VERSION = "0.6.4";

export const stateOf = ({ status }: Entry): "running" | "paused" => (status.state === "paused" ? "paused" : "running");

const identity = (spec: SandboxSpec): object => ({
  sandboxID: spec.id,
  templateID: templateOf(spec),
  alias: templateOf(spec),
  clientID: "kilnbox",
  envdVersion: ENVD_VERSION,
  cpuCount: spec.shape.cpu,
  memoryMB: spec.shape.memoryMb,
});

/** For a caller that may work in it. A new sandbox's tokens are of version 0. */
export function accessView(
  services: Pick<Services, "e2bTokens" | "origins">,
  http: HttpContext,
  { spec }: Entry,
  version = 0,
): object {
  const grant = { sandboxId: spec.id, version };
  return {
    ...identity(spec),
    envdAccessToken: services.e2bTokens.issue("access", grant),
    trafficAccessToken: services.e2bTokens.issue("traffic", grant),
    domain: services.origins.previewsAt(http.env.incoming).host,
  };
}

export function detailView(services: Pick<Services, "origins">, http: HttpContext, entry: Entry): object {
  const { spec, status } = entry;
  const { onTimeout, autoResume, pausedTtlMs, maxLifetimeMs = LIMITS.maxTimerMs } = spec.lifecycle;
  const paused = isLive(status) && status.state === "paused" ? status : undefined;
  const egress = egressView(spec);
  return {
    ...identity(spec),
    domain: services.origins.previewsAt(http.env.incoming).host,
    state: stateOf(entry),
    startedAt: timeOf(spec.createdAtMs),
    endAt: timeOf(paused?.pausedAtMs ?? spec.deadline?.atMs ?? spec.createdAtMs + maxLifetimeMs),
    diskSizeMB: 1024 * spec.shape.diskGb,
    metadata: metadataFor(spec.metadata),
    allowInternetAccess: egress.allow?.length !== 0,
    network: {
      ...networkView(egress),
      allowPublicTraffic: spec.ingress?.public ?? false,
      maskRequestHost: spec.ingress?.hostHeader,
    },
    lifecycle: { onTimeout, autoResume },
    pauseMode: paused && (paused.memory ? "full" : "filesystem"),
    pausedRetentionSeconds: pausedTtlMs ? Math.round(pausedTtlMs / 1000) : null,
    expiresAt: timeOf(pausedTtlMs && paused?.pausedAtMs && paused.pausedAtMs + pausedTtlMs),
    volumeMounts: spec.volumes.map(({ name, path }) => ({ name, path })),
  };
}
