import { expect, test } from "vitest";
import { gatewaysInProcess } from "../../../tests/support/gateway.ts";
import { createApp } from "./app.ts";

// These tables are written by hand, from what docs/tenants.md promises. Don't derive them from the routes: a route that asks for
// the wrong scope would then agree with itself. A line is one or more methods, and then the paths that have all of them.

const BY_SCOPE = {
  "sandboxes:read": `
    GET /v1/sandboxes /v1/sandboxes/:id /v1/sandboxes/:id/metrics /v1/sandboxes/:id/metrics/history /v1/sandboxes/:id/egress /v1/sandboxes/:id/egress/refusals
    GET /v1/snapshots /v1/snapshots/:snapshot /v1/volumes /v1/volumes/:volume /v1/secrets /v1/secrets/:name /v1/events /v1/metrics
    GET /v1/images /v1/images/:name /v1/builds /v1/builds/:buildId /v1/builds/:buildId/log
    GET /sandboxes /v2/sandboxes /sandboxes/:id /sandboxes/:id/metrics /snapshots /volumes /volumes/:volume
    GET /templates/aliases/:alias /templates/:template/tags /templates/:template/builds/:buildId/status`,
  "sandboxes:write": `
    POST,DELETE /v1/sandboxes
    POST /v1/sandboxes/get-or-create
    PATCH,DELETE /v1/sandboxes/:id /v1/snapshots/:snapshot
    POST /v1/sandboxes/:id/fork /v1/sandboxes/:id/pause /v1/sandboxes/:id/resume /v1/sandboxes/:id/revert
    POST /v1/sandboxes/:id/resize /v1/sandboxes/:id/recover
    POST /v1/sandboxes/:id/snapshots /v1/sandboxes/:id/control-url /v1/sandboxes/:id/exec
    DELETE /v1/sandboxes/:id/urls/:urlId
    PUT /v1/sandboxes/:id/egress
    GET,POST /v1/sandboxes/:id/processes /v1/sandboxes/:id/code/contexts /v1/mcp
    GET /v1/sandboxes/:id/processes/:processId /v1/sandboxes/:id/processes/:processId/output
    GET /v1/sandboxes/:id/processes/:processId/socket
    POST /v1/sandboxes/:id/processes/:processId/stdin /v1/sandboxes/:id/processes/:processId/signal
    POST /v1/sandboxes/:id/processes/:processId/resize
    GET,PUT,DELETE /v1/sandboxes/:id/files
    GET,PUT /v1/sandboxes/:id/files/archive /v1/sandboxes/:id/ports/:port
    GET /v1/sandboxes/:id/files/stat /v1/sandboxes/:id/files/list /v1/sandboxes/:id/files/watch
    POST /v1/sandboxes/:id/files/mkdir /v1/sandboxes/:id/files/chmod /v1/sandboxes/:id/files/move /v1/sandboxes/:id/files/symlink
    POST /v1/sandboxes/:id/code /v1/sandboxes/:id/code/contexts/:contextId/interrupt
    POST /v1/sandboxes/:id/code/contexts/:contextId/restart
    DELETE /v1/sandboxes/:id/code/contexts/:contextId
    POST /v1/sandboxes/:id/git/clone /v1/sandboxes/:id/git/status /v1/sandboxes/:id/git/add /v1/sandboxes/:id/git/commit
    POST /v1/sandboxes/:id/git/branch /v1/sandboxes/:id/git/checkout /v1/sandboxes/:id/git/log /v1/sandboxes/:id/git/diff
    POST /v1/sandboxes/:id/git/pull /v1/sandboxes/:id/git/push
    GET /v1/sandboxes/:id/ports /v1/sandboxes/:id/ports/:port/socket
    POST /v1/sandboxes/:id/ports/:port/url /v1/sandboxes/:id/ports/:port/tcp /v1/sandboxes/:id/ssh /v1/sandboxes/:id/files/replace
    GET /v1/sandboxes/:id/ssh/socket /v1/sandboxes/:id/files/search /v1/sandboxes/:id/files/glob
    GET,PUT /v1/sandboxes/:id/desktop /v1/sandboxes/:id/desktop/clipboard
    GET /v1/sandboxes/:id/desktop/screenshot /v1/sandboxes/:id/desktop/windows
    POST /v1/sandboxes/:id/desktop/actions /v1/sandboxes/:id/desktop/windows/:windowId/focus
    POST /v1/sandboxes/:id/desktop/url /v1/sandboxes/:id/browser /v1/sandboxes/:id/desktop/recordings/:recordingId/stop
    GET,POST /v1/sandboxes/:id/desktop/recordings
    GET,DELETE /v1/sandboxes/:id/desktop/recordings/:recordingId
    GET /v1/sandboxes/:id/agents /v1/sandboxes/:id/agents/sessions/:sessionId/events
    GET,POST /v1/sandboxes/:id/agents/sessions
    GET,DELETE /v1/sandboxes/:id/agents/sessions/:sessionId
    POST /v1/sandboxes/:id/agents/sessions/:sessionId/prompts /v1/sandboxes/:id/agents/sessions/:sessionId/cancel
    POST /v1/sandboxes/:id/agents/sessions/:sessionId/permissions/:permissionId
    PUT,DELETE /v1/images/:name
    POST /v1/builds /v1/volumes
    PUT /v1/builds/:buildId/upload
    DELETE /v1/builds/:buildId /v1/build-cache /v1/volumes/:volume
    POST /sandboxes /v2/sandboxes /sandboxes/:id/connect /v2/sandboxes/:id/connect /sandboxes/:id/timeout /sandboxes/:id/pause
    POST /sandboxes/:id/fork /sandboxes/:id/snapshots /volumes /v3/templates /v2/templates/:template/builds/:buildId
    PUT /sandboxes/:id/network /sandboxes/:id/paused-retention
    POST,DELETE /templates/tags
    GET /templates/:template/files/:hash
    DELETE /sandboxes/:id /volumes/:volume /templates/:template`,
  "secrets:write": `
    POST /v1/secrets
    PUT,DELETE /v1/secrets/:name`,
  "usage:read":
    "GET /v1/usage /v1/usage/export /v1/plans /v1/limits /v1/quota /v1/credits /v1/invoices /v1/invoices/:month /v1/invoices/:month/export",
  "audit:read": "GET /v1/audit",
  "keys:write": `
    GET,POST /v1/keys /v1/ssh-keys
    DELETE /v1/keys/:keyId /v1/ssh-keys/:keyId`,
  "limits:write": "PUT,DELETE /v1/limits",
  "webhooks:write": `
    GET,POST /v1/webhooks
    POST /v1/webhooks/:webhookId/test /v1/webhooks/:webhookId/resend
    DELETE /v1/webhooks/:webhookId`,
};

const FOR_ANY_KEY = `
  GET /v1/info /v1/ssh
  POST /v1/console/links`;

/** These are public, or take a token of their own. So does every route under /v1/control/. */
const WITHOUT_KEY = `
  GET /healthz /readyz /openapi.json /health
  GET /v1/desktop-viewer.js /v1/desktop/:token /v1/desktop/:token/state /v1/desktop/:token/socket /v1/browser/:token
  GET /v1/console/methods
  GET,POST,DELETE /v1/console/session
  POST /v1/join /execute /contexts/:contextId/restart
  GET,POST /files /contexts
  DELETE /contexts/:contextId
  PUT /template-uploads/:buildId/:hash/:token
  POST /process.Process/Start /process.Process/Connect /process.Process/List /process.Process/SendInput
  POST /process.Process/StreamInput /process.Process/CloseStdin /process.Process/SendSignal /process.Process/Update
  POST /filesystem.Filesystem/Stat /filesystem.Filesystem/MakeDir /filesystem.Filesystem/Move /filesystem.Filesystem/Remove
  POST /filesystem.Filesystem/ListDir /filesystem.Filesystem/WatchDir /filesystem.Filesystem/CreateWatcher
  POST /filesystem.Filesystem/GetWatcherEvents /filesystem.Filesystem/RemoveWatcher`;

const SCOPES = Object.keys(BY_SCOPE);
const grantorsOf = (scope) => (scope === "sandboxes:read" ? [scope, "sandboxes:write"] : [scope]);

const routesIn = (table) =>
  table
    .trim()
    .split("\n")
    .flatMap((line) => {
      const [methods, ...paths] = line.trim().split(" ");
      return methods.split(",").flatMap((method) => paths.map((path) => `${method} ${path}`));
    });

const startGateway = gatewaysInProcess();

async function start() {
  const { api, services } = await startGateway();
  // Middleware has the method ALL.
  const served = createApp(services)
    .routes.filter(({ method }) => method !== "ALL")
    .map(({ method, path }) => `${method} ${path}`);
  const keyWith = async (scopes) => (await api("POST", "/v1/keys", { scopes })).json.secret;
  /** A parameter that no route knows keeps a call that is let in from doing anything. */
  async function outcomeOf(route, key) {
    const [method, path] = route.split(" ");
    const options = { key, headers: { "x-api-key": key } };
    const { outcome } = await api(method, `${path.replace(/:\w+/g, "1")}?unknown`, undefined, options);
    // In E2B's API, the code is the status.
    return `${route}: ${{ 400: "invalid_request", 403: "forbidden" }[outcome] ?? outcome}`;
  }
  async function expectAll(routes, key, code) {
    const outcomes = await Promise.all(routes.map((route) => outcomeOf(route, key)));
    expect(outcomes).toEqual(routes.map((route) => `${route}: ${code}`));
  }
  return { served, keyWith, expectAll };
}

test("the tables have every route that is served, once, and no other", async () => {
  const { served } = await start();
  const listed = [...Object.values(BY_SCOPE), FOR_ANY_KEY, WITHOUT_KEY].flatMap(routesIn);
  expect(listed.sort()).toEqual(served.filter((route) => !/ \/v1\/(admin|control)\//.test(route)).sort());
});

test("a route opens to a key with its scope alone, and not to a key with all the others", async () => {
  const { keyWith, expectAll } = await start();
  for (const scope of SCOPES) {
    const routes = routesIn(BY_SCOPE[scope]);
    for (const held of grantorsOf(scope))
      await expectAll([...routes, ...routesIn(FOR_ANY_KEY)], await keyWith([held]), "invalid_request");
    await expectAll(routes, await keyWith(SCOPES.filter((other) => !grantorsOf(scope).includes(other))), "forbidden");
  }
});

test("no scope opens one of the operator's routes", async () => {
  const { served, keyWith, expectAll } = await start();
  const routes = served.filter((route) => route.includes(" /v1/admin/"));
  expect(routes).toContain("POST /v1/admin/orgs");
  await expectAll(routes, await keyWith(SCOPES), "forbidden");
});
