import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { Sandbox, Secrets } from "@kilnbox/sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Cluster } from "./support/cluster.ts";
import { onHost, TOP } from "./support/host.ts";
import { eventually } from "./support/own-cluster.ts";
import { startPrometheus } from "./support/servers.ts";
import { sh } from "./support/shared-cluster.ts";
import { startJaeger, startTraceReceiver } from "./support/trace-receiver.ts";

/** As infra/monitoring/prometheus.yml expects. */
const METRICS_PORTS = [7420, 7421, 7422, 7423];
const caller = { traceId: randomBytes(16).toString("hex"), id: randomBytes(8).toString("hex") };
let receiver;
let cluster;

beforeAll(async () => {
  receiver = await startTraceReceiver();
  const env = `OTEL_EXPORTER_OTLP_ENDPOINT=${receiver.url} OTEL_EXPORTER_OTLP_HEADERS=x-tenant=ops OTEL_RESOURCE_ATTRIBUTES=site=lab OTEL_BSP_SCHEDULE_DELAY=200 OTEL_METRIC_EXPORT_INTERVAL=2000 KILNBOX_LOG_LEVEL=debug`;
  cluster = await Cluster.start(`--pool shared=1,dedicated=1,hardened=0 --metrics-port ${METRICS_PORTS[0]}`, { env });
});
afterAll(async () => {
  await cluster?.purge();
  receiver.stop();
});

const spansOf = (traceId) => receiver.spans.filter((span) => span.traceId === traceId);

/** Each span as the names that lead to it from the caller's. One whose parent is missing starts with a question mark. */
function pathsIn({ traceId, id }) {
  const spans = spansOf(traceId);
  const pathTo = (spanId) => {
    const span = spans.find((each) => each.id === spanId);
    if (!span) return spanId === id ? [] : ["?"];
    return [
      ...pathTo(span.parentId),
      `${span.localEndpoint.serviceName.replace("kilnbox-", "")}: ${span.name.replace("kilnbox.node.v1.NodeService/", "")}`,
    ];
  };
  return spans.map((span) => pathTo(span.id).join(" > "));
}

test("a create and a command are one trace, from the caller's span to the guest and the meter, and the logs name it", async () => {
  const box = await cluster.create({ headers: { traceparent: `00-${caller.traceId}-${caller.id}-01` } });
  expect(await sh(box, "echo traced")).toBe("traced");
  await box.pause();
  await box.resume();
  await box.kill();
  const through = (route, call) => `gateway: POST /v1/sandboxes${route} > gateway: ${call} > node: ${call}`;
  const create = through("", "CreateSandbox");
  await eventually(() => {
    const paths = pathsIn(caller);
    expect(paths).toEqual(
      expect.arrayContaining([
        "gateway: POST /v1/sandboxes > gateway: redis reserve",
        `${create} > node: start`,
        `${create} > controller: process sandbox event`,
        `${create} > node: publish usage > meter: record usage`,
        `${through("/{id}/exec", "Exec")} > node: guest call`,
        `${through("/{id}/pause", "PauseSandbox")} > node: save`,
        `${through("/{id}/resume", "ResumeSandbox")} > node: restore`,
        expect.stringMatching(/^gateway: DELETE .* meter: record usage$/),
      ]),
    );
    expect(paths.filter((path) => path.startsWith("?"))).toEqual([]);
  });
  expect(spansOf(caller.traceId).find(({ name }) => name === "start").tags).toMatchObject({
    "kilnbox.start": "pool",
    site: "lab",
  });
  expect(receiver.headers["x-tenant"]).toBe("ops");
  for (const service of ["gateway", "node-1"]) {
    const lines = (await onHost(`cat ${cluster.path(`logs/${service}.log`)}`))
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(lines.map(({ traceId }) => traceId)).toContain(caller.traceId);
  }
});

test.skipIf(!process.env.KILNBOX_TEST_JAEGER)(
  "Jaeger, which takes micromamba to install, shows that trace as connected",
  async () => {
    await using jaeger = await startJaeger();
    const spans = spansOf(caller.traceId);
    await jaeger.send([
      {
        ...caller,
        name: "agent",
        timestamp: Math.min(...spans.map(({ timestamp }) => timestamp)),
        duration: 1,
        localEndpoint: { serviceName: "caller" },
      },
      ...spans,
    ]);
    await eventually(async () => expect((await jaeger.trace(caller.traceId)).spans).toHaveLength(spans.length + 1));
    const shown = await jaeger.trace(caller.traceId);
    expect(
      shown.spans.filter(({ references }) => references.length === 0).map(({ operationName }) => operationName),
    ).toEqual(["agent"]);
    expect(shown.spans.flatMap(({ warnings }) => warnings ?? []).filter((warning) => /parent/.test(warning))).toEqual(
      [],
    );
    expect(new Set(Object.values(shown.processes).map(({ serviceName }) => serviceName))).toEqual(
      new Set(["caller", ...["gateway", "node", "controller", "meter"].map((name) => `kilnbox-${name}`)]),
    );
  },
);

test("a request with no traceparent starts a trace, one that isn't sampled exports none, and upkeep makes none", async () => {
  const traceIdOf = async (headers) =>
    (await cluster.api("GET", "/v1/sandboxes/none", { headers })).headers.get("x-trace-id");
  const unsampled = await traceIdOf({ traceparent: `00-${"a".repeat(32)}-${"b".repeat(16)}-00` });
  const fresh = await traceIdOf({ traceparent: "nonsense" });
  await eventually(() =>
    expect(pathsIn({ traceId: fresh })).toContain("gateway: GET /v1/sandboxes/{id} > gateway: redis read"),
  );
  expect([unsampled, spansOf(unsampled)]).toEqual(["a".repeat(32), []]);
  expect(receiver.spans.filter(({ parentId, tags }) => !parentId && !tags["http.route"])).toEqual([]);
});

test("Prometheus scrapes every service and loads the rules, and all that they and the dashboard ask for exists", async () => {
  await using prometheus = await startPrometheus();
  const query = (text) => prometheus.api(`query?query=${encodeURIComponent(text)}`);
  await eventually(async () => {
    const up = (await query("up == 1")).data.result.map(({ metric }) => metric.service);
    expect(up.sort()).toEqual(["controller", "gateway", "meter", "node", "worker"]);
    const { groups } = (await prometheus.api("rules")).data;
    expect(new Set(groups[0].rules.map(({ health, state }) => `${health} ${state}`))).toEqual(new Set(["ok inactive"]));
  });
  const { panels } = JSON.parse(readFileSync(`${TOP}/infra/monitoring/dashboard.json`, "utf8"));
  const expressions = [
    ...panels.flatMap(({ targets }) => targets.map(({ expr }) => expr.replaceAll("$__rate_interval", "1m"))),
    ...(await prometheus.api("rules")).data.groups[0].rules.map((rule) => rule.query),
  ];
  for (const expression of expressions)
    expect([expression, (await query(expression)).status]).toEqual([expression, "success"]);
  const { data: names } = await prometheus.api("label/__name__/values");
  expect(
    expressions
      .join()
      .match(/\b(kilnbox|process)_\w+/g)
      .filter((name) => !names.includes(name)),
  ).toEqual([]);
  const value = async (text) => Number((await query(text)).data.result[0].value[1]);
  expect([
    await value('kilnbox_pool_claims_total{result="hit"}'),
    await value('kilnbox_sandbox_start_seconds_count{kind="resume"}'),
  ]).toEqual([1, 1]);

  await cluster.freeze("meter");
  await eventually(async () =>
    expect(
      (await prometheus.api("alerts")).data.alerts.map(({ labels }) => [labels.alertname, labels.service]),
    ).toEqual([["KilnboxServiceDown", "meter"]]),
  ).finally(() => cluster.kill("meter", "CONT"));
});

test("every service sends its metrics over OTLP too", async () => {
  const names = ["http_request_seconds", "nodes", "meter_readings_total", "sandbox_start_seconds"];
  await eventually(() => expect(names.filter((name) => !receiver.metrics.includes(`kilnbox_${name}`))).toEqual([]));
});

test("no secret, token or guest's output is in a span, a metric or a log", async () => {
  await new Secrets(cluster.connection).set("model", { value: "canary-secret", hosts: ["a.test"] });
  const { secret: webhookSecret } = await cluster.account.createWebhook({ url: "http://missing.test/canary-url" });
  const box = await cluster.create({ isolation: "shared", env: { A: "canary-env" }, secrets: [{ name: "model" }] });
  const inside = await Sandbox.fromControlUrl(box.controlUrl);
  await inside.commands.run("echo canary-output; echo $A >&2; exit 1", { stdin: "canary-input" });
  await inside.files.read("canary-path").catch(() => {});
  await box.runCode("canary_code", { language: "bash" });
  const { url, token } = await box.previewUrl(8080);
  await fetch(`${cluster.url}/v1/control/${token}/canary-route`);
  await onHost(`curl -s '${url}'`);
  const headers = { traceparent: `00-${"c".repeat(32)}-${"d".repeat(16)}-01` };
  await cluster.api("DELETE", `/v1/sandboxes/${box.id}`, { headers });
  await eventually(() => expect(spansOf("c".repeat(32)).map(({ name }) => name)).toContain("record usage"));

  const metrics = await Promise.all(
    METRICS_PORTS.map(async (port) => (await fetch(`http://127.0.0.1:${port}/metrics`)).text()),
  );
  const logs = await onHost(`cat ${cluster.path("logs")}/*`);
  const secrets = [
    "canary",
    token.slice(-20),
    box.controlUrl.slice(-20),
    webhookSecret.slice(6),
    ...["apiKey", "adminKey", "redisPassword", "secretKey"].map((name) => cluster[name]),
  ];
  expect([receiver.raw, logs].map((text) => text.includes(box.id))).toEqual([true, true]);
  for (const text of [receiver.raw, receiver.metrics, logs, ...metrics])
    expect(secrets.filter((secret) => text.includes(secret))).toEqual([]);
  expect(metrics.join()).not.toContain(box.id);
});
