import { Account, Sandbox } from "@kilnbox/sdk";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { expect, inject, test } from "vitest";
import { collect } from "../sdks/typescript/src/http.ts";
import { KILNBOX } from "./support/host.ts";
import { eventually, onClusterOfEachDatabase } from "./support/own-cluster.ts";
import { freePort, startServer } from "./support/servers.ts";
import { sh } from "./support/shared-cluster.ts";
import { ALLOWED_PRIVATE, HOST_ADDRESS, NAMESERVER } from "./support/world.ts";

const shared = { isolation: "shared" };
const small = { ...shared, cpu: 0.1, memoryMb: 256, diskGb: 1 };
const codeOf = (call) =>
  call.then(
    () => "ok",
    ({ code }) => code,
  );

/** In the mock world. It prints each request, and fails the first for each path. */
const RECEIVER = `const seen = new Set();
  require("http").createServer(async (request, response) => {
    const { url, headers } = request;
    console.log(JSON.stringify({ url, headers, body: await require("stream/consumers").text(request) }));
    if (url === "/moved") return response.writeHead(307, { location: "/elsewhere" }).end();
    response.writeHead(seen.has(url) ? 204 : 500).end();
    seen.add(url);
  }).listen(process.argv[1], () => console.log("{}"))`;

async function secondGateway(cluster) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const env = { ...process.env, ...(await cluster.variablesOf("gateway")) };
  const server = await startServer(
    ["bash", "-c", `exec ${KILNBOX} serve gateway --port ${port}`],
    async () => expect((await fetch(`${url}/readyz`)).ok).toBe(true),
    { env },
  );
  return Object.assign(server, { url });
}

onClusterOfEachDatabase(
  () => ({ flags: "--pool shared=2,dedicated=0,hardened=0" }),
  (context) => {
    const limited = async (limits) => {
      await context.cluster.admin.updateOrganization("default", limits);
      const none = Object.fromEntries(Object.keys(limits).map((name) => [name, null]));
      return {
        async [Symbol.asyncDispose]() {
          await context.cluster.admin.updateOrganization("default", none);
          await Promise.all(
            (await Sandbox.list(context.cluster.connection)).map(({ id }) =>
              context.cluster.api("DELETE", `/v1/sandboxes/${id}`),
            ),
          );
        },
      };
    };

    test("no key makes or revokes more power than it has", async () => {
      const { cluster } = context;
      const maker = await cluster.account.createKey({
        scopes: ["keys:write", "usage:read"],
        expiresAt: new Date(Date.now() + 600_000),
      });
      const lesser = new Account({ url: cluster.url, apiKey: maker.secret });
      expect(await lesser.createKey()).toMatchObject({ scopes: maker.scopes, expiresAt: maker.expiresAt });
      const { key: own } = await Sandbox.clusterInfo(cluster.connection);
      const stranger = new Account(await cluster.newTenant());
      expect(
        await Promise.all(
          [
            lesser.createKey({ scopes: ["audit:read"] }),
            lesser.createKey({ expiresAt: "2200-01-01" }),
            lesser.revokeKey(own.id),
            stranger.revokeKey(own.id),
            cluster.account.createKey({ expiresAt: "2001-01-01" }),
          ].map(codeOf),
        ),
      ).toEqual(["forbidden", "forbidden", "forbidden", "not_found", "invalid_request"]);
      await lesser.revokeKey(maker.id);
      expect(await codeOf(lesser.keys())).toBe("unauthenticated");
    });

    test("a second after a key is revoked or expires, no gateway takes it and its streams have ended, and all share one rate limit", async () => {
      const { cluster } = context;
      await using other = await secondGateway(cluster);
      const info = ({ secret }, url = other.url) => codeOf(Sandbox.clusterInfo({ url, apiKey: secret }));
      const key = await cluster.account.createKey({ name: "leaked" });
      const stream = await fetch(`${other.url}/v1/events`, { headers: { authorization: `Bearer ${key.secret}` } });
      const read = stream.text().then(
        () => "ended",
        () => "cut",
      );
      await eventually(async () =>
        expect((await cluster.account.keys()).find(({ id }) => id === key.id).lastUsedAt).toEqual(expect.any(String)),
      );
      expect(await info(key)).toBe("ok");
      await cluster.account.revokeKey(key.id);
      expect(await info(key, cluster.url)).toBe("unauthenticated");
      // This key's expiry shows when a second has passed on the other gateway.
      const brief = await cluster.account.createKey({ expiresAt: new Date(Date.now() + 1000) });
      await eventually(async () => expect(await info(brief)).toBe("unauthenticated"));
      expect([await info(key), await read]).toEqual(["unauthenticated", "cut"]);

      const org = await cluster.admin.createOrganization({ name: "hasty", maxRequestsPerMinute: 4, currency: "EUR" });
      const headers = { authorization: `Bearer ${(await cluster.admin.createKey(org.id)).secret}` };
      const answers = await Promise.all(
        [1, 2, 3, 4, 5].flatMap(() => [cluster.url, other.url]).map((url) => fetch(`${url}/v1/usage`, { headers })),
      );
      const refused = answers.filter(({ status }) => status === 429);
      expect(refused.map((answer) => answer.headers.get("retry-after") > 5)).toEqual(Array(6).fill(true));
      expect([await refused[0].json(), await answers.find(({ ok }) => ok).json()]).toMatchObject([
        { code: "rate_limited", retryable: true },
        { currency: "EUR" },
      ]);
    });

    test("the SDK waits out a rate limit, and creates have one of their own", async () => {
      const { cluster } = context;
      await using _ = await limited({ maxRequestsPerMinute: 60, maxCreatesPerMinute: 1 });
      const box = await cluster.create(shared);
      expect([
        (await cluster.api("POST", "/v1/sandboxes", { body: shared })).json.code,
        await codeOf(box.fork({ count: 2 })),
      ]).toEqual(["rate_limited", "quota_exceeded"]);
      await eventually(async () => {
        const answers = await Promise.all(Array.from({ length: 20 }, () => cluster.api("GET", "/v1/info")));
        expect(answers.map(({ json }) => json.code)).toContain("rate_limited");
      });
      expect(await sh(box, "echo through")).toBe("through");
    });

    test("200 creates at once against a quota of 50 give exactly 50", async () => {
      const { cluster } = context;
      await using _ = await limited({ maxSandboxes: 50 });
      const answers = await Promise.all(
        Array.from({ length: 200 }, () => cluster.api("POST", "/v1/sandboxes", { body: small })),
      );
      const count = (outcome) => answers.filter(({ json }) => (json.code ?? json.state) === outcome).length;
      expect([count("running"), count("quota_exceeded"), (await Sandbox.list(cluster.connection)).length]).toEqual([
        50, 150, 50,
      ]);
    });

    test("quotas of resources and storage hold for an organization and for each value of a label, also after Redis is lost", async () => {
      const { cluster } = context;
      const { account } = cluster;
      await using _ = await limited({ maxMemoryMb: 1024 });
      await account.setLimit({ label: "customer", maxSandboxes: 1, maxStorageGb: 0.000001 });
      await account.setLimit({ label: "customer", value: "big=ger", maxCpu: 0.2 });
      const create = (customer, more) => cluster.create({ ...small, metadata: { customer }, ...more });
      const [a, b, big] = await Promise.all(["a", "b", "big=ger"].map((customer) => create(customer)));
      await a.pause();
      const refusals = async () => {
        const calls = [
          create("a"),
          a.fork(),
          b.update({ metadata: { customer: "a" } }),
          b.snapshot({ name: "large" }),
          create("big=ger", { cpu: 0.2 }),
          big.snapshot({ poolSize: 2 }),
          create("c", { memoryMb: 512 }),
        ];
        return Promise.all(calls.map(codeOf));
      };
      expect(await refusals()).toEqual(Array(7).fill("quota_exceeded"));
      await cluster.kill("redis");
      await eventually(async () => expect(await cluster.admin.nodes()).toHaveLength(1));
      await eventually(async () =>
        expect(await account.quota({ label: "customer", value: "a" })).toMatchObject({
          sandboxes: 1,
          maxSandboxes: 1,
          maxCpu: null,
        }),
      );
      expect(await refusals()).toEqual(Array(7).fill("quota_exceeded"));
      await eventually(async () =>
        expect(await account.quota()).toMatchObject({
          sandboxes: 3,
          cpu: 0.3,
          memoryMb: 768,
          diskGb: 3,
          storedBytes: 0,
        }),
      );
      await b.update({ metadata: { customer: "big=ger" } });
      await create("b");
      expect((await account.limits()).map(({ value }) => value)).toEqual([null, "big=ger"]);
      for (const value of [undefined, "big=ger"]) await account.deleteLimit({ label: "customer", value });
    });

    test("a spend limit pauses what runs under it and refuses new work, until it is raised", async () => {
      const { cluster } = context;
      const { account } = cluster;
      await cluster.admin.createPlan("default", { rates: { sandboxHour: "3600" } });
      await account.setLimit({ label: "user", maxSpend: "1.5" });
      const metadata = { user: "spender" };
      const [spender, other] = await Promise.all(
        [metadata, {}].map((labels) => cluster.create({ ...shared, metadata: labels })),
      );
      await sh(spender, "echo kept >note");
      await eventually(async () => expect((await spender.refresh()).state).toBe("paused"));
      const viaUrl = await Sandbox.fromControlUrl(spender.controlUrl);
      const attempts = [
        spender.resume(),
        spender.pause({ memory: false }),
        spender.commands.run("true"),
        viaUrl.files.read("note"),
        spender.fork(),
        spender.snapshot(),
        cluster.create({ ...shared, metadata }),
      ];
      expect(await Promise.all(attempts.map(codeOf))).toEqual(Array(7).fill("spend_limit_reached"));
      expect([
        (await other.refresh()).state,
        (await account.quota({ label: "user", value: "spender" })).spendLimitReached,
      ]).toEqual(["running", true]);
      const told = await collect(account.events({ metadata, after: 0, follow: false }));
      expect(told.filter(({ type }) => type === "spend_limit.reached")).toHaveLength(1);
      await account.setLimit({ label: "user", value: "spender", maxSpend: "1000" });
      expect(await sh(spender, "cat note")).toBe("kept");

      await using _ = await limited({ maxSpend: "2" });
      await eventually(async () =>
        expect((await Sandbox.list(cluster.connection)).map(({ state }) => state)).toEqual(["paused", "paused"]),
      );
      expect(await codeOf(cluster.create(shared))).toBe("spend_limit_reached");
    });

    test("the audit log says who did what, also while the meter is away, and only to its own organization", async () => {
      const { cluster } = context;
      const [key, reader] = [
        await cluster.admin.createKey("default"),
        await cluster.account.createKey({ scopes: ["sandboxes:read"] }),
      ];
      await cluster.freeze("meter");
      const box = await cluster.create({ ...shared, apiKey: key.secret });
      await (await Sandbox.fromControlUrl(box.controlUrl)).commands.run("echo private-words");
      await box.refresh();
      await cluster.api("DELETE", `/v1/sandboxes/${box.id}`, { key: reader.secret });
      await box.kill();
      const story = async (target) =>
        (await collect(cluster.account.audit({ target })))
          .reverse()
          .map(({ actor, action, outcome }) => [actor.type, actor.id, action, outcome]);
      expect(await story(key.id)).toEqual([["admin", null, "createKey", "ok"]]);
      await eventually(async () =>
        expect((await story(box.id)).sort()).toEqual(
          [
            ["key", key.id, "createSandbox", "ok"],
            ["controlUrl", "first", "exec", "ok"],
            ["key", reader.id, "deleteSandbox", "forbidden"],
            ["key", key.id, "deleteSandbox", "ok"],
          ].sort(),
        ),
      ).finally(() => cluster.kill("meter", "CONT"));
      const all = await collect(cluster.admin.audit());
      expect([all.length > 200, new Set(all.map(({ id }) => id)).size]).toEqual([true, all.length]);
      expect(JSON.stringify(all)).not.toMatch(/private-words|kb_|c1\./);
      expect(await collect(new Account(await cluster.newTenant()).audit({ target: box.id }))).toEqual([]);
    });

    test("every call that a gateway answered before it was killed is in the audit log, as is one that it was running", async () => {
      const { cluster } = context;
      await using box = await cluster.create(shared);
      await using doomed = await secondGateway(cluster);
      const through = Object.assign(Object.create(cluster), { url: doomed.url });
      const exec = (cmd) => through.api("POST", `/v1/sandboxes/${box.id}/exec`, { body: { cmd } });
      const unanswered = exec("touch begun; sleep 600").catch(() => "cut");
      await sh(box, "until [ -e begun ]; do sleep 0.05; done");
      const answers = await Promise.all([1, 2, 3, 4, 5].map(() => exec("true")));
      const created = await through.api("POST", "/v1/sandboxes", { body: shared });
      await doomed[Symbol.asyncDispose]();
      const ids = [...answers, created].map(({ headers }) => headers.get("x-request-id"));
      await eventually(async () => {
        const { items } = (await cluster.api("GET", "/v1/audit")).json;
        expect(ids.map((id) => items.find((entry) => entry.id === id))).toMatchObject([
          ...answers.map(() => ({ action: "exec", outcome: "ok", targets: [box.id] })),
          { action: "createSandbox", outcome: "ok", targets: [created.json.id] },
        ]);
        expect(items.filter(({ outcome }) => outcome === "started")).toMatchObject([
          { action: "exec", targets: [box.id] },
        ]);
      });
      expect(await unanswered).toBe("cut");
      await cluster.api("DELETE", `/v1/sandboxes/${created.json.id}`);
    });

    test("events come in order, once, on a stream that outlasts its gateway", async () => {
      const { cluster } = context;
      await using box = await cluster.create({ ...shared, name: "told" });
      const events = cluster.account.events({ sandboxId: box.id, after: 0 });
      const next = async () => (await events.next()).value;
      expect(await next()).toMatchObject({
        type: "sandbox.created",
        sandboxId: box.id,
        name: "told",
        orgId: "default",
      });
      const { id } = await box.snapshot();
      await box.pause();
      await cluster.kill("gateway");
      await eventually(() => box.resume());
      await box.revert(id);
      await box.kill();
      await cluster.snapshots.delete(id);
      const rest = [await next(), await next(), await next(), await next()];
      await events.return();
      expect(rest.map(({ type }) => type)).toEqual(
        ["paused", "resumed", "reverted", "killed"].map((type) => `sandbox.${type}`),
      );
      const { text } = await cluster.api("GET", `/v1/events?follow=false&sandboxId=${box.id}`, {
        headers: { "last-event-id": rest[2].cursor },
      });
      expect(text.match(/^event: .*/gm)).toEqual(["event: attached", "event: sandbox.killed"]);
      expect(await collect(new Account(await cluster.newTenant()).events({ after: 0, follow: false }))).toEqual([]);
    });

    test("webhooks are signed and retried, and reach no address that a sandbox couldn't", async () => {
      const { cluster, kind } = context;
      const { account } = cluster;
      const port = kind === "SQLite" ? 8201 : 8202;
      await using receiver = await startServer(
        ["nsenter", `--target=${inject("worldPid")}`, "--net", "node", "-e", RECEIVER, String(port)],
        ({ output }) => expect(output).toContain("{}"),
      );
      const outcomes = {
        [`http://a.test:${port}/named?x=1`]: null,
        [`http://${ALLOWED_PRIVATE}:${port}/excepted`]: null,
        "https://api.test/": null,
        "https://forged.test/": expect.stringContaining("ALTNAME"),
        [`http://a.test:${port}/moved`]: "It answered 307.",
        ...Object.fromEntries(
          ["inside.test", "host.test", NAMESERVER, HOST_ADDRESS, "0xa4d0035", "169.254.77.7"].map((host) => [
            `http://${host}:${port}/private`,
            expect.stringContaining("private"),
          ]),
        ),
      };
      const hooks = [];
      for (const url of Object.keys(outcomes))
        hooks.push(await account.createWebhook({ url, types: ["sandbox.created"] }));
      for (const url of [
        "http://localhost/",
        "http://127.1/",
        "http://[::1]/",
        "http://user:word@a.test/",
        "file:///etc/passwd",
        "a.test",
      ])
        expect([url, await codeOf(account.createWebhook({ url }))]).toEqual([url, "invalid_request"]);
      const box = await cluster.create(shared);
      await box.kill();
      await eventually(async () => {
        const listed = await account.webhooks();
        const found = hooks.map(({ id }) => listed.find((each) => each.id === id));
        expect(found.map(({ lastAttemptAt, lastError }) => lastAttemptAt && [lastError])).toEqual(
          Object.values(outcomes).map((error) => [error]),
        );
        expect(found[0].pending).toBe(0);
      });
      const requests = receiver.output
        .trim()
        .split("\n")
        .slice(1)
        .map((line) => JSON.parse(line));
      expect([...new Set(requests.map(({ url }) => url))].sort()).toEqual(["/excepted", "/moved", "/named?x=1"]);
      const tries = requests.filter(({ url }) => url === "/named?x=1");
      const verified = tries.map(({ body, headers }) => new Webhook(hooks[0].secret).verify(body, headers));
      expect(verified).toMatchObject([{ type: "sandbox.created", sandboxId: box.id }, { id: verified[0].id }]);
      expect(() => new Webhook(hooks[1].secret).verify(tries[0].body, tries[0].headers)).toThrow(
        WebhookVerificationError,
      );

      const testId = await account.testWebhook(hooks[0].id);
      expect(await account.resendToWebhook(hooks[0].id, { from: verified[0].at })).toBe(1);
      const timesSent = (id) => receiver.output.split(`"webhook-id":"${id}"`).length - 1;
      const before = requests.filter(({ headers }) => headers["webhook-id"] === verified[0].id).length;
      await eventually(() => expect([timesSent(testId), timesSent(verified[0].id) > before]).toEqual([1, true]));
      for (const { id } of hooks) await account.deleteWebhook(id);
      expect(await account.webhooks()).toEqual([]);
    });
  },
);
