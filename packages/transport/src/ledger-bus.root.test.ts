import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { UsageTick } from "@kilnbox/proto";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { expect, onTestFinished, test, vi } from "vitest";
import { tool } from "../../../tests/support/host.ts";
import { formNatsCluster } from "../../../tests/support/nats-cluster.ts";
import { freePort, startServer } from "../../../tests/support/servers.ts";
import { LedgerBus } from "./ledger-bus.ts";
import { UsageStream } from "./usage-stream.ts";

const eventually = (check, timeout = 40_000) => vi.waitFor(check, { timeout, interval: 200 });

async function startNats(flags) {
  const port = await freePort();
  const argv = ["bash", "-c", `exec ${tool("sbin/nats-server")} --addr 127.0.0.1 --port ${port} ${flags}`];
  const server = await startServer(argv, ({ output }) => expect(output).toContain("Server is ready"));
  onTestFinished(() => server[Symbol.asyncDispose]());
  return Object.assign(server, { url: `127.0.0.1:${port}` });
}

/** A meter that was given this many servers, and a node beside it. */
async function startMeter(servers, listed) {
  const nats = await connect({ servers: servers.map(({ url }) => url), reconnectTimeWait: 100 });
  const [log, taken, stop] = [{ info: vi.fn(), warn: vi.fn(), error: vi.fn() }, new Set(), new AbortController()];
  const bus = new LedgerBus(nats, listed, log);
  const taking = (async () => {
    for await (const { read, settle } of bus.ticks(stop.signal)) {
      taken.add(read().incarnation);
      settle();
    }
  })();
  const close = async () => {
    stop.abort();
    await nats.close();
    await taking;
  };
  onTestFinished(close);
  return {
    log,
    taken,
    close,
    stream: async () => (await jetstreamManager(nats, { timeout: 1000 })).streams.info("KILNBOX_USAGE_1"),
    consumer: async () => (await jetstreamManager(nats, { timeout: 1000 })).consumers.info("KILNBOX_USAGE_1", "meter"),
    untilTaken: (incarnation) =>
      eventually(async () => {
        if (!taken.has(incarnation)) await bus.publishTick("n1", UsageTick.fromPartial({ incarnation }));
        expect(taken).toContain(incarnation);
      }),
  };
}

function scratch() {
  const dir = mkdtempSync(`${tmpdir()}/kilnbox-nats-`);
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

async function startNatsCluster() {
  const [dir, routes, monitors] = [scratch(), [], []];
  for (let n = 0; n < 3; n++) {
    routes.push(`nats://127.0.0.1:${await freePort()}`);
    monitors.push(await freePort());
  }
  let servers;
  await formNatsCluster(monitors, async (attempt) => {
    const flagsOf = (n) => `--name ${n} -m ${monitors[n]} -js -sd ${dir}/${attempt}-${n} --cluster ${routes[n]}`;
    servers = await Promise.all(routes.map((_, n) => startNats(`${flagsOf(n)} --cluster_name c --routes ${routes}`)));
    return () => Promise.all(servers.map((server) => server[Symbol.asyncDispose]()));
  });
  return servers;
}

const REPLICATED = { replicas: [{ current: true }, { current: true }] };
const untilReplicated = (info) => eventually(async () => expect((await info()).cluster).toMatchObject(REPLICATED));

test("when NATS goes from one server to three, usage goes on, and then outlasts the server that had it", async () => {
  const servers = await startNatsCluster();
  const before = await startMeter(servers, 1);
  await before.untilTaken("one server");
  const { cluster } = await before.stream();
  await before.close();

  const after = await startMeter(servers, 3);
  await after.untilTaken("three servers");
  await untilReplicated(after.stream);
  await untilReplicated(after.consumer);
  // A meter that still has the old setting works too, and doesn't undo the change.
  await after.close();
  const outdated = await startMeter(servers, 1);
  await outdated.untilTaken("an old setting");
  await servers[cluster.leader][Symbol.asyncDispose]();
  await outdated.untilTaken("two servers");
}, 120_000);

test("a consumer on one server, of a stream that is on three, is replaced with no tick lost", async () => {
  const servers = await startNatsCluster();
  const nats = await connect({ servers: servers[0].url });
  onTestFinished(() => nats.close());
  const { consumers, streams } = await jetstreamManager(nats, { timeout: 1000 });
  const [name, log] = ["KILNBOX_USAGE_1", { info: vi.fn(), warn: vi.fn(), error: vi.fn() }];
  // This is a race inside NATS, which is run until the consumer is left behind.
  await eventually(async () => {
    await streams.delete(name).catch(() => {});
    const { config } = await (await new UsageStream(nats, 1, log).open()).info();
    const stream = { ...(await streams.info(name)).config, num_replicas: 3 };
    const update = nats.request(`$JS.API.STREAM.UPDATE.${name}`, JSON.stringify(stream));
    await Promise.allSettled([update, consumers.add(name, config)]);
    await vi.waitFor(async () => expect((await streams.info(name)).cluster).toMatchObject(REPLICATED), 5000);
    expect((await consumers.info(name, "meter")).cluster.replicas).toBeUndefined();
  }, 150_000);
  const node = new LedgerBus(nats, 3, log);
  await eventually(() => node.publishTick("n1", UsageTick.fromPartial({ incarnation: "waiting" })));

  const meter = await startMeter(servers, 3);
  await untilReplicated(meter.consumer);
  await eventually(() => expect(meter.taken).toContain("waiting"));
}, 240_000);

test("three servers that are listed before they are a cluster still carry usage, with a warning", async () => {
  const meter = await startMeter([await startNats(`-js -sd ${scratch()}`)], 3);
  await meter.untilTaken("not clustered");
  expect(meter.log.warn.mock.calls).toEqual([[expect.anything(), expect.stringContaining("one NATS server")]]);
});

test("a meter that can't get usage from NATS logs why", async () => {
  const { log } = await startMeter([await startNats("")], 1);
  await eventually(() =>
    expect(log.error).toHaveBeenCalledWith(
      { reason: expect.stringMatching(/jetstream is not enabled/i) },
      expect.stringContaining("usage"),
    ),
  );
});
