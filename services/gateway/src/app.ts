import { OpenAPIHono } from "@hono/zod-openapi";
import { ServiceError } from "@kilnbox/errors";
import { newId, VERSION } from "@kilnbox/model";
import { consoleSessionRoutes } from "./api/console/sessions.ts";
import { addE2b } from "./api/e2b/index.ts";
import { addHealthRoutes } from "./api/health.ts";
import { mcpRoutes } from "./api/mcp/routes.ts";
import { agentRoutes } from "./api/rest/agents.ts";
import { auditRoutes } from "./api/rest/audit.ts";
import { browserRoutes } from "./api/rest/browser.ts";
import { buildRoutes } from "./api/rest/builds.ts";
import { codeRoutes } from "./api/rest/code.ts";
import { creditRoutes } from "./api/rest/credits.ts";
import { desktopRoutes } from "./api/rest/desktop.ts";
import { desktopViewRoutes } from "./api/rest/desktop-view.ts";
import { egressRoutes } from "./api/rest/egress.ts";
import { encryptionRoutes } from "./api/rest/encryption.ts";
import { eventRoutes } from "./api/rest/events.ts";
import { fileSearchRoutes } from "./api/rest/file-search.ts";
import { fileTreeRoutes } from "./api/rest/file-tree.ts";
import { fileRoutes } from "./api/rest/files.ts";
import { gitRoutes } from "./api/rest/git.ts";
import { imageRoutes } from "./api/rest/images.ts";
import { infoRoutes } from "./api/rest/info.ts";
import { invoiceRoutes } from "./api/rest/invoices.ts";
import { keyRoutes } from "./api/rest/keys.ts";
import { lifecycleRoutes } from "./api/rest/lifecycle.ts";
import { limitRoutes } from "./api/rest/limits.ts";
import { metricsRoutes } from "./api/rest/metrics.ts";
import { nodeRoutes } from "./api/rest/nodes.ts";
import { organizationRoutes } from "./api/rest/organizations.ts";
import { planRoutes } from "./api/rest/plans.ts";
import { poolRoutes } from "./api/rest/pools.ts";
import { portRoutes } from "./api/rest/ports.ts";
import { processRoutes } from "./api/rest/processes.ts";
import { recordingRoutes } from "./api/rest/recordings.ts";
import { sandboxRoutes } from "./api/rest/sandboxes.ts";
import { secretRoutes } from "./api/rest/secrets.ts";
import { snapshotRoutes } from "./api/rest/snapshots.ts";
import { sshRoutes } from "./api/rest/ssh.ts";
import { stripeRoutes } from "./api/rest/stripe.ts";
import { terminalRoutes } from "./api/rest/terminal.ts";
import { urlRoutes } from "./api/rest/urls.ts";
import { usageRoutes } from "./api/rest/usage.ts";
import { volumeRoutes } from "./api/rest/volumes.ts";
import { webhookRoutes } from "./api/rest/webhooks.ts";
import type { Services } from "./api/services.ts";
import { addViewer } from "./api/viewer.ts";
import type { App } from "./http/context.ts";
import { allowAnyOrigin, refuseOtherOrigins } from "./http/cors.ts";
import { problemResponse } from "./http/problem.ts";
import { Routes } from "./http/routes.ts";

/** The routes, by their section of the reference. */
const SECTIONS = {
  Sandboxes: [infoRoutes, sandboxRoutes, lifecycleRoutes],
  Snapshots: [snapshotRoutes],
  "Images and builds": [imageRoutes, buildRoutes],
  Volumes: [volumeRoutes],
  "Control URLs": [urlRoutes],
  "Commands and terminals": [processRoutes, terminalRoutes],
  Files: [fileRoutes, fileTreeRoutes, fileSearchRoutes],
  Code: [codeRoutes],
  Git: [gitRoutes],
  Ports: [portRoutes],
  SSH: [sshRoutes],
  "Desktops and browsers": [desktopRoutes, recordingRoutes, desktopViewRoutes, browserRoutes],
  "Coding agents": [agentRoutes],
  "Egress and secrets": [egressRoutes, secretRoutes],
  "Usage and billing": [usageRoutes, metricsRoutes, planRoutes, creditRoutes, invoiceRoutes, stripeRoutes],
  Organizations: [keyRoutes, limitRoutes, eventRoutes, webhookRoutes, auditRoutes, organizationRoutes],
  "The fleet": [nodeRoutes, poolRoutes, encryptionRoutes],
  "The console": [consoleSessionRoutes],
  MCP: [mcpRoutes],
};

export function createApp(services: Services): App {
  const app: App = new OpenAPIHono({ strict: false });
  app.use((c, next) => {
    const requestId = newId("r");
    c.set("requestId", requestId);
    c.env.outgoing.setHeader("x-request-id", requestId);
    return next();
  });
  app.use("/v1/control/*", allowAnyOrigin);
  app.use("/v1/mcp", refuseOtherOrigins(services));
  app.use("/openapi.json", (c, next) => {
    services.keyless.countPublic(services.origins.of(c.env.incoming).client);
    return next();
  });
  app.onError((error, c) => problemResponse(error, c, services.log));
  app.notFound((c) => {
    const message = `There is no route ${c.req.method} ${c.req.path.slice(0, 200)}. See /docs for those that there are.`;
    return problemResponse(
      services.keyless.countRefusal(services.origins.of(c.env.incoming).client, new ServiceError("not_found", message)),
      c,
      services.log,
    );
  });

  addHealthRoutes(app, services);

  const routes = new Routes(app, services);
  for (const [section, adders] of Object.entries(SECTIONS)) {
    routes.section = section;
    for (const add of adders) add(routes, services);
  }
  addViewer(app, services);
  addE2b(app, routes, services);

  app.openAPIRegistry.registerComponent("securitySchemes", "bearer", { type: "http", scheme: "bearer" });
  let document: string | undefined;
  app.get("/openapi.json", (c) => {
    document ??= JSON.stringify(
      app.getOpenAPI31Document({
        openapi: "3.1.0",
        info: { title: "Kilnbox", version: VERSION },
        security: [{ bearer: [] }],
      }),
    );
    return c.body(document, 200, { "content-type": "application/json" });
  });
  return app;
}
