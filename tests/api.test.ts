import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { connect as connectTcp } from "node:net";
import { text } from "node:stream/consumers";
import { openDatabase } from "@kilnbox/database";
import { SandboxEvent } from "@kilnbox/proto";
import { Sandbox, Snapshots } from "@kilnbox/sdk";
import { connect as connectNats } from "@nats-io/transport-node";
import { describe, expect, test, vi } from "vitest";
import { Cluster } from "./support/cluster.ts";
import { onHost, TOP } from "./support/host.ts";
import { cluster, sh } from "./support/shared-cluster.ts";

const shared = { isolation: "shared" };
const post = (body, options) => cluster.api("POST", "/v1/sandboxes", { body, ...options });
const portOf = (service) => /(?:^port |1:)(\d+)/m.exec(readFileSync(`${cluster.dir}/run/${service}.conf`, "utf8"))[1];

describe("keys", () => {
  test("another organization's key gets 404 on every route of a sandbox, as if there were none", async () => {
    await using box = await cluster.create(shared);
    const process = await box.commands.start("sleep 600", { openStdin: true });
    const stranger = await cluster.newTenant();
    const inputs = {
      exec: { cmd: "true" },
      startProcess: { cmd: "true" },
      signalProcess: { signal: "SIGKILL" },
      resizeTerminal: { cols: 1, rows: 1 },
      runCode: { code: "1" },
      chmod: { path: "p", mode: "644" },
      move: { path: "p", to: "q" },
      symlink: { path: "p", to: "q" },
      mkdir: { path: "p" },
      gitClone: { path: "p", url: "u" },
      gitCommit: { path: "p", message: "m" },
      gitCheckout: { path: "p", ref: "r" },
      revertSandbox: { snapshot: "s" },
      resizeSandbox: { cpu: 1 },
      setEgress: { allow: [] },
      setPort: { public: true },
      resizeScreen: { width: 800, height: 600 },
      actOnDesktop: { actions: [{ action: "screenshot" }] },
      startAgentSession: { agent: "claude" },
      promptAgent: { text: "t" },
      answerAgentPermission: { allow: true },
      writeClipboard: { text: "t" },
      replaceInFile: { path: "p", oldText: "a", newText: "b" },
    };
    const queries = { searchFiles: "&pattern=root", globFiles: "&glob=*" };
    const { paths } = (await cluster.api("GET", "/openapi.json")).json;
    const routes = Object.entries(paths)
      .filter(([path]) => path.startsWith("/v1/sandboxes/{id}"))
      .flatMap(([path, methods]) =>
        Object.entries(methods).map(([method, { operationId }]) => ({ path, method, operationId })),
      );
    expect(routes.length).toBeGreaterThanOrEqual(55);
    for (const { path, method, operationId } of routes) {
      const url =
        path
          .replace("{id}", box.id)
          .replace("{processId}", process.id)
          .replace(/{port}|{windowId}/, "80")
          .replace("{recordingId}", `v${"0".repeat(19)}`) +
        (path.includes("files") && method !== "post" ? `?path=/etc/passwd${queries[operationId] ?? ""}` : "");
      const { status, json } = await cluster.api(method.toUpperCase(), url, {
        key: stranger.apiKey,
        body: inputs[operationId] ?? (path.includes("/git/") ? { path: "p" } : undefined),
      });
      expect([operationId, status, json.code]).toEqual([operationId, 404, "sandbox_not_found"]);
    }
    expect(await Sandbox.list(stranger)).toEqual([]);
    await Sandbox.killAll({ ...stranger, state: "running" });
    expect((await process.info()).exit).toBe(null);
  });

  test("each kind of key opens only its own routes", async () => {
    const cases = [
      ["/v1/sandboxes", "", 401, "unauthenticated"],
      ["/v1/sandboxes", `kb_${"0".repeat(48)}`, 401, "unauthenticated"],
      ["/v1/sandboxes", cluster.adminKey, 403, "forbidden"],
      ["/v1/admin/orgs", cluster.apiKey, 403, "forbidden"],
      ["/v1/admin/orgs", cluster.adminKey, 200],
      ["/healthz", "", 200],
      ["/readyz", "", 200],
    ];
    for (const [path, key, status, code] of cases) {
      const answer = await cluster.api("GET", path, { key });
      expect([path, answer.status, answer.json.code]).toEqual([path, status, code]);
    }
  });

  test("no key's secret is in the database or a log", async () => {
    const { apiKey } = await cluster.newTenant();
    await cluster.api("GET", "/v1/info", { key: apiKey });
    const secrets = [apiKey, cluster.apiKey, cluster.adminKey, cluster.redisPassword, cluster.secretKey];
    const search = (words) =>
      onHost(
        `grep -rlF ${words.map((word) => `-e ${word}`).join(" ")} ${cluster.path("database")} ${cluster.path("logs")}; true`,
      );
    expect(await search(["bootstrap"])).not.toBe("");
    expect(await search(secrets)).toBe("");
  });

  test("a repeated request for a key gives the same key", async () => {
    const request = { key: cluster.adminKey, headers: { "idempotency-key": randomUUID() } };
    const [first, second] = [
      await cluster.api("POST", "/v1/admin/orgs/default/keys", request),
      await cluster.api("POST", "/v1/admin/orgs/default/keys", request),
    ];
    expect(second.json).toEqual(first.json);
    expect((await cluster.api("GET", "/v1/info", { key: first.json.secret })).json.organization.id).toBe("default");
  });

  test("Redis and NATS each demand credentials", async () => {
    expect(await text(connectTcp(portOf("redis"), "127.0.0.1").end("PING\r\n"))).toContain("NOAUTH");
    await expect(connectNats({ servers: `127.0.0.1:${portOf("nats")}` })).rejects.toMatchObject({
      name: "AuthorizationError",
    });
  });
});

describe("input", () => {
  test.each([
    [{ colour: "red" }, '"colour"'],
    [{ lifecycle: { idle: 5 } }, '"lifecycle.idle"'],
    [{ gpus: 1 }, '"gpus"'],
    [{ egress: { allow: ["a b"] } }, '"a b"'],
    [{ isolation: "hardened", egress: { allow: ["a.test"] } }, "hardened"],
    [{ cpu: "2" }, '"cpu"'],
    [{ memoryMb: 1 }, '"memoryMb"'],
    [{ isolation: "none" }, "dedicated"],
    [{ env: { "A=B": "c" } }, "variable's name"],
    [{ env: { A: "b\0" } }, "NUL"],
    [{ metadata: { a: "\ud800" } }, "Unicode"],
    [{ lifecycle: { onTimeout: "sleep" } }, '"lifecycle.onTimeout"'],
    [{ memory: false }, "fromSnapshot"],
    ['{"env": {"__proto__": "x"}}', "__proto__"],
    ["{not json", "JSON"],
    ["[]", "object"],
  ])("%j is a 400 that names the fault", async (body, fault) => {
    const { status, json, headers } = await post(body);
    expect(headers.get("content-type")).toBe("application/problem+json");
    expect([status, json]).toEqual([
      400,
      {
        type: "about:blank",
        title: "Bad Request",
        status: 400,
        code: "invalid_request",
        retryable: false,
        requestId: headers.get("x-request-id"),
        detail: expect.stringContaining(fault),
      },
    ]);
  });

  test("other refusals have their own codes", async () => {
    await using box = await cluster.create(shared);
    const exec = (body) => cluster.api("POST", `/v1/sandboxes/${box.id}/exec`, { body });
    const answers = [
      [await post({ image: "nothing" }), "image_not_found"],
      [await post({ memoryMb: 65_536, diskGb: 512, cpu: 32, placement: { region: "moon" } }), "placement_unmet"],
      [await post({ placement: { labels: { rack: "b" } } }), "placement_unmet"],
      [await post(`"${"x".repeat(5_000_000)}"`), "payload_too_large"],
      [await exec({ cmd: "true", argv: ["true"] }), "invalid_request"],
      [await exec({ cmd: "cat", stdin: "not base64!", encoding: "base64" }), "invalid_request"],
      [await cluster.api("GET", "/v1/sandboxes?stat=running"), "invalid_request"],
      [await cluster.api("GET", `/v1/sandboxes/${box.id}/files?path=%FF`), "invalid_request"],
      [await cluster.api("DELETE", "/v1/sandboxes"), "invalid_request"],
      [await cluster.api("GET", `/v1/sandboxes/${box.id}/processes/pnone`), "process_not_found"],
      [await cluster.api("GET", "/v1/nothing"), "not_found"],
    ];
    expect(answers.map(([{ json }]) => json.code)).toEqual(answers.map(([, code]) => code));
    expect((await exec({ cmd: "cat", stdin: "é" })).json.stdout).toBe("é");
  });

  test("the OpenAPI document describes what is really answered", async () => {
    const { json: document } = await cluster.api("GET", "/openapi.json");
    const {
      json: { controlUrl: _, ...box },
    } = await post(shared);
    const { json: result } = await cluster.api("POST", `/v1/sandboxes/${box.id}/exec`, { body: { cmd: "true" } });
    await cluster.api("DELETE", `/v1/sandboxes/${box.id}`);
    expect(document.openapi).toBe("3.1.0");
    expect(document).toEqual(JSON.parse(readFileSync(`${TOP}openapi.json`, "utf8")));
    expect(Object.keys(box).sort()).toEqual(document.components.schemas.Sandbox.required.sort());
    expect(Object.keys(result).sort()).toEqual(document.components.schemas.ExecResult.required.sort());
    expect(document.components.schemas.CreateSandbox.additionalProperties).toBe(false);
  });
});

describe("sandboxes", () => {
  test("creates with one Idempotency-Key make one sandbox", async () => {
    const request = { headers: { "idempotency-key": randomUUID() } };
    const answers = await Promise.all(Array.from({ length: 8 }, () => post({ ...shared, cpu: 0.5 }, request)));
    expect(new Set(answers.map(({ status, json }) => `${status} ${json.state} ${json.id}`))).toEqual(
      new Set([`201 running ${answers[0].json.id}`]),
    );
    expect((await post(shared, request)).json.code).toBe("idempotency_mismatch");
    await cluster.api("DELETE", `/v1/sandboxes/${answers[0].json.id}`);
  });

  test("a sandbox reports its runtime, and a create can demand one", async () => {
    await using box = await cluster.create({ ...shared, runtime: "runc" });
    expect([box.info.runtime, (await box.refresh()).runtime]).toEqual(["runc", "runc"]);
    const wrong = cluster.create({ isolation: "dedicated", runtime: "runc" });
    await expect(wrong).rejects.toMatchObject({ code: "placement_unmet" });
  });

  test("a list is filtered and paged, a delete can be repeated, and a name is free again after it", async () => {
    const metadata = { batch: randomUUID() };
    const boxes = [];
    for (const name of ["a", "b", "c"])
      boxes.unshift(
        await cluster.create({ ...shared, name, metadata, placement: { region: "test", labels: { rack: "a" } } }),
      );
    const page = async (rest) =>
      (await cluster.api("GET", `/v1/sandboxes?metadata.batch=${metadata.batch}&${rest}`)).json;
    const first = await page("limit=2");
    expect(first.items).toEqual([boxes[0].info, boxes[1].info]);
    expect(await page(`limit=2&cursor=${first.nextCursor}`)).toEqual({ items: [boxes[2].info], nextCursor: null });
    await expect(cluster.create({ ...shared, name: "a" })).rejects.toMatchObject({ code: "name_taken" });

    await boxes[2].kill();
    await boxes[2].kill();
    await expect(boxes[2].commands.run("true")).rejects.toMatchObject({ code: "not_running" });
    expect((await page("state=killed")).items).toMatchObject([{ name: "a", reason: "It was deleted." }]);
    await cluster.create({ ...shared, name: "a", metadata });
    await Sandbox.killAll({ ...cluster.connection, metadata });
    expect((await page("")).items).toEqual([]);
  });

  test("one that only the catalogue knows, as it moves, is something to retry for, and only to its own organization", async () => {
    const db = await openDatabase(`sqlite:${cluster.dir}/database/kilnbox.db`);
    const row = { id: "moving", kind: "sandbox", org_id: "default", node_id: "elsewhere", state: "asleep", epoch: 1 };
    await db
      .insertInto("saved")
      .values({ ...row, version: 1, arrived: 0, recovered: 0, wake: 0, changed_ms: 0 })
      .execute();
    const ask = async (key) => (await cluster.api("GET", "/v1/sandboxes/moving", { key })).json.code;
    const codes = [await ask(cluster.apiKey), await ask((await cluster.newTenant()).apiKey)];
    await db
      .deleteFrom("saved")
      .where("id", "=", "moving")
      .execute()
      .finally(() => db.destroy());
    expect(codes).toEqual(["unavailable", "sandbox_not_found"]);
  });

  test("a delete ends the calls that are under way", async () => {
    const box = await cluster.create(shared);
    const waiting = box.commands.run("sleep 600").catch((error) => error);
    await expect.poll(async () => (await box.commands.list()).length).toBe(1);
    await box.kill();
    expect(await waiting).toMatchObject({ code: "not_running" });
  });

  test("the caller's trace reaches the node's event on NATS", async () => {
    const nats = await cluster.connectNats();
    const events = nats.subscribe("kilnbox.v1.node.*.sandbox");
    await nats.flush();
    const traceId = randomUUID().replaceAll("-", "");
    await using box = await cluster.create({
      ...shared,
      env: { SECRET: "hush" },
      headers: { traceparent: `00-${traceId}-00f067aa0ba902b7-01` },
    });
    const { value: message } = await events[Symbol.asyncIterator]().next();
    await nats.close();
    expect(SandboxEvent.decode(message.data)).toMatchObject({ spec: { id: box.id }, status: { state: "running" } });
    expect(message.headers.get("traceparent")).toBe(`00-${traceId}-00f067aa0ba902b7-01`);
    expect(Buffer.from(message.data).includes("hush")).toBe(false);
  });

  test("a node that runs containers serves no second organization", async () => {
    const stranger = await cluster.newTenant();
    await expect(Sandbox.create(stranger)).rejects.toMatchObject({
      code: "placement_unmet",
      message: expect.stringContaining("--multi-tenant"),
    });
    expect((await Sandbox.clusterInfo(stranger)).authority).toBe(null);
  });

  test("a warm instance that dies is replaced, and never handed out", async () => {
    await expect.poll(() => cluster.poolsAreFull()).toBe(true);
    const warmSlots = `for slot in ${cluster.path("nodes/1/plots")}/*; do grep -rqs "$(basename "$slot")" ${cluster.path("nodes/1/sandboxes")} || basename "$slot"; done`;
    const doomed = (await onHost(warmSlots)).split("\n");
    await onHost(`kill -KILL $(grep -lE '/(${doomed.join("|")})' /proc/[0-9]*/cgroup 2>/dev/null | cut -d/ -f3)`);
    await expect
      .poll(async () => (await onHost(warmSlots)).split("\n").filter((id) => !doomed.includes(id)))
      .toHaveLength(3);
    await using box = await cluster.create();
    expect(doomed).not.toContain(await sh(box, "hostname"));
  });
});

test("a multi-tenant cluster of two nodes gives only microVMs, and holds to quotas and to its capacity", async () => {
  const cpu = 2 / Number(await onHost("nproc"));
  await using fleet = await Cluster.start(
    `--multi-tenant --nodes 2 --pool dedicated=0,hardened=0 --overcommit cpu=${cpu}`,
  );
  const [small, large] = [await fleet.newTenant(3), await fleet.newTenant(50)];
  expect((await Sandbox.clusterInfo(small)).authority.shared.isolation).toBe("microvm");

  const outcomes = await Promise.allSettled(Array.from({ length: 12 }, () => Sandbox.create({ ...small, ...shared })));
  const boxes = outcomes.flatMap(({ value }) => value ?? []);
  expect(boxes.map(({ info }) => [info.isolation, info.authority.isolation, info.start])).toEqual(
    Array(3).fill(["dedicated", "microvm", "snapshot"]),
  );
  expect(new Set(outcomes.map(({ reason }) => reason?.code))).toEqual(new Set([undefined, "quota_exceeded"]));
  expect(new Set(boxes.map(({ info }) => info.node)).size).toBe(2);

  await Sandbox.create(large);
  const full = await fleet.api("POST", "/v1/sandboxes", { key: large.apiKey });
  expect([full.status, full.json.code, full.json.retryable, full.headers.get("retry-after")]).toEqual([
    503,
    "no_capacity",
    true,
    "1",
  ]);
  // The SDK's retries find the room once there is some.
  const fetches = vi.spyOn(globalThis, "fetch");
  const refused = vi
    .waitUntil(() => fetches.mock.settledResults.some(({ value }) => value?.status === 503), {
      timeout: 60_000,
      interval: 10,
    })
    .finally(() => fetches.mockRestore());
  const [late] = await Promise.all([Sandbox.create(large), refused.then(() => boxes[0].kill())]);
  expect(await sh(late, "echo in")).toBe("in");

  // A paused sandbox and a snapshot's pool count against the quota, and only a running sandbox against the node.
  await boxes[1].pause();
  await boxes[1].snapshot({ name: "mine", poolSize: 1 });
  const quota = { code: "quota_exceeded" };
  await expect(Sandbox.create(small)).rejects.toMatchObject(quota);
  await expect(boxes[1].fork()).rejects.toMatchObject(quota);
  await expect(new Snapshots(small).update("mine", { poolSize: 2 })).rejects.toMatchObject(quota);
  await Sandbox.create(large);
  const resume = await fleet.api("POST", `/v1/sandboxes/${boxes[1].id}/resume`, { key: small.apiKey });
  expect([resume.json.code, (await boxes[1].refresh()).state]).toEqual(["no_capacity", "paused"]);

  const [{ id }] = await new Snapshots(small).list();
  const theirs = new Snapshots(large);
  for (const call of [
    theirs.get(id),
    theirs.get("mine"),
    theirs.update(id, { poolSize: 0 }),
    theirs.delete(id),
    late.revert(id),
    Sandbox.create({ ...large, fromSnapshot: id }),
  ].map((call) => call.catch((error) => error)))
    expect((await call).code).toBe("snapshot_not_found");
  expect(await theirs.list()).toEqual([]);
});
