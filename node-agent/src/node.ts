import { DEFAULTS, newId, shapeKey } from "@kilnbox/model";
import type { Logger } from "@kilnbox/telemetry";
import { Bus, serveNode } from "@kilnbox/transport";
import { Admission } from "./admission.ts";
import type { NodeConfig } from "./config.ts";
import { ContainerDriver } from "./drivers/container/container-driver.ts";
import { ImageMounts } from "./drivers/container/image-mounts.ts";
import { chooseMicrovmDriver } from "./drivers/microvm/acceleration.ts";
import { nodeHandlers } from "./handlers/index.ts";
import { Cache } from "./host/cache.ts";
import { makeCgroupRoot } from "./host/cgroup-root.ts";
import { Launcher } from "./host/launcher.ts";
import { Images } from "./images.ts";
import { InstanceMaker } from "./instances.ts";
import { Journal } from "./journal.ts";
import { Slots } from "./network/addresses.ts";
import { startNetwork } from "./network/host-network.ts";
import { Network } from "./network/network.ts";
import { Plots } from "./plots.ts";
import { recover } from "./recovery.ts";
import { Sandboxes, type SandboxesOptions } from "./sandboxes.ts";
import { WarmPool } from "./warm-pool.ts";

const HEARTBEAT_MS = 1000;

/** Runs a node agent. Closing it stops no sandbox: the next agent with the same data folder takes them over. */
export async function startNode(config: NodeConfig, log: Logger): Promise<{ close(): Promise<void> }> {
  const { assets, orgId } = config;
  const journal = await Journal.open(config.dataDir);
  const { nodeId } = journal;
  const launcher = new Launcher(assets.jail);
  const host = { assets, launcher, cache: new Cache({ assets, launcher }), log };
  await makeCgroupRoot(journal.cgroupRoot, launcher);
  const network = new Network(host, nodeId);
  const hostNetwork = await startNetwork(network, config, log);
  const plots = new Plots(journal, network, new Slots(hostNetwork.block));

  const bus = await Bus.connect(config.bus, log);
  const announce: SandboxesOptions["announce"] = (spec, status, trace) => {
    log.info({ sandboxId: spec.id, ...status, traceId: trace.traceId }, "sandbox changed state");
    bus.publishEvent({ nodeId, spec, status, atMs: Date.now() }, trace);
  };
  const admission = new Admission(journal.dir, assets.dirs.cacheDir, config.overcommit);
  const pools = new Map<string, WarmPool>();
  const obtain: SandboxesOptions["obtain"] = async (shape) =>
    pools.get(shapeKey(shape))?.take() ?? maker.make(shape, "request");
  const sandboxes = new Sandboxes({ orgId, journal, admission, obtain, announce, log });
  // Before anything new takes a slot.
  await recover({ journal, plots, sandboxes, block: hostNetwork.block, announce, log });

  const microvm = await chooseMicrovmDriver(host, plots, config.acceleration);
  // Two organizations never share a kernel, so a node that serves several has no way to start a container.
  const shared = orgId ? new ContainerDriver(host, new ImageMounts(journal.dir, launcher)) : undefined;
  const maker = new InstanceMaker(plots, new Images(config.images), { dedicated: microvm, hardened: microvm, shared });

  const server = await serveNode(
    nodeHandlers(sandboxes),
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
  const beat = (): void => bus.publishHeartbeat({ ...report, pools: [...pools.values()].map((pool) => pool.report()) });
  for (const { image, isolation, target } of config.pools) {
    const { cpu, memoryMb, diskGb } = DEFAULTS;
    const shape = { isolation, image, cpu, memoryMb, diskGb };
    const make = async (): ReturnType<InstanceMaker["make"]> => {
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
      sandboxes.detach();
      server.close();
      hostNetwork.close();
      await Promise.all([...pools.values()].map((pool) => pool.close()));
      await bus.close();
      launcher.close();
      await journal[Symbol.asyncDispose]();
    },
  };
}
