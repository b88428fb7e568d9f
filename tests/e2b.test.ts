import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { Sandbox } from "@kilnbox/sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { KILNBOX, quote, run, SCRATCH, TOP } from "./support/host.ts";
import { bash, busybox, folder, ociArchive } from "./support/oci.ts";
import { visit } from "./support/preview.ts";
import { scaled } from "./support/scale.ts";
import { cluster } from "./support/shared-cluster.ts";

const CLIENTS = process.env.KILNBOX_TEST_E2B_CLIENTS;
const cwd = mkdtempSync(`${SCRATCH}/kilnbox-e2b-`);
const env = {
  PATH: `${CLIENTS}/node/bin:${process.env.PATH}`,
  PYTHONPATH: `${CLIENTS}/python`,
  PYTHONDONTWRITEBYTECODE: "1",
  FULL_SCALE: process.env.FULL_SCALE,
  CLIENTS,
};
const script = (name) => `${TOP}tests/e2b/${name}`;

async function api(method, path, body, key = cluster.apiKey) {
  return cluster.api(method, path, { body, headers: { "x-api-key": key, authorization: "" } });
}

beforeAll(() =>
  cluster.images.import({
    name: "tiny",
    archive: ociArchive([[...busybox(), ...bash(), folder("usr")]], { Env: ["PATH=/bin"] }),
  }),
);
afterAll(async () => {
  rmSync(cwd, { recursive: true });
  for (const { name } of await cluster.images.list()) await cluster.images.delete(name);
  await cluster.images.clearCache();
  expect(await Sandbox.list(cluster.connection)).toEqual([]);
});

describe('after eval "$(kilnbox env)", E2B\'s own clients work', () => {
  test.each([
    ["JavaScript, newest", "node --test-force-exit", "clients.mjs", "e2b"],
    ...scaled([], [["JavaScript 2.45", "node --test-force-exit", "clients.mjs", "e2b-oldest"]]),
    ["Python, sync", "python3", "clients.py", "sync"],
    ["Python, async", "python3", "clients.py", "async"],
  ])("%s", { timeout: 600_000 }, async (_, program, file, which) => {
    const line = `eval "$(PATH=${quote(process.env.PATH)} ${KILNBOX} env --data-dir ${quote(cluster.dir)})"; exec timeout 580 ${program} ${quote(script(file))} ${which} 2>&1`;
    const { code, stdout } = await run(["bash", "-c", line], { env, cwd });
    expect(code, stdout).toBe(0);
  });

  test("and those scripts leave no public method out", async () => {
    const uncalled = (names, file) =>
      names.filter((name) => !new RegExp(`\\.${name}[(,]`).test(readFileSync(script(file), "utf8")));
    const python = (await run(["python3", script("python-methods.py")], { env })).stdout.trim().split(/\s+/);
    const types = ["e2b", "@e2b/code-interpreter"]
      .map((name) => readFileSync(`${CLIENTS}/node_modules/${name}/dist/index.d.ts`, "utf8"))
      .join("");
    const classes =
      /^declare class (Sandbox|SandboxApi|Commands|Pty|Filesystem|Git|Volume|Secret|\w+Handle|\w+Paginator|TemplateBase)\b.*?^}/gms;
    // What a template's instance does is only to fill in its JSON.
    const javascript = [...types.matchAll(classes)].flatMap(([body, name]) =>
      [
        ...body.matchAll(
          name === "TemplateBase" ? /^ {2}static (\w+)[(<]/gm : /^ {2}(?:static )?(?!constructor)(\w+)[(<]/gm,
        ),
      ].map(([, method]) => method),
    );
    expect(Math.min(python.length, javascript.length)).toBeGreaterThan(90);
    expect([uncalled(python, "clients.py"), uncalled(javascript, "clients.mjs")]).toEqual([[], []]);
  });
});

test("no route into a sandbox takes its id alone, another's token, or the token for its ports", async () => {
  const [own, other] = await Promise.all(
    [1, 2].map(async () => (await api("POST", "/v2/sandboxes", { templateID: "base" })).json),
  );
  const rpc = (service, methods) => methods.split(" ").map((method) => `POST /${service}/${method}`);
  const contexts = [
    "GET /contexts",
    "POST /contexts",
    "POST /contexts/bash/restart",
    "DELETE /contexts/bash",
    "GET /health",
  ];
  const routes = [
    ...rpc("process.Process", "Start Connect List SendInput StreamInput CloseStdin SendSignal Update"),
    ...rpc(
      "filesystem.Filesystem",
      "Stat MakeDir Move Remove ListDir WatchDir CreateWatcher GetWatcherEvents RemoveWatcher",
    ),
    ...["GET /files?path=/etc/passwd", "POST /files?path=x", "GET /files?path=x&signature=v1_x", "POST /execute"],
  ];
  // E2B's code is the HTTP status, but on its Connect routes it is a word.
  const UNAUTHENTICATED = ["401 401", "401 unauthenticated"];
  const outcomes = async (lines, tokens) => {
    const headers = { "e2b-sandbox-id": own.sandboxID, ...tokens };
    return new Set(
      await Promise.all(
        lines
          .map((line) => line.split(" "))
          .map(async ([method, path]) => {
            const response = await fetch(cluster.url + path, { method, headers });
            return response.status === 401 ? `401 ${(await response.json()).code}` : "let in";
          }),
      ),
    );
  };
  const others = { "x-access-token": other.envdAccessToken, "e2b-traffic-access-token": other.trafficAccessToken };
  const traffic = { "x-access-token": own.trafficAccessToken, "e2b-traffic-access-token": own.trafficAccessToken };
  for (const [lines, tokens] of [
    [[...routes, ...contexts], {}],
    [[...routes, ...contexts], others],
    [routes, traffic],
  ])
    expect(await outcomes(lines, tokens)).toEqual(new Set(UNAUTHENTICATED));
  expect(await outcomes([...routes.slice(0, -2), "POST /execute"], { "x-access-token": own.envdAccessToken })).toEqual(
    new Set(["let in"]),
  );

  const byHost = (headers) => visit(`http://49983-${own.sandboxID}.${own.domain}/files?path=/etc/passwd`, { headers });
  expect([(await byHost({ "x-access-token": own.envdAccessToken })).status, (await byHost({})).json]).toEqual([
    200,
    { code: 502, message: expect.stringContaining("port is not open"), sandboxId: own.sandboxID, port: 49_983 },
  ]);
  expect(
    (await api("POST", `/v2/sandboxes/${own.sandboxID}/connect`, {}, (await cluster.newTenant()).apiKey)).json,
  ).toEqual({ code: 404, message: expect.stringContaining("There is no sandbox") });
  expect((await api("GET", `/sandboxes/${own.sandboxID}`)).text).not.toContain(own.envdAccessToken);

  const actions = async () => {
    const entries = [];
    for await (const { action, actor, targets } of cluster.account.audit())
      if (targets.includes(own.sandboxID)) entries.push(`${actor.type} ${action}`);
    return entries;
  };
  await expect.poll(actions).toEqual(expect.arrayContaining(["key createSandbox", "controlUrl readFile"]));
  const box = await Sandbox.connect(own.sandboxID, cluster.connection);
  await expect.poll(async () => (await box.usage()).seconds).toBeGreaterThan(0);
  for (const { sandboxID } of [own, other]) await api("DELETE", `/sandboxes/${sandboxID}`);
});

test("an organization's quota holds, and clients are told not to retry it", async () => {
  const { json, headers } = await api(
    "POST",
    "/sandboxes",
    { templateID: "base" },
    (await cluster.newTenant(0)).apiKey,
  );
  expect([json, headers.get("should-retry")]).toEqual([
    { code: 429, message: expect.stringContaining("have maxSandboxes raised") },
    "false",
  ]);
});
