import { randomUUID } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { Account } from "@kilnbox/sdk";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, test, vi } from "vitest";
import { collect } from "../sdks/typescript/src/http.ts";
import { billionths, HOUR, sumOf } from "./support/databases.ts";
import { onHost, quote, SCRATCH, TOP } from "./support/host.ts";
import { STRIPE_KEY, startStripe } from "./support/mock-stripe.ts";
import { untilNodesReach } from "./support/node-clock.ts";
import { eventually, onClusterOfEachDatabase } from "./support/own-cluster.ts";
import { refusal } from "./support/refusal.ts";
import { scaled } from "./support/scale.ts";
import { sh } from "./support/shared-cluster.ts";
import { RUNTIME_TIERS } from "./support/tiers.ts";

const shared = { isolation: "shared" };

/** The test's own clock for one sandbox. A usage interval began and ended somewhere within the calls that began and ended it. */
class Stopwatch {
  intervals = [];
  async start(call) {
    const before = performance.now();
    const result = await call();
    this.intervals.push({ before, after: performance.now() });
    return result;
  }
  async stop(call) {
    const interval = this.intervals.at(-1);
    interval.least = (performance.now() - interval.after) / 1000;
    await call();
    interval.most = (performance.now() - interval.before) / 1000;
  }
}

async function settings(context, undo) {
  context.stripe = await startStripe();
  context.offsetFile = `${SCRATCH}/kilnbox-clock-${randomUUID()}`;
  undo.push(context.stripe[Symbol.dispose], () => rmSync(context.offsetFile, { force: true }));
  const preload = quote(`--import=${new URL("tests/support/stepped-clock.mjs", `file://${TOP}`)}`);
  return {
    flags: `--pool shared=2,dedicated=1,hardened=0 --stripe-url ${context.stripe.url} --stripe-period 2s`,
    env: `KILNBOX_STRIPE_KEY=${STRIPE_KEY} CLOCK_OFFSET_FILE=${context.offsetFile} NODE_OPTIONS=${preload}`,
  };
}

onClusterOfEachDatabase(settings, (context) => {
  const eventsOf = (sandboxId) => collect(context.cluster.account.events({ sandboxId, after: 0, follow: false }));
  const linesOf = async (filter) => {
    const text = await new Response(await context.cluster.account.exportUsage({ ...filter, format: "jsonl" })).text();
    return text
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  };
  const untilTold = (box, type) => eventually(async () => expect((await eventsOf(box.id)).at(-1)?.type).toBe(type));

  /** Interval by interval, to a tenth of a second. */
  async function expectBilledAsTimed(box, { intervals }) {
    await untilTold(box, "sandbox.killed");
    const starts = (await eventsOf(box.id)).filter(({ type }) => /created|resumed/.test(type));
    const billed = starts.map(() => 0);
    for (const { from, seconds } of await linesOf({ sandboxId: box.id }))
      billed[starts.findLastIndex(({ at }) => at <= from)] += seconds;
    expect(billed).toHaveLength(intervals.length);
    for (const [index, { least, most }] of intervals.entries()) {
      expect(billed[index]).toBeGreaterThan(least - 0.1);
      expect(billed[index]).toBeLessThan(most + 0.1);
    }
  }

  test("running time, CPU and egress are measured on every runtime, while the pool and a pause cost nothing", async () => {
    const { cluster } = context;
    await cluster.admin.createPlan("default", { rates: { sandboxHour: "3600" } });
    const measure = async (isolation) => {
      const watch = new Stopwatch();
      const box = await watch.start(() => cluster.create({ isolation }));
      await eventually(async () => expect((await box.usage()).seconds).toBeGreaterThan(0));
      const idle = await box.metrics();
      await sh(
        box,
        "head -c 30M /dev/zero | tee /root/big /dev/shm/{a,b} >/dev/shm/c; sync; head -c 3M /root/big | curl -sS --data-binary @- a.test",
      );
      const burner = await box.commands.start("while :; do :; done");
      await eventually(async () => {
        const { cpuUsed, memoryUsedBytes, diskUsedBytes } = await box.metrics();
        expect(Math.min(memoryUsedBytes - idle.memoryUsedBytes, diskUsedBytes - idle.diskUsedBytes)).toBeGreaterThan(
          20e6,
        );
        expect([cpuUsed > 0.03, (await box.usage()).usedCpuSeconds > 1]).toEqual([true, true]);
      });
      await burner.kill();
      await watch.stop(() => box.pause());
      expect(await box.metrics()).toMatchObject({ cpuUsed: null, memoryUsedBytes: null, memoryMb: 2048 });
      await untilNodesReach(cluster, Date.parse(box.info.pausedAt) + 1000);
      await watch.start(() => box.resume());
      await watch.stop(() => box.kill());
      await expectBilledAsTimed(box, watch);
      const usage = await box.usage();
      expect(usage).toMatchObject({
        cost: String(usage.seconds),
        provisionedCpuSeconds: usage.seconds,
        currency: "USD",
      });
      expect(usage.usedCpuSeconds).toBeLessThan(usage.seconds + 0.2);
      expect(usage.egressBytes / (3 * 2 ** 20)).toBeCloseTo(1.05, 0.7);
      return box.id;
    };
    const ids = await Promise.all(RUNTIME_TIERS.map(measure));
    const { items } = await cluster.account.usage({ groupBy: ["sandbox"] });
    expect(items.map(({ sandboxId }) => sandboxId).sort()).toEqual(ids.sort());
  });

  test("usage keeps the key and the labels that it had, each child has its own, and a snapshot is billed for its bytes", async () => {
    const { cluster } = context;
    const key = await cluster.account.createKey();
    await using box = await cluster.create({ ...shared, apiKey: key.secret, metadata: { team: "a" } });
    const snapshot = await box.snapshot();
    await box.update({ metadata: { team: "b" } });
    const [child] = await box.fork();
    await cluster.snapshots.delete(snapshot.id);
    await Promise.all([box.kill(), child.kill()]);
    await Promise.all([box, child].map((each) => untilTold(each, "sandbox.killed")));
    const { items } = await cluster.account.usage({ keyId: key.id, groupBy: ["sandbox", "metadata.team"] });
    expect(items.map((item) => [item.sandboxId ?? item.snapshotId, item.metadata.team])).toEqual([
      [box.id, "a"],
      [snapshot.id, "a"],
      [box.id, "b"],
      [child.id, "b"],
    ]);
    const stored = (await linesOf({ keyId: key.id })).filter(({ kind }) => kind === "snapshot");
    for (const { from, to, storedByteSeconds, seconds } of stored)
      expect([storedByteSeconds, seconds]).toEqual([
        (snapshot.sizeBytes * (Date.parse(to) - Date.parse(from))) / 1000,
        0,
      ]);
    expect((await new Account(await cluster.newTenant()).usage({ sandboxId: box.id })).items).toMatchObject([
      { seconds: 0 },
    ]);
  });

  test("a start that fails frees its quota, and costs nothing", async () => {
    const { cluster } = context;
    await using source = await cluster.create(shared);
    const { id } = await source.snapshot();
    await onHost(`rm ${cluster.path(`nodes/1/generations/${id}`)}/*.raw`);
    const metadata = { doomed: "yes" };
    await expect(cluster.create({ fromSnapshot: id, metadata })).rejects.toMatchObject({ code: "snapshot_damaged" });
    await cluster.snapshots.delete(id);
    await eventually(async () =>
      expect(await collect(cluster.account.events({ metadata, after: 0, follow: false }))).toMatchObject([
        { type: "sandbox.failed" },
      ]),
    );
    expect([await linesOf({ metadata }), (await cluster.account.quota()).sandboxes]).toEqual([[], 1]);
  });

  test("one whose status is polled is billed until its idle timeout, and one with a quiet job until after that", async () => {
    const [idleMs, jobSeconds] = [scaled(1500, 10_000), scaled(3, 60)];
    const timed = async (job) => {
      const watch = new Stopwatch();
      const box = await watch.start(() => context.cluster.create({ ...shared, lifecycle: { idleTimeoutMs: idleMs } }));
      if (job) await sh(box, job);
      const interval = Object.assign(watch.intervals[0], { least: 0 });
      await eventually(async () => {
        const askedMs = performance.now();
        await Promise.all([box.metrics(), box.usage(), box.refresh()]);
        if (box.info.state === "running") interval.least = (askedMs - interval.after) / 1000;
        expect(box.info.state).toBe("paused");
      });
      interval.most = (performance.now() - interval.before) / 1000;
      await box.kill();
      await expectBilledAsTimed(box, watch);
      return (await box.usage()).seconds;
    };
    const [polled, busy] = await Promise.all([timed(), timed(`sleep ${jobSeconds}`)]);
    expect([polled > idleMs / 1000 - 0.1, busy > idleMs / 1000 + jobSeconds - 0.1]).toEqual([true, true]);
  });

  test("Stripe gets each customer's whole cost, once, though an answer is lost or it refuses", async () => {
    const { cluster, stripe } = context;
    await cluster.admin.createPlan("default", { rates: { sandboxHour: "3600" } });
    await cluster.admin.updateOrganization("default", { stripeCustomerId: "cus_own", stripeCustomerLabel: "payer" });
    stripe.faults.push("silent", 503);
    const boxes = await Promise.all(
      [{}, { payer: "cus_theirs" }].map((metadata) => cluster.create({ ...shared, metadata })),
    );
    // Longer than one of Stripe's periods.
    for (const box of boxes) await eventually(async () => expect((await box.usage()).seconds).toBeGreaterThan(2));
    await Promise.all(boxes.map((box) => box.kill()));
    await eventually(async () =>
      expect((await cluster.admin.ledger()).unsentToStripe.map(({ error }) => error)).toContain(
        "Stripe gave no answer.",
      ),
    );
    const costs = await Promise.all(boxes.map(async (box) => billionths((await box.usage()).cost)));
    const charged = (who) =>
      stripe.events.reduce((sum, { customer, value }) => sum + (customer === who ? value : 0n), 0n);
    await eventually(async () =>
      expect([charged("cus_own"), charged("cus_theirs"), (await cluster.admin.ledger()).unsentToStripe]).toEqual([
        ...costs,
        [],
      ]),
    );

    // What Stripe refuses waits for the operator, who sends it again.
    const unsent = async () => JSON.parse(await cluster.kilnbox("stripe ls --json"));
    stripe.faults.push(400);
    const refused = await cluster.create({ ...shared, metadata: { payer: "cus_refused" } });
    await eventually(async () => expect((await refused.usage()).seconds).toBeGreaterThan(0));
    await refused.kill();
    await eventually(async () => expect(await unsent()).toMatchObject([{ state: "refused", customer: "cus_refused" }]));
    await expect(cluster.admin.dismissStripePeriods(["nosuch"])).rejects.toMatchObject({ code: "not_found" });
    expect(JSON.parse(await cluster.kilnbox("stripe resend --json"))).toEqual({ count: 1 });
    await eventually(async () => expect(charged("cus_refused")).toBe(billionths((await refused.usage()).cost)));
    await cluster.admin.updateOrganization("default", { stripeCustomerId: null, stripeCustomerLabel: null });
  });

  test("a complete window exports the same in every format, and through the CLI", async () => {
    const { cluster } = context;
    const {
      completeThrough: to,
      items: [{ cost }],
    } = await cluster.account.usage({ complete: true });
    expect(sumOf((await linesOf({ to, complete: true })).map((line) => line.cost))).toBe(billionths(cost));
    const column = async (format, name) => {
      const [head, ...lines] = (await cluster.kilnbox(`usage --org default --to ${to} --export ${format}`)).split(
        "\r\n",
      );
      return sumOf(lines.map((line) => line.split(",")[head.split(",").indexOf(name)]));
    };
    expect([await column("csv", "cost"), await column("focus", "BilledCost")]).toEqual([
      billionths(cost),
      billionths(cost),
    ]);
    expect(await cluster.kilnbox("usage --group-by sandbox")).toMatch(/^SANDBOX +SECONDS.*USD\n.*█{24}/s);
    const refused = async (query) => (await cluster.api("GET", `/v1/usage?${query}`)).json.code;
    const queries = [
      "from=yesterday",
      "from=2030-02-30",
      "from=2031-01-01&to=2030-01-01",
      "groupBy=hour,day",
      "groupBy=colour",
      "metadata.a=%00",
    ];
    expect(await Promise.all(queries.map(refused))).toEqual(queries.map(() => "invalid_request"));
    expect([await refused("to=2200-01-01&complete=true"), await refused("from=2030-01-01T00:00:00+02:00")]).toEqual([
      "not_ready",
      undefined,
    ]);
  });

  test("every usage interval is billed once, through the deaths of meter, NATS and agent, redelivery, steps of the clock and `down`", async () => {
    const { cluster, offsetFile } = context;
    const nats = await cluster.connectNats({
      maxReconnectAttempts: -1,
      reconnectTimeWait: 100,
    });
    const ticks = [];
    nats.subscribe("kilnbox.v1.node.*.usage", { callback: (_, message) => ticks.push(message) });
    // The first may have been read before the call.
    const untilFreshTick = () => {
      const wanted = ticks.length + 2;
      return eventually(() => expect(ticks.length).toBeGreaterThanOrEqual(wanted));
    };
    const stepClock = async (offsetMs) => {
      writeFileSync(offsetFile, String(offsetMs));
      for (const service of ["node-1", "meter", "gateway", "controller"]) await cluster.kill(service, "URG");
      await untilFreshTick();
    };
    const [a, b] = [new Stopwatch(), new Stopwatch()];
    const one = await a.start(() => cluster.create(shared));
    const two = await b.start(() => cluster.create({ lifecycle: { idleTimeoutMs: null } }));
    const restartAgent = async () => {
      await cluster.kill("node-1");
      await eventually(() => sh(two, "true"));
    };
    const settled = await cluster.account.usage({ complete: true });

    await cluster.freeze("meter");
    await a.stop(() => one.pause());
    await untilFreshTick();
    await cluster.kill("nats");
    await a.start(() => one.resume());
    await restartAgent();
    await cluster.kill("meter");
    await untilTold(one, "sandbox.resumed");
    await stepClock(-2 * HOUR);
    await a.stop(() => one.pause());
    await stepClock(3 * HOUR);
    await a.start(() => one.resume());
    await restartAgent();
    await stepClock(0);
    expect(ticks.length).toBeGreaterThan(3);
    // One at a time, so that the meter doesn't take them in one transaction.
    const { consumers } = await jetstreamManager(nats);
    const settledThrough = async () => (await consumers.info("KILNBOX_USAGE_1", "meter")).ack_floor.stream_seq;
    for (const { subject, data } of ticks.splice(0).reverse()) {
      const { seq } = (await nats.request(subject, data)).json();
      await vi.waitUntil(async () => (await settledThrough()) >= seq, { timeout: 60_000, interval: 10 });
    }
    await nats.close();
    await a.stop(() => b.stop(() => cluster.kilnbox("down")));
    await cluster.up();
    await b.start(() => two.resume());
    await b.stop(() => two.kill());
    await one.kill();

    await expectBilledAsTimed(one, a);
    await expectBilledAsTimed(two, b);
    expect((await cluster.account.usage({ to: settled.completeThrough })).items).toEqual(settled.items);
  });

  test("a node that is declared dead is billed to its last tick, and isn't waited for", async () => {
    const { cluster } = context;
    const [nodeId] = cluster.nodeIds;
    const box = await cluster.create(shared);
    await eventually(async () => expect((await box.usage()).seconds).toBeGreaterThan(0));
    await expect(cluster.admin.forgetNode(nodeId)).rejects.toThrow(refusal("invalid_request", "still heard from"));
    await cluster.kill("node-1", "STOP");
    await eventually(() => cluster.admin.forgetNode(nodeId));
    const { seconds } = await box.usage();
    expect([(await box.refresh()).state, (await cluster.admin.ledger()).nodes, seconds < 9]).toEqual([
      "failed",
      [],
      true,
    ]);
    await cluster.kill("node-1", "CONT");
    await untilTold(box, "sandbox.failed");
    await eventually(async () => expect(await cluster.admin.nodes()).toMatchObject([{ state: "ready", sandboxes: 0 }]));
    const [{ reportedThrough }] = await vi.waitUntil(async () => {
      const { nodes } = await cluster.admin.ledger();
      return nodes.length > 0 && nodes;
    }, 60_000);
    await untilNodesReach(cluster, Date.parse(reportedThrough) + 1000);
    expect((await box.usage()).seconds).toBe(seconds);
  });
});
