import { LIMITS } from "@kilnbox/model";
import { expect, test } from "vitest";
import { gatewaysInProcess, times } from "../../../tests/support/gateway.ts";

const startGateway = gatewaysInProcess();

async function start(settings) {
  const gateway = await startGateway(settings);
  const post = (body, headers) => gateway.api("POST", "/v1/console/session", body, { key: null, headers });
  /** Gives a function that calls with the session, and says how that went. */
  async function signIn(body) {
    const { json, headers } = await post(body);
    const cookie = `kilnbox_session=${"0".repeat(48)}; ${headers["set-cookie"][0].split(";")[0]}`;
    return async (method, path, org = "default") =>
      (await gateway.api(method, `/v1${path}`, undefined, { key: `session.${json.token}.${org}`, headers: { cookie } }))
        .outcome;
  }
  return { ...gateway, post, signIn };
}

test("a key's session has that key's organization and scopes, can't renew itself, and expires", async () => {
  const { api, admin, signIn, services } = await start();
  const { id: other } = (await admin("POST", "/orgs", { name: "other" })).json;
  const call = await signIn({
    key: ` ${(await api("POST", "/v1/keys", { scopes: ["sandboxes:read"] })).json.secret}\n`,
  });
  expect(await call("GET", "/sandboxes")).toBe("ok");
  for (const refused of [
    ["GET", "/keys"],
    ["GET", "/sandboxes", other],
    ["GET", "/admin/orgs"],
    ["POST", "/console/links"],
  ])
    expect(await call(...refused), String(refused)).toBe("forbidden");
  await services.db.updateTable("console_sessions").set({ expires_ms: Date.now() }).execute();
  await expect.poll(() => call("GET", "/sandboxes"), { timeout: 5000 }).toBe("unauthenticated");
});

test("a person has only the roles that they were given", async () => {
  const { signIn, services } = await start();
  const person = { kind: "person", id: "k1", name: "ada", operator: false, roles: { default: "viewer" } };
  const call = await signIn({ code: (await services.authenticator.sessions.records.addLink(person)).code });
  expect([await call("GET", "/usage"), await call("POST", "/sandboxes")]).toEqual(["ok", "forbidden"]);
  for (const org of ["other", "", "constructor", "__proto__"])
    expect(await call("GET", "/usage", org)).toBe("forbidden");
});

test("a link works once, not late, and not from another site", async () => {
  const { admin, post, services } = await start();
  const newCode = async () => (await admin("POST", "/console/links", {})).json.url.split("=")[1];
  const [code, late] = [await newCode(), await newCode()];
  expect((await post({ code }, { "sec-fetch-site": "same-site" })).outcome).toBe("forbidden");
  const answers = await times(5, () => post({ code }));
  expect(answers.map(({ status }) => status).sort()).toEqual([201, 401, 401, 401, 401]);
  const { json, headers } = answers.find(({ status }) => status === 201);
  expect(headers["set-cookie"][0]).toMatch(/HttpOnly; SameSite=Strict/);
  expect((await post({ code: json.token })).status).toBe(401);
  await services.db.updateTable("console_sessions").set({ expires_ms: Date.now() }).execute();
  expect((await post({ code: late })).status).toBe(401);
});

test("the admin key's sessions are bounded, and end with that key", async () => {
  const { admin, signIn, services, config } = await start();
  const oldest = await signIn({ key: config.adminKey });
  for (let count = 0; count < LIMITS.maxConsoleSessions; count++) await admin("POST", "/console/links", {});
  expect(await oldest("GET", "/admin/orgs")).toBe("unauthenticated");
  const { code } = await services.authenticator.sessions.records.addLink({
    kind: "admin",
    fingerprint: "an earlier key's",
  });
  expect(await (await signIn({ code }))("GET", "/admin/orgs")).toBe("unauthenticated");
  expect(await (await signIn({ key: config.adminKey }))("GET", "/admin/orgs")).toBe("ok");
});
