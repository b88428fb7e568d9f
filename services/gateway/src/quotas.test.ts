import { once } from "node:events";
import { syncHoldings } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import { expect, test, vi } from "vitest";
import { WebSocket } from "ws";
import { onEachDatabase } from "../../../tests/support/databases.ts";
import { countOf, gatewaysInProcess, holdCalls, times } from "../../../tests/support/gateway.ts";

const startGateway = gatewaysInProcess();
const outcomesOf = (answers) => countOf(answers.map(({ outcome }) => outcome));

test("four PATCHes to a label with one place, each beside a PATCH of another label, leave one sandbox with it", async () => {
  const { api, node } = await startGateway();
  await api("PUT", "/v1/limits?label=team", { maxSandboxes: 1 });
  const boxes = await times(4, async () => `/v1/sandboxes/${(await api("POST", "/v1/sandboxes")).json.id}`);
  const slow = holdCalls(node.client, "updateSandbox", ({ metadata }) => metadata.team === "a");
  const patches = [];
  let refused = 0;
  for (const box of boxes) {
    patches.push(api("PATCH", box, { metadata: { team: "a" } }).finally(() => refused++));
    await vi.waitUntil(() => slow.waiting + refused === patches.length);
    await api("PATCH", box, { metadata: { colour: "red" } });
    await api("POST", `${box}/pause`);
  }
  expect((await api("POST", "/v1/sandboxes", { metadata: { team: "a" } })).outcome).toBe("quota_exceeded");
  slow.open();
  expect(outcomesOf(await Promise.all(patches))).toEqual({ ok: 1, quota_exceeded: 3 });
  await api("PATCH", boxes[0], { metadata: { team: null } });
  expect((await api("PATCH", boxes[1], { metadata: { team: "a" } })).outcome).toBe("ok");
});

test("a label stays reserved if the node's answer is lost, and is free again if the node refuses", async () => {
  const { api, node } = await startGateway();
  await api("PUT", "/v1/limits?label=team", { maxSandboxes: 1 });
  const { id } = (await api("POST", "/v1/sandboxes")).json;
  const held = [];
  for (const code of ["sandbox_busy", "unavailable"]) {
    node.client.updateSandbox = () => Promise.reject(new ServiceError(code, "No."));
    await api("PATCH", `/v1/sandboxes/${id}`, { metadata: { team: code } });
    held.push((await api("GET", `/v1/quota?label=team&value=${code}`)).json.sandboxes);
  }
  expect(held).toEqual([0, 1]);
});

test("a pool's new size is counted from before its node has it, whatever that node reports meanwhile", async () => {
  const { api, admin, node, services } = await startGateway();
  await admin("PATCH", "/orgs/default", { maxSandboxes: 3 });
  const box = (await api("POST", "/v1/sandboxes")).json;
  const { id } = (await api("POST", `/v1/sandboxes/${box.id}/snapshots`)).json;
  const slow = holdCalls(node.client, "updateSnapshot");
  const resized = api("PATCH", `/v1/snapshots/${id}`, { poolSize: 2 });
  await vi.waitUntil(() => slow.waiting);
  await services.directory.snapshots.confirm("n1", node.snapshots.get(id));
  expect([
    (await api("PATCH", `/v1/snapshots/${id}`, { poolSize: 0 })).outcome,
    (await api("POST", "/v1/sandboxes")).outcome,
  ]).toEqual(["not_ready", "quota_exceeded"]);
  slow.open();
  expect((await resized).json.poolSize).toBe(2);
  await api("PATCH", `/v1/snapshots/${id}`, { poolSize: 0 });
  expect((await api("POST", "/v1/sandboxes")).outcome).toBe("ok");
});

test("a snapshot that is too large is deleted, even if its node reports it before it answers", async () => {
  const { api, admin, node, services } = await startGateway();
  await admin("PATCH", "/orgs/default", { maxStorageGb: 1.5 });
  const { createSnapshot } = node.client;
  node.client.createSnapshot = async (request) => {
    const answer = await createSnapshot(request);
    await services.directory.snapshots.confirm("n1", answer.snapshot);
    return answer;
  };
  const { id } = (await api("POST", "/v1/sandboxes")).json;
  const take = async (key) =>
    (await api("POST", `/v1/sandboxes/${id}/snapshots`, {}, { headers: { "idempotency-key": key } })).outcome;
  expect([await take("a"), await take("b"), node.snapshots.size]).toEqual(["ok", "quota_exceeded", 1]);
  await admin("PATCH", "/orgs/default", { maxStorageGb: 0.5 });
  expect([await take("a"), node.snapshots.size]).toEqual(["ok", 1]);
});

test("past a spend limit, nothing that would wake or start a sandbox reaches its node", async () => {
  const { api, admin, node, url, config } = await startGateway();
  const e2b = { headers: { "x-api-key": config.bootstrapKey } };
  const {
    sandboxID: id,
    envdAccessToken,
    trafficAccessToken,
  } = (await api("POST", "/sandboxes", { templateID: "base" }, e2b)).json;
  const [box, running] = [`/v1/sandboxes/${id}`, `/v1/sandboxes/${(await api("POST", "/v1/sandboxes")).json.id}`];
  const snapshot = (await api("POST", `${box}/snapshots`)).json.id;
  node.client.streamOutput = async function* () {
    yield { process: {} };
    await new Promise(() => {});
  };
  const terminal = new WebSocket(`${url}${box}/processes/p1/socket`, {
    headers: { authorization: `Bearer ${config.bootstrapKey}` },
  });
  await once(terminal, "open");
  await api("POST", `${box}/pause`);
  await admin("PATCH", "/orgs/default", { maxSpend: "0" });
  expect((await api("POST", `${running}/pause`, { memory: false })).outcome).toBe("ok");
  expect((await api("POST", `${running}/pause`, { memory: false })).outcome).toBe("ok");

  const inside = { headers: { "e2b-sandbox-id": id, "x-access-token": envdAccessToken } };
  const answers = await Promise.all([
    api("POST", `${box}/pause`, { memory: false }),
    api("POST", `${box}/resume`),
    api("POST", `${box}/fork`),
    api("POST", `${box}/snapshots`),
    api("POST", `${box}/revert`, { snapshot }),
    api("POST", `${box}/exec`, { cmd: "true" }),
    api("POST", "/v1/sandboxes", { fromSnapshot: snapshot }),
    api("PATCH", `/v1/snapshots/${snapshot}`, { poolSize: 1 }),
    api("POST", "/v1/builds", { name: "a", upload: true }),
    api("POST", `/sandboxes/${id}/connect`, {}, e2b),
    api("POST", `/sandboxes/${id}/fork`, {}, e2b),
    api("POST", "/files?path=a", "text", inside),
    api("GET", "/", undefined, {
      headers: { host: `80-${id}.localhost`, "e2b-traffic-access-token": trafficAccessToken },
    }),
  ]);
  expect(answers.map(({ status }) => status)).toEqual(answers.map(() => 402));
  // In E2B's API, the code is the status.
  expect(new Set(answers.map(({ outcome }) => outcome))).toEqual(new Set(["spend_limit_reached", 402]));
  terminal.send(Buffer.from("x"));
  expect(JSON.parse((await once(terminal, "message"))[0]).code).toBe("spend_limit_reached");
  expect(node.sandboxes.get(id).status).toMatchObject({ state: "paused", memory: true });
});

onEachDatabase(({ newUrl }) => {
  const start = async () => startGateway({ databaseUrl: await newUrl() });
  async function fill(db, table, count, rowAt) {
    const rows = Array.from({ length: count }, (_, index) => rowAt(index));
    while (rows.length > 0) await db.insertInto(table).values(rows.splice(0, 1000)).execute();
  }
  const countIn = async (db, table) => (await db.selectFrom(table).selectAll().execute()).length;
  const [org_id, longAgo] = ["default", "2001-01-01T00:00:00.000Z"];
  const keyRow = (id, more) => ({ id, org_id, name: "k", secret_hash: id, created_at: longAgo, ...more });
  const addImage = (images, id) =>
    images.add(org_id, { id, digest: "", config: { format: 1, user: "root", env: {}, plain: [] } }, 0);

  test("of many requests at once for the last two places under a limit, exactly two get one", async () => {
    const { api, admin, services } = await start();
    const { db, images } = services;
    const imageId = "a".repeat(32);
    await addImage(images, imageId);
    const kinds = {
      // The gateway's own key takes a place.
      api_keys: [LIMITS.maxKeys - 1, (n) => keyRow(`k${n}`), () => api("POST", "/v1/keys")],
      secrets: [
        LIMITS.maxSecrets,
        (n) => ({ org_id, name: `old${n}`, hosts: "a.test", header: "A", sealed: "", updated_at: longAgo }),
        (n) => api("PUT", `/v1/secrets/new${n}`, { value: "v", hosts: ["a.test"] }),
      ],
      webhooks: [
        LIMITS.maxWebhooks,
        (n) => ({ id: `w${n}`, org_id, url: "http://a.test/", created_at: longAgo }),
        () => api("POST", "/v1/webhooks", { url: "http://a.test/" }),
      ],
      volumes: [
        LIMITS.maxVolumes,
        (n) => ({ id: `v${n}`, org_id, name: `old${n}`, size_gb: 1, files: "[]", created_ms: 0 }),
        (n) => api("POST", "/v1/volumes", { name: `new${n}`, sizeGb: 1 }),
      ],
      builds: [
        LIMITS.maxBuilds,
        (n) => ({
          id: `b${n}`,
          org_id,
          name: "a",
          state: "waiting",
          fingerprint: "",
          upload_bytes: 0,
          created_ms: 0,
          touched_ms: Date.now(),
        }),
        () => api("POST", "/v1/builds", { name: "a", upload: true }),
      ],
      image_names: [
        LIMITS.maxImages,
        (n) => ({ org_id, name: `old${n}`, image_id: imageId, created_ms: 0 }),
        (n) => api("PUT", `/v1/images/new${n}`, { image: "old0" }),
      ],
      label_limits: [
        LIMITS.maxLabelLimits,
        (n) => ({ org_id, share: `old${n}`, limits: "{}" }),
        (n) => api("PUT", `/v1/limits?label=new${n}`, {}),
      ],
      revoked_urls: [
        LIMITS.maxRevokedUrls,
        (n) => ({ sandbox_id: box.id, url_id: `u${n}`, revoked_at: new Date().toISOString() }),
        (n) => api("DELETE", `/v1/sandboxes/${box.id}/urls/u${String(n).padStart(19, "f")}`),
      ],
      pools: [
        LIMITS.maxPools,
        (n) => ({ shape: `old${n}`, setting: "{}" }),
        (n) => admin("PUT", `/pools?diskGb=${n + 1}`, { min: 0 }),
      ],
    };
    const box = (await api("POST", "/v1/sandboxes")).json;
    for (const [table, [limit, rowAt, ask]] of Object.entries(kinds)) {
      await fill(db, table, limit - 2, rowAt);
      // Otherwise the first request would account for all those rows, while the others wait for its lock.
      await syncHoldings(db, org_id);
      expect([table, outcomesOf(await times(8, ask))]).toEqual([table, { ok: 2, quota_exceeded: 6 }]);
    }
  });

  test("volumes and builds at once share maxStorageGb, and PATCHes at once of an organization all hold", async () => {
    const { api, admin } = await start();
    const limits = { maxStorageGb: 3, maxCpu: 50, maxSandboxes: 40, maxDiskGb: 900, maxCreatesPerMinute: 100 };
    await Promise.all(
      Object.entries(limits).map(([name, value]) => admin("PATCH", "/orgs/default", { [name]: value })),
    );
    expect((await admin("GET", "/orgs/default")).json).toMatchObject(limits);
    await times(4, async (n) => {
      const { id } = (await api("POST", "/v1/builds", { name: `i${n}`, reference: "a.test/a" })).json;
      await api("POST", "/v1/volumes", { name: `v${n}`, sizeGb: 1 });
      await api("GET", `/v1/builds/${id}/log`);
    });
    const kept = [...(await api("GET", "/v1/volumes")).json.items, ...(await api("GET", "/v1/images")).json.items];
    expect(kept).toHaveLength(3);
  });

  test("with 16 builds under way, a refusal leaves no record, and 1,000 newer records don't make room for more", async () => {
    const { api, services } = await start();
    const build = () => api("POST", "/v1/builds", { name: "a", upload: true });
    const first = await times(16, build);
    expect([outcomesOf(await times(20, build)), await countIn(services.db, "builds")]).toEqual([
      { quota_exceeded: 20 },
      16,
    ]);
    const ended = { org_id, name: "a", state: "failed", fingerprint: "", upload_bytes: 0, touched_ms: 0 };
    await fill(services.db, "builds", 1100, (n) => ({ id: `b${n}`, created_ms: Date.now() + 1000, ...ended }));
    expect(outcomesOf(await times(16, build))).toEqual({ quota_exceeded: 16 });
    await api("DELETE", `/v1/builds/${first[0].json.id}`);
    expect([(await build()).outcome, await countIn(services.db, "builds")]).toEqual(["ok", 16 + LIMITS.maxEndedBuilds]);
  });

  test("the oldest revoked keys are forgotten, but never the one that the gateway starts with", async () => {
    const { admin, services } = await start();
    const { db } = services;
    await db.updateTable("api_keys").set({ revoked_at: "2000-01-01T00:00:00.000Z" }).execute();
    await fill(db, "api_keys", LIMITS.maxEndedKeys + 5, (n) =>
      keyRow(`k${n}`, { revoked_at: new Date(1e12 + n).toISOString() }),
    );
    await admin("POST", "/orgs/default/keys");
    const rows = await db.selectFrom("api_keys").select(["id", "name"]).execute();
    expect([countOf(rows.map(({ name }) => name)), rows.filter(({ id }) => /^k\d$/.test(id)).length]).toEqual([
      { bootstrap: 1, k: LIMITS.maxEndedKeys, key: 1 },
      5,
    ]);
  });
});

test("the checkpoints that failed sandboxes leave can't pile up past the limit on snapshots", async () => {
  const { api, node, services } = await startGateway();
  const box = `/v1/sandboxes/${(await api("POST", "/v1/sandboxes")).json.id}`;
  const taken = node.snapshots.get((await api("POST", `${box}/snapshots`)).json.id);
  const lifecycle = { checkpointIntervalMs: 5000 };
  const turnOn = async () =>
    outcomesOf([await api("POST", "/v1/sandboxes", { lifecycle }), await api("PATCH", box, { lifecycle })]);
  expect(await turnOn()).toEqual({ ok: 2 });
  for (let n = 1; n < LIMITS.maxSnapshots; n++)
    await services.directory.snapshots.confirm("n1", { ...taken, id: `t${n}`, kind: "checkpoint" });
  expect(await turnOn()).toEqual({ quota_exceeded: 2 });
  expect((await api("POST", "/v1/sandboxes")).outcome).toBe("ok");
});
