import { expect, test } from "vitest";
import { gatewaysInProcess } from "../../../tests/support/gateway.ts";
import { invoicePage } from "./api/rest/invoice-page.ts";

const startGateway = gatewaysInProcess();

async function withTenant(settings) {
  const gateway = await startGateway();
  const org = (await gateway.admin("POST", "/orgs", { name: "acme", ...settings })).json;
  const { secret: key } = (await gateway.admin("POST", `/orgs/${org.id}/keys`, {})).json;
  return {
    ...gateway,
    org,
    tenant: (method, path, body) => gateway.api(method, `/v1${path}`, body, { key }),
    operator: (method, path, body) => gateway.admin(method, `/orgs/${org.id}${path}`, body),
    visit: async (url) => (await gateway.api("GET", new URL(url).pathname, undefined, { key: null })).outcome,
  };
}

test("a new organization gets the default plan and credit, unless it is made without them", async () => {
  const { admin } = await startGateway();
  const defaults = { currency: "EUR", plan: { rates: { cpuHour: "1" } }, credit: { amount: "10", ttlMs: 3_600_000 } };
  await admin("PUT", "/org-defaults", { ...defaults, prepaid: true });
  const create = async (more) => {
    const { id, currency, prepaid } = (await admin("POST", "/orgs", more)).json;
    const [credits, plans] = [await admin("GET", `/orgs/${id}/credits`), await admin("GET", `/orgs/${id}/plans`)];
    return [currency, prepaid, credits.json.balance, plans.json.items.length];
  };
  expect(await create({ name: "a" })).toEqual(["EUR", true, "10", 1]);
  expect(await create({ name: "b", withDefaults: false })).toEqual(["USD", false, "0", 0]);
  expect((await admin("POST", "/orgs", { name: "c", currency: "JPY" })).json.detail).toContain("are in EUR");
});

test("a prepaid organization with no credit starts nothing, can read and delete, and carries on after a top-up", async () => {
  const { tenant, operator, api, config, org } = await withTenant({ prepaid: true });
  expect(await tenant("POST", "/sandboxes", {})).toMatchObject({ status: 402, outcome: "credit_exhausted" });
  const options = { key: config.adminKey, headers: { "idempotency-key": "payment-1" } };
  const topUp = (amount) => api("POST", `/v1/admin/orgs/${org.id}/credits`, { amount }, options);
  const credit = (await topUp("25")).json;
  expect([(await topUp("25")).json.id, (await topUp("26")).outcome]).toEqual([credit.id, "idempotency_mismatch"]);
  expect((await tenant("GET", "/credits")).json.balance).toBe("25");
  const box = `/sandboxes/${(await tenant("POST", "/sandboxes", {})).json.id}`;

  await operator("DELETE", `/credits/${credit.id}`);
  for (const [path, body] of [
    ["/sandboxes", {}],
    [`${box}/fork`, {}],
    ["/volumes", { name: "v", sizeGb: 1 }],
  ])
    expect((await tenant("POST", path, body)).outcome, path).toBe("credit_exhausted");
  for (const path of [box, "/sandboxes", "/snapshots", "/volumes", "/images", "/invoices"])
    expect((await tenant("GET", path)).outcome, path).toBe("ok");
  expect((await tenant("DELETE", box)).outcome).toBe("ok");
  for (const amount of ["0", "-1", "1e3", "0.0000000001"])
    expect((await operator("POST", "/credits", { amount })).outcome, amount).toBe("invalid_request");
});

test("an invoice's page shows names as text", async () => {
  const { operator, url, config, org } = await withTenant();
  await operator("POST", "/plans", { name: "pro", rates: {}, monthlyFee: "20" });
  const [invoice] = (await operator("GET", "/invoices")).json.items;
  const lines = [{ description: "<script>", labelValue: "<img>", amount: "1" }];
  expect(String(await invoicePage({ ...invoice, lines }, "<b>", "<i>"))).not.toMatch(/<(script|img|b|i)>/);
  const headers = { authorization: `Bearer ${config.adminKey}` };
  const page = await fetch(`${url}/v1/admin/orgs/${org.id}/invoices/${invoice.month}/export?format=html`, { headers });
  expect(await page.text()).toContain("Monthly fee (pro)");
  expect((await operator("GET", "/invoices/2030-13")).json.detail).toContain("YYYY-MM");
});

test("a suspension refuses keys and URLs and cuts streams, and can be undone; a deletion can't", async () => {
  const { tenant, operator, visit, admin, url } = await withTenant();
  const { controlUrl } = (await tenant("POST", "/sandboxes", {})).json;
  const headers = { authorization: `Bearer ${(await tenant("POST", "/keys", {})).json.secret}` };
  const stream = (await fetch(`${url}/v1/events`, { headers })).text().catch(() => "");
  const outcomes = async () => [(await tenant("GET", "/sandboxes")).outcome, await visit(controlUrl)];

  await operator("PATCH", "", { suspended: true });
  expect(await outcomes()).toEqual(["organization_suspended", "organization_suspended"]);
  await stream;
  expect((await operator("GET", "/sandboxes")).json.items).toHaveLength(1);
  await operator("PATCH", "", { suspended: false });
  expect(await outcomes()).toEqual(["ok", "ok"]);

  expect((await operator("DELETE", "")).status).toBe(202);
  expect(await outcomes()).toEqual(["unauthenticated", "unauthenticated"]);
  expect((await operator("PATCH", "", { suspended: false })).outcome).toBe("not_found");
  expect((await operator("POST", "/keys", {})).outcome).toBe("not_found");
  expect((await operator("GET", "/invoices")).outcome).toBe("ok");
  expect((await admin("POST", "/orgs", { name: "acme" })).outcome).toBe("ok");
  expect((await admin("DELETE", "/orgs/default")).outcome).toBe("invalid_request");
});

test.each([false, true])("a key takes the keys and URLs that came from it if cascade is %s", async (cascade) => {
  const { api, tenant, visit } = await withTenant();
  const as = (key, path) => api("POST", `/v1${path}`, {}, { key: key.secret }).then(({ json }) => json);
  const [parent, sibling] = [(await tenant("POST", "/keys", {})).json, (await tenant("POST", "/keys", {})).json];
  const grandchild = await as(await as(parent, "/keys"), "/keys");
  const [own, others] = [await as(grandchild, "/sandboxes"), await as(sibling, "/sandboxes")];
  const urls = [(await as(grandchild, `/sandboxes/${others.id}/control-url`)).url, own.controlUrl];
  const spared = [(await as(sibling, `/sandboxes/${own.id}/control-url`)).url, others.controlUrl];

  await tenant("DELETE", `/keys/${parent.id}?cascade=${cascade}`);
  const outcome = cascade ? "unauthenticated" : "ok";
  await expect.poll(() => Promise.all(urls.map(visit)), { timeout: 5000 }).toEqual([outcome, outcome]);
  expect((await api("GET", "/v1/sandboxes", undefined, { key: grandchild.secret })).outcome).toBe(outcome);
  expect(await Promise.all(spared.map(visit))).toEqual(["ok", "ok"]);
});

test("an ephemeral sandbox, and an organization with zeroRetention, are refused whatever would keep data", async () => {
  const { tenant, operator } = await withTenant();
  await tenant("POST", "/volumes", { name: "data", sizeGb: 1 });
  const ordinary = (await tenant("POST", "/sandboxes", {})).json;
  expect((await operator("PATCH", "", { zeroRetention: true })).json.detail).toContain(ordinary.id);
  await tenant("DELETE", `/sandboxes/${ordinary.id}`);
  await operator("PATCH", "", { zeroRetention: true });

  const box = (await tenant("POST", "/sandboxes", {})).json;
  expect(box).toMatchObject({ ephemeral: true, lifecycle: { onTimeout: "kill", failedTtlMs: 0 } });
  expect((await tenant("POST", `/sandboxes/${box.id}/fork`, {})).json.items).toMatchObject([{ ephemeral: true }]);
  for (const [method, path, body] of [
    ["POST", "/sandboxes", { ephemeral: false }],
    ["POST", "/sandboxes", { volumes: [{ name: "data", path: "/data" }] }],
    ["POST", "/sandboxes", { lifecycle: { failedTtlMs: 60_000 } }],
    ["PATCH", `/sandboxes/${box.id}`, { lifecycle: { checkpointIntervalMs: 60_000 } }],
    ["POST", `/sandboxes/${box.id}/snapshots`, {}],
    ["POST", "/volumes", { name: "more", sizeGb: 1 }],
    ["POST", "/builds", { name: "image", dockerfile: "FROM kilnbox.local/base" }],
  ])
    expect((await tenant(method, path, body)).outcome, `${path} ${JSON.stringify(body)}`).toBe("retention_refused");
});

test("two admin keys work while one replaces the other", async () => {
  const other = `kb_${"1".repeat(48)}`;
  const { api, config } = await startGateway({ otherAdminKeys: [other] });
  const outcomeWith = async (key) => (await api("GET", "/v1/admin/orgs", undefined, { key })).outcome;
  const keys = [config.adminKey, other, `kb_${"2".repeat(48)}`];
  expect(await Promise.all(keys.map(outcomeWith))).toEqual(["ok", "ok", "unauthenticated"]);
});
