import { requireHealthy } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import type { App } from "../http/context.ts";
import type { Services } from "./services.ts";

const REUSE_CHECK_MS = 100;

async function requireReady({ directory, db }: Pick<Services, "directory" | "db">): Promise<void> {
  if (!directory.connected) throw new ServiceError("unavailable", "Redis can't be reached. Check KILNBOX_REDIS_URL.");
  if (!(await directory.isBuilt()))
    throw new ServiceError("unavailable", "The directory isn't built yet. Check that a controller runs.");
  await requireHealthy(db);
}

/**
 * Neither route is rate-limited: a load balancer may share its address with every caller, and drops a gateway that refuses it.
 * Requests that come close together share one check instead.
 */
export function addHealthRoutes(app: App, services: Services): void {
  let latest = { atMs: -Infinity, check: Promise.resolve() };
  app.get("/healthz", (c) => c.json({ status: "ok" }));
  app.get("/readyz", async (c) => {
    const atMs = performance.now();
    if (atMs - latest.atMs > REUSE_CHECK_MS) latest = { atMs, check: requireReady(services) };
    await latest.check;
    return c.json({ status: "ready" });
  });
}
