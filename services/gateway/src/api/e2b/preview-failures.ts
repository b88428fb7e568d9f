import type { Entry } from "@kilnbox/directory";
import { hasEnded } from "@kilnbox/model";

/** What E2B tells a visitor to a sandbox's port in place of one of our failures. Nothing unless the sandbox was made through its API. */
export function e2bVisitFailure(
  entry: Entry | undefined,
  port: number,
  code: string,
): { code: number; message: string; sandboxId: string; port?: number } | undefined {
  if (!entry?.spec.ingress) return undefined;
  const sandboxId = entry.spec.id;
  if (hasEnded(entry.status) || code === "not_running" || code === "paused")
    return { code: 502, message: "The sandbox was not found", sandboxId };
  if (code === "port_closed")
    return { code: 502, message: "The sandbox is running but port is not open", sandboxId, port };
  const message =
    "This sandbox's ports are private. Send its trafficAccessToken in the header e2b-traffic-access-token.";
  return code === "unauthenticated" ? { code: 403, message, sandboxId } : undefined;
}
