import { setMaxListeners } from "node:events";
import { blobFolder, DEFAULTS, type PoolSetting } from "@kilnbox/model";
import { openStore } from "@kilnbox/object-store";
import { type Logger, repeat } from "@kilnbox/telemetry";
import { Bus, serveNode } from "@kilnbox/transport";
import { openDataFolder } from "./cluster/data-folder.ts";
import { eraseOrganization } from "./cluster/erase.ts";
import { watchNode } from "./cluster/gauges.ts";
import { heartbeatOf } from "./cluster/heartbeat.ts";
import { obtainMembership } from "./cluster/membership.ts";
import { Orders } from "./cluster/orders.ts";
import type { NodeConfig } from "./config.ts";
import { makeCgroupRoot } from "./host/cgroup-setup.ts";
import { SHORT_BELOW_BYTES } from "./host/disk-space.ts";
import { Lease } from "./host/lease.ts";
import { ImageMaker } from "./images/image-maker.ts";
import { Images } from "./images/images.ts";
import { collectCache } from "./instances/cache-collector.ts";
import { StartQueue } from "./instances/start-queue.ts";
import { reportUsage } from "./metering/reporter.ts";
import { SlotNumbers } from "./network/addresses.ts";
import { Authority } from "./network/egress/authority.ts";
import { EgressPolicies } from "./network/egress/policies.ts";
import { startNetwork } from "./network/host-network.ts";
import { nodeHandlers } from "./rpc/index.ts";
import { makeRuntimes } from "./runtimes/registry.ts";
import { Runtimes } from "./runtimes/runtimes.ts";
import { DiskWatch } from "./sandboxes/disk-watch.ts";
import { restarting } from "./sandboxes/errors.ts";
import { recover, recoverUsage } from "./sandboxes/recover.ts";
import { SandboxMetrics } from "./sandboxes/resource-use.ts";
import { takeOver } from "./sandboxes/take-over.ts";
import { requireSameTenancy } from "./sandboxes/tenancy-check.ts";
import { Admission } from "./slots/admission.ts";
import { Slots } from "./slots/slots.ts";
import { RemoteStore } from "./storage/remote-store.ts";

const TIDY_MS = 5000;
const HEARTBEAT_MS = 1000;

/** Runs a node agent. Closing it stops no sandbox: the next agent with the same data folder takes them over. */
export async function startNode(
  config: NodeConfig,
  log: Logger,
): Promise<{ close(): Promise<void>; dismissed: Promise<void> }> {
  const { assets, orgId } = config;
  const folder = await openDataFolder(config.dataDir, assets, log);
  const { host, journal, savedStates, diskSpace, network } = folder;
  const { nodeId, dir } = journal;
  requireSameTenancy({ sandboxes: await journal.sandboxes.load(), snapshots: await journal.snapshots.load() }, orgId);
  // Before anything is written, since the disk may be full.
  if (diskSpace.freeBytes < SHORT_BELOW_BYTES) await diskSpace.becomeShort();
  await makeCgroupRoot(journal.cgroupRoot, host.launcher);

  const membership = await obtainMembership(journal, config.invitation, log);
  const bus = await Bus.connect({ ...membership.nats, nodeId }, log);
  const lease = new Lease(journal, host.launcher);
  const orders = await Orders.first({ bus, journal, lease, log, withoutFencing: config.withoutFencing });

  const egress = new EgressPolicies(network, async (sandbox) => {
    const { secrets, failed } = await bus.ask(nodeId, "secrets", { sandbox });
    if (failed) throw new Error("The gateway couldn't read the sandbox's secrets");
    return secrets;
  });
  const authority = new Authority(membership.proxyAuthority);
  const hostNetwork = await startNetwork(network, config, { host, egress, authority });
  const slots = new Slots(journal, network, new SlotNumbers(hostNetwork.block));
  const runtimes = new Runtimes(makeRuntimes({ ...config, host, slots, dir }));
  // Before anything new takes a slot, as a runtime's fingerprint may.
  const recovered = await recover({ ...folder, slots, runtimes, block: hostNetwork.block });
  const usage = await recoverUsage(dir, recovered, log);
  const reporter = reportUsage({ nodeId, region: config.region }, usage, bus.ledger, log);
  await runtimes.fingerprint({ oneOrganization: orgId !== undefined, wanted: config.runtimes });
  if (config.allowNestedVirtualization) runtimes.requireNesting();

  const remoteStore = new RemoteStore({
    host,
    savedStates,
    diskSpace,
    store: openStore(membership.storeUrl),
    blobFolder: blobFolder(membership.tls.ca),
    askCatalogue: (request) => bus.ask(nodeId, "catalogue", request),
  });
  const closing = new AbortController();
  // Every start that waits in the queue listens.
  setMaxListeners(0, closing.signal);
  const services = {
    ...folder,
    slots,
    runtimes,
    egress,
    authority,
    usage,
    remoteStore,
    images: new Images(config.images, host, remoteStore.assets),
    queue: new StartQueue(config.queueTimeoutMs),
    admission: new Admission(dir, assets.dirs.cacheDir, config),
    closing: closing.signal,
  };
  const holdings = await takeOver(services, recovered, {
    announce(spec, status, trace) {
      // A failure has its guest's console, which is no log's business.
      log.info({ sandboxId: spec.id, ...status, failure: undefined, traceId: trace.traceId }, "sandbox changed state");
      if (bus.open) bus.publishEvent({ nodeId, spec, status, atMs: Date.now() }, trace);
    },
    onPoolChange: () => beat(),
    poolSizes: config.poolSizes,
  });
  const { sandboxes, snapshots, volumes, pools } = holdings;
  const collector = collectCache(services);

  const listen = { host: await config.listen.hostFor(membership.nats.urls[0] ?? ""), port: config.listen.port };
  const imageMaker = new ImageMaker(host, slots, remoteStore.assets, diskSpace);
  const metrics = new SandboxMetrics(usage);
  void metrics.keepHistory(() => sandboxes.all(), { signal: closing.signal, log });
  void repeat("tidy up", TIDY_MS, { signal: closing.signal, log }, async () => {
    await Promise.allSettled(sandboxes.all().map(({ instance }) => instance?.handle.trimConsole?.()));
    await snapshots.expireKeptDisks();
  });
  const handlers = nodeHandlers(sandboxes, snapshots, { imageMaker, images: services.images, metrics });
  const server = await serveNode(handlers, listen, membership.tls, log);
  const heartbeat = heartbeatOf(config, services, holdings, server.address);
  const beat = (): void => {
    if (bus.open) bus.publishHeartbeat(heartbeat());
  };
  watchNode({ ...services, sandboxes, pools: () => pools.reports() });

  const { cpu, memoryMb, diskGb } = DEFAULTS;
  const own = config.pools.map(({ target, ...kind }) => ({
    shape: { ...kind, cpu, memoryMb, diskGb },
    min: target,
    max: target,
  }));
  const possible = ({ shape }: PoolSetting): boolean =>
    services.images.offers(shape.image) && runtimes.serves(shape.isolation);
  // A warm container's disk could break on a full host as a sandbox's would, and is cheaper to make again than to check.
  const review = (): void => pools.set(diskSpace.short ? [] : [...own, ...orders.pools.filter(possible)]);
  const onChange = (): void => {
    review();
    snapshots.reviewPools();
  };
  const diskWatch = new DiskWatch({ diskSpace, sandboxes: () => sandboxes.all(), onChange, log });
  const timer = setInterval(() => {
    services.admission.measure();
    review();
    beat();
  }, HEARTBEAT_MS);
  void repeat("erase", HEARTBEAT_MS, { signal: closing.signal, log }, async () => {
    for (const orgId of orders.erase.filter((each) => !orders.erased.has(each))) {
      review();
      await eraseOrganization(holdings, orgId);
      await collector.dropTenants();
      orders.erased.add(orgId);
    }
  });
  review();
  beat();
  log.info({ ...heartbeat(), overcommit: config.overcommit }, "node started");

  return {
    dismissed: orders.dismissed,
    async close() {
      closing.abort(restarting());
      orders.close();
      clearInterval(timer);
      await Promise.all([collector.close(), diskWatch.close()]);
      await sandboxes.detach();
      volumes.close();
      server.close();
      hostNetwork.close();
      await Promise.all([snapshots.close(), pools.close()]);
      await reporter.close();
      await bus.close();
      await folder[Symbol.asyncDispose]();
    },
  };
}
