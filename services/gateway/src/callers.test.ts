import { createHmac, hash } from "node:crypto";
import { request } from "node:http";
import { DAY_MS, LIMITS } from "@kilnbox/model";
import { expect, test, vi } from "vitest";
import { countOf, gatewaysInProcess, times } from "../../../tests/support/gateway.ts";
import { refusal } from "../../../tests/support/refusal.ts";
import { expireRevocations } from "./auth/expiry.ts";

const startGateway = gatewaysInProcess();
const UNKNOWN_KEY = `kb_${"0".repeat(48)}`;

// In E2B's API the code is the status, and on its Connect routes it is one of Connect's.
const RATE_LIMITED = ["rate_limited", 429, "resource_exhausted"];
const wasLimited = ({ status, outcome }) => status === 429 && RATE_LIMITED.includes(outcome);

/** Repeats a request until it is rate limited, and gives how many got through. */
async function exhaust(ask) {
  let passed = 0;
  for (let round = 0; round < 100; round++) {
    const answers = await times(50, () => ask());
    const through = answers.filter((answer) => !wasLimited(answer)).length;
    passed += through;
    if (through < answers.length) return passed;
  }
  throw new Error("It was never limited");
}
const isLimited = async (ask) => (await times(50, ask)).some(wasLimited);

async function e2bSandbox({ api, config }) {
  const headers = { "x-api-key": config.bootstrapKey };
  const created = (await api("POST", "/sandboxes", { templateID: "base", timeout: 600 }, { headers })).json;
  const connect = async () => (await api("POST", `/sandboxes/${created.sandboxID}/connect`, {}, { headers })).json;
  return { id: created.sandboxID, created, connect };
}
const signedUrl = (token) =>
  `/files?path=a&signature=${encodeURIComponent(`v1_${hash("sha256", `a:read::${token}`, "base64").replace(/=+$/, "")}`)}`;

test("an address that has had many refusals is limited on every kind of route, but not its valid keys or its neighbours", async () => {
  const { api } = await startGateway();
  const { secret } = (await api("POST", "/v1/keys")).json;
  const routes = [
    ["GET", "/v1/sandboxes"],
    ["GET", "/v1/admin/orgs"],
    ["POST", "/v1/mcp"],
    ["POST", "/v1/join"],
    ["GET", "/v1/control/c1.a.b.c.d.e.f"],
    ["GET", "/nothing"],
    ["GET", "/sandboxes"],
    ["POST", "/process.Process/List"],
    ["PUT", "/template-uploads/a/b/c"],
    ["GET", "/", { host: "80-s1.localhost" }],
  ];
  const ask = (from, [method, path, headers]) => api(method, path, undefined, { key: null, from, headers });
  expect(await exhaust(() => ask("127.0.0.2", routes[0]))).toBeGreaterThanOrEqual(LIMITS.maxKeylessRequestsPerMinute);
  for (const route of routes)
    expect([
      route,
      await isLimited(() => ask("127.0.0.2", route)),
      (await ask("127.0.0.3", route)).status === 429,
    ]).toEqual([route, true, false]);
  const from = "127.0.0.2";
  expect([
    (await api("GET", "/v1/info", undefined, { key: secret, from })).status,
    (await api("GET", "/openapi.json", undefined, { key: null, from })).status,
  ]).toEqual([200, 200]);
});

test("guessed keys soon stop costing queries, and behind trusted proxies each client's /64 is limited by itself", async () => {
  const { api, services } = await startGateway({ trustedProxies: ["127.0.0.2", "192.0.2.0/24"] });
  const ask = (from, client, key) =>
    api("GET", "/v1/info", undefined, { key, from, headers: { "x-forwarded-for": client } });
  let guesses = 0;
  const guess = (client, from = "127.0.0.2") => ask(from, client, UNKNOWN_KEY + ++guesses);
  await api("GET", "/v1/info");
  await exhaust(() => guess(`198.51.100.${guesses % 200}, 2001:db8:0:1::${guesses}, 192.0.2.7`));
  const queries = vi.spyOn(services.keys, "withSecret");
  await times(200, () => guess("[2001:db8:0:1::ffff]:443"));
  expect(queries.mock.calls.length).toBeLessThan(200);
  expect([
    (await guess("2001:db8:0:2::1")).outcome,
    (await guess("2001:db8:0:1::1", "127.0.0.3")).outcome,
    (await ask("127.0.0.2", "2001:db8:0:1::1")).outcome,
  ]).toEqual(["unauthenticated", "unauthenticated", "ok"]);
});

test("one address's signed file URLs that name no sandbox don't use up another's, nor do its reads of public routes", async () => {
  const gateway = await startGateway();
  const { created } = await e2bSandbox(gateway);
  const get = (from, path) => gateway.api("GET", path, undefined, { key: null, from });
  // An allowance refills, so each is checked as soon as it is used up.
  for (const [flood, limited] of [
    [signedUrl("wrong"), signedUrl(created.envdAccessToken)],
    ["/v2/templates", "/openapi.json"],
  ]) {
    await exhaust(() => get("127.0.0.2", flood));
    expect([
      await isLimited(() => get("127.0.0.2", limited)),
      countOf(await times(50, async () => (await get("127.0.0.3", signedUrl(created.envdAccessToken))).status)),
      (await get("127.0.0.2", "/healthz")).status,
    ]).toEqual([true, { 200: 50 }, 200]);
  }
});

test("no flood from a load balancer's address fails its health check, or makes a query of each request", async () => {
  const { api, services } = await startGateway();
  const get = (path) => api("GET", path, undefined, { key: null });
  await exhaust(() => get("/v2/templates"));
  const checks = vi.spyOn(services.directory, "isBuilt");
  expect(countOf(await times(400, async () => (await get("/readyz")).status))).toEqual({ 200: 400 });
  expect(checks.mock.calls.length).toBeLessThan(400);
});

test("E2B's tokens work as released until they are revoked, which cuts their calls, and connecting gives new ones", async () => {
  const gateway = await startGateway();
  const { api, config, node, url } = gateway;
  const [{ id, created, connect }, other] = [await e2bSandbox(gateway), await e2bSandbox(gateway)];
  expect(created.envdAccessToken).toBe(
    createHmac("sha256", config.secretKey).update(`e2b 1 access ${id}`).digest("hex"),
  );
  const accepted = async ({ sandboxID, envdAccessToken, trafficAccessToken }) => {
    const named = { "e2b-sandbox-id": sandboxID };
    const traffic = { "e2b-traffic-access-token": trafficAccessToken };
    const calls = [
      ["/files?path=a", { ...named, "x-access-token": envdAccessToken }],
      [signedUrl(envdAccessToken), named],
      [signedUrl(envdAccessToken), {}],
      ["/health", { ...named, ...traffic }],
      ["/", { host: `80-${sandboxID}.localhost`, ...traffic }],
    ];
    const answers = await Promise.all(
      calls.map(([path, headers]) => api("GET", path, undefined, { key: null, headers })),
    );
    const refused = answers.filter(({ status }) => status === 401 || status === 403);
    for (const { outcome } of refused) expect(outcome).toBeOneOf(["unauthenticated", 401, 403]);
    return answers.length - refused.length;
  };
  expect(await accepted(created)).toBe(5);

  vi.spyOn(node.client, "readFile").mockImplementationOnce(async function* (_, { signal }) {
    yield { data: Buffer.from("x"), sizeBytes: 9 };
    await new Promise((ended) => signal.addEventListener("abort", ended));
  });
  const download = (await fetch(url + signedUrl(created.envdAccessToken))).text().catch(() => "cut");
  expect((await api("DELETE", `/v1/sandboxes/${id}/urls/e2b`)).status).toBe(204);
  const second = await connect();
  expect([await accepted(created), await download, await accepted(second), await accepted(other.created)]).toEqual([
    0,
    "cut",
    5,
    5,
  ]);
  await api("DELETE", `/v1/sandboxes/${id}/urls/e2b`);
  const forged = { ...second, envdAccessToken: second.envdAccessToken.replace(/1$/, "2") };
  expect([await accepted(second), await accepted(forged), await accepted(await connect())]).toEqual([0, 0, 5]);
});

test("revocations are kept while anything can need them, and no longer", async () => {
  const gateway = await startGateway();
  const { api, services } = gateway;
  const [kept, deleted] = [await e2bSandbox(gateway), await e2bSandbox(gateway)];
  for (const path of [`${kept.id}/urls/e2b`, `${deleted.id}/urls/e2b`, `${kept.id}/urls/first`, deleted.id])
    await api("DELETE", `/v1/sandboxes/${path}`);
  const after = async (days) => {
    await expireRevocations(services, Date.now() + days * DAY_MS);
    const urls = await services.db.selectFrom("revoked_urls").selectAll().execute();
    return [urls.length, [...(await services.e2bTokens.versions.all()).keys()].sort()];
  };
  expect([await after(29), await after(31), await after(99)]).toEqual([
    [1, [kept.id, deleted.id].sort()],
    [0, [kept.id]],
    [0, [kept.id]],
  ]);
});

test("a record or an array of 250,000 entries is refused before it is parsed, in every API", async () => {
  const gateway = await startGateway();
  const { id, created } = await e2bSandbox(gateway);
  const record = JSON.stringify(Object.fromEntries(Array.from({ length: 250_000 }, (_, n) => [`k${n}`, "v"])));
  const array = JSON.stringify(Array(250_000).fill(""));
  const headers = {
    "x-api-key": gateway.config.bootstrapKey,
    "e2b-sandbox-id": id,
    "x-access-token": created.envdAccessToken,
  };
  const message = `{"process":{"args":${array}}}`;
  const header = Buffer.alloc(5);
  header.writeUInt32BE(message.length, 1);
  const parsed = vi.spyOn(JSON, "parse");
  for (const [path, body, field] of [
    ["/v1/sandboxes", `{"cpu":1,"metadata":${record}}`, "metadata"],
    [`/v1/sandboxes/${id}/fork`, `{"children":[{},{"egress":{"allow":${array}}}]}`, "children.1.egress.allow"],
    ["/sandboxes", `{"envVars":${record}}`, "envVars"],
    ["/execute", `{"env_vars":${record}}`, "env_vars"],
    ["/process.Process/Start", Buffer.concat([header, Buffer.from(message)]), "process.args"],
    ["/v1/mcp", `{"params":{"arguments":${record}}}`, "params.arguments"],
  ]) {
    const response = await fetch(gateway.url + path, {
      method: "POST",
      body,
      headers: { ...headers, authorization: `Bearer ${headers["x-api-key"]}` },
    });
    expect(await response.text()).toContain(`The field \\"${field}\\" has more than 4096 entries`);
  }
  expect(parsed.mock.calls.filter(([text]) => text.length > 100_000)).toHaveLength(0);
  parsed.mockRestore();
  expect((await gateway.api("POST", "/v1/join", { token: "x".repeat(100_000) }, { key: null })).outcome).toBe(
    "payload_too_large",
  );
});

test("the largest fork that the schema allows isn't too many values", async () => {
  const { api } = await startGateway();
  const named = (count, value) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`k${n}`, value]));
  const child = {
    env: named(LIMITS.maxEnvEntries, ""),
    metadata: named(2 * LIMITS.maxMetadataEntries, null),
    egress: { allow: Array(LIMITS.maxEgressRules).fill("a.test") },
    secrets: Array(LIMITS.maxSandboxSecrets).fill({ name: "a" }),
    lifecycle: { idleTimeoutMs: null, onTimeout: "kill", autoResume: true, maxLifetimeMs: null, pausedTtlMs: null },
    ...{ image: "base", isolation: "dedicated", cpu: 1, memoryMb: 256, diskGb: 1 },
  };
  const { outcome } = await api("POST", "/v1/sandboxes/s1/fork", {
    children: Array(LIMITS.maxForkChildren).fill(child),
  });
  expect(outcome).toBe("sandbox_not_found");
});

test("bodies on their way in count against their own organization's memory, until they end or are cut", async () => {
  const { api, admin, services, url, config } = await startGateway();
  const org = (await admin("POST", "/orgs", { name: "other" })).json;
  const { secret } = (await admin("POST", `/orgs/${org.id}/keys`)).json;
  services.buffers.counterFor("default")(LIMITS.maxBufferedBytes - 300_000);
  const ask = async (key) => (await api("POST", "/v1/sandboxes", `${" ".repeat(200_000)}[]`, { key })).outcome;
  expect([await ask(), await ask()]).toEqual(["invalid_request", "invalid_request"]);
  const slow = request(`${url}/v1/sandboxes`, {
    method: "POST",
    headers: { authorization: `Bearer ${config.bootstrapKey}` },
  });
  await new Promise((sent) => slow.on("error", () => {}).write(" ".repeat(200_000), sent));
  const hasRoom = () => {
    const count = services.buffers.counterFor("default");
    count(110_000);
    count(0);
  };
  await vi.waitFor(() => expect(hasRoom).toThrow(refusal("rate_limited", "on their way in")));
  expect([await ask(), await ask(secret)]).toEqual(["rate_limited", "invalid_request"]);
  slow.destroy();
  await expect.poll(ask).toBe("invalid_request");
});

test("MCP refuses a page of another origin, even one whose name points at the gateway", async () => {
  const { api, url } = await startGateway({ publicUrl: "https://kilnbox.test" });
  const listen = async (headers) => {
    const { status, json } = await api("GET", "/v1/mcp", undefined, { headers });
    return [status, json?.code];
  };
  const allowed = [{}, { origin: url }, { origin: "https://kilnbox.test" }];
  const refused = [
    { origin: "https://other.test" },
    { origin: "null" },
    { origin: "http://127.0.0.1:1" },
    { origin: "http://80-s1.localhost" },
    { origin: "http://rebound.test", host: "rebound.test" },
  ];
  expect(await Promise.all([...allowed, ...refused].map(listen))).toEqual([
    ...allowed.map(() => [405, undefined]),
    ...refused.map(() => [403, "forbidden"]),
  ]);
  expect((await api("POST", "/v1/mcp", {}, { headers: refused[0] })).outcome).toBe("forbidden");
});

test("every pattern in /openapi.json is a regular expression that means the same with and without the Unicode flag", async () => {
  const { json } = await (await startGateway()).api("GET", "/openapi.json");
  const found = JSON.stringify(json).matchAll(/"pattern":("(?:[^"\\]|\\.)*")/g);
  const patterns = new Set([...found].map(([, text]) => JSON.parse(text)));
  expect(patterns.size).toBeGreaterThan(10);
  const samples = [
    "main",
    "a",
    "A_1",
    "644",
    "a.test",
    "a b",
    "é",
    "1:a",
    "0,0,1,1",
    "1.5",
    "",
    "-",
    "\n",
    "\u0085",
    "2030-01-31T12:00:00Z",
    "sandbox",
  ];
  for (const pattern of patterns) {
    const [plain, unicode] = ["", "u"].map((flags) => samples.filter((text) => new RegExp(pattern, flags).test(text)));
    expect([pattern, /^\/|\/[a-z]*$/.test(pattern), plain.length > 0, plain]).toEqual([pattern, false, true, unicode]);
  }
  const { schema } = json.paths["/v1/sandboxes/{id}/git/commit"].post.requestBody.content["application/json"];
  const oneLine = new RegExp(schema.properties.author.properties.name.pattern);
  expect(["Zoë 😀", "a\nb", "a\u0085"].map((name) => oneLine.test(name))).toEqual([true, false, false]);
});

test("an id that isn't found isn't denied while a node has yet to say what it holds", async () => {
  const { api, services } = await startGateway();
  const outcomes = () =>
    Promise.all(["sandboxes/s1", "snapshots/task"].map(async (path) => (await api("GET", `/v1/${path}`)).outcome));
  expect(await outcomes()).toEqual(["sandbox_not_found", "snapshot_not_found"]);
  await services.directory.nodes.markUnlisted("away", 60_000);
  expect(await outcomes()).toEqual(["unavailable", "unavailable"]);
});
