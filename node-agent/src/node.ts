import { DEFAULTS, newId, type PoolReport, type Shape, shapeKey } from "@kilnbox/model";
import { continueTrace, type Logger } from "@kilnbox/telemetry";
import { Bus, serveNode } from "@kilnbox/transport";
import { Admission } from "./admission.ts";
import type { NodeConfig } from "./config.ts";
import { ContainerDriver } from "./drivers/container/container-driver.ts";
import { ImageMounts } from "./drivers/container/image-mounts.ts";
import { chooseMicrovmDriver } from "./drivers/microvm/acceleration.ts";
import { Authority } from "./egress/authority.ts";
import { Gates } from "./egress/gates.ts";
import { nodeHandlers } from "./handlers/index.ts";
import { makeCgroupRoot } from "./host/cgroup-root.ts";
import { Images } from "./images.ts";
import { type FreshInstance, InstanceMaker } from "./instances.ts";
import { poolClaims, watchNode } from "./metrics.ts";
import { Slots } from "./network/addresses.ts";
import { startNetwork } from "./network/host-network.ts";
import { Plots } from "./plots.ts";
import { recover } from "./recovery.ts";
import { type Announce, Sandboxes } from "./sandbox/sandboxes.ts";
import { openSite } from "./site.ts";
import { Snapshots } from "./snapshots.ts";
import { UsageRecorder } from "./usage/recorder.ts";
import { reportUsage } from "./usage/reporter.ts";
import { WarmPool } from "./warm-pool.ts";

const HEARTBEAT_MS = 1000;
const COLLECT_EVERY_MS = 3_600_000;

/** Runs a node agent. Closing it stops no sandbox: the next agent with the same data folder takes them over. */
export async function startNode(config: NodeConfig, log: Logger): Promise<{ close(): Promise<void> }> {
  const { assets, orgId } = config;
  const site = await openSite(config.dataDir, assets, log);
  const { host, journal, generations, network } = site;
  const { nodeId } = journal;
  await makeCgroupRoot(journal.cgroupRoot, host.launcher);
  const bus = await Bus.connect(config.bus, log);
  const gates = new Gates(network, (spec) => bus.askSecrets(nodeId, spec));
  const authority = new Authority(journal.dir);
  const hostNetwork = await startNetwork(network, config, { host, gates, authority });
  const plots = new Plots(journal, network, new Slots(hostNetwork.block));
  // Before anything new takes a slot.
  const recovered = await recover({ ...site, plots, block: hostNetwork.block });
  const usage = await UsageRecorder.open(journal.dir, recovered, log);
  const reporter = reportUsage(nodeId, usage, bus.ledger, log);

  const microvm = await chooseMicrovmDriver(host, plots, config.acceleration);
  // Two organizations never share a kernel, so a node that serves several has no way to start a container.
  const shared = orgId ? new ContainerDriver(host, new ImageMounts(journal.dir, host.launcher)) : undefined;
  const maker = new InstanceMaker(
    host,
    plots,
    new Images(config.images),
    {
      dedicated: microvm,
      hardened: microvm,
      shared,
    },
    { gates, authority },
  );

  const announce: Announce = (spec, status, trace) => {
    log.info({ sandboxId: spec.id, ...status, traceId: trace.traceId }, "sandbox changed state");
    if (bus.open) bus.publishEvent({ nodeId, spec, status, atMs: Date.now() }, trace);
  };
  const admission = new Admission(journal.dir, assets.dirs.cacheDir, config.overcommit);
  const pools = new Map<string, WarmPool<FreshInstance>>();
  const obtain = async (shape: Shape): Promise<FreshInstance> => {
    const pool = pools.get(shapeKey(shape));
    const spare = pool?.take();
    if (pool) poolClaims.inc({ image: shape.image, isolation: shape.isolation, result: spare ? "hit" : "miss" });
    return spare ?? maker.make(shape, "request");
  };
  const services = { journal, generations, admission, gates, maker, usage, log };
  const snapshots = new Snapshots(services);
  const sandboxes = new Sandboxes({ ...services, orgId, snapshots, obtain, announce });
  for (const { record, presence } of recovered.sandboxes) await sandboxes.adopt(record, presence);
  for (const record of recovered.snapshots) snapshots.adopt(record);
  for (const { spec, status } of recovered.lost) announce(spec, status, continueTrace());

  const collect = (): Promise<void> =>
    // In this order: a guest that is paused meanwhile is seen in one or the other, and one that resumes pins its template.
    plots
      .templates()
      .then(async (running) => host.pins.collect([...running, ...(await generations.templates())]))
      .catch((err: unknown) => log.warn({ err }, "unused templates could not be collected"));
  await collect();
  const collector = setInterval(collect, COLLECT_EVERY_MS);

  const server = await serveNode(
    nodeHandlers(sandboxes, snapshots, usage),
    `${config.listen.host}:${config.listen.port}`,
    config.token,
    log,
  );
  const report = {
    nodeId,
    incarnation: newId("i"),
    address: `${config.listen.host}:${server.port}`,
    orgId,
    acceleration: microvm.acceleration,
    region: config.region,
    labels: config.labels,
    capacity: admission.capacity,
    images: [...config.images.keys()],
  };
  const poolReports = (): PoolReport[] => [...pools.values()].map((pool) => pool.report());
  const beat = (): void => bus.publishHeartbeat({ ...report, pools: poolReports() });
  watchNode({ admission, sandboxes, usage, pools: poolReports });
  for (const { image, isolation, target } of config.pools) {
    const { cpu, memoryMb, diskGb } = DEFAULTS;
    const shape = { isolation, image, cpu, memoryMb, diskGb };
    const make = async (): Promise<FreshInstance> => {
      admission.requireHeadroom();
      return maker.make(shape, "pool");
    };
    pools.set(shapeKey(shape), new WarmPool({ shape, target, make, onChange: beat, log }));
  }
  const timer = setInterval(() => {
    admission.measure();
    beat();
  }, HEARTBEAT_MS);
  beat();
  log.info({ ...report, overcommit: config.overcommit }, "node started");

  return {
    async close() {
      clearInterval(timer);
      clearInterval(collector);
      await sandboxes.detach();
      server.close();
      hostNetwork.close();
      await Promise.all([snapshots, ...pools.values()].map((each) => each.close()));
      await reporter.close();
      await bus.close();
      await site[Symbol.asyncDispose]();
    },
  };
}
