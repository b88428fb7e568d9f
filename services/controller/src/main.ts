import { eraseDeletedOrganizations } from "@kilnbox/core/erase-organization";
import { RecentEntries } from "@kilnbox/core/recent";
import { answerCatalogue, type FleetConfig, openFleet } from "@kilnbox/fleet";
import { hasEnded, isLive, NodeReport, newId, SandboxSpec, SandboxStatus } from "@kilnbox/model";
import { openStore } from "@kilnbox/object-store";
import { gatherer, gauge, inSpan, type Logger, repeat } from "@kilnbox/telemetry";
import { systemClock } from "./clock.ts";
import { collectBlobs, collectCachedSnapshots, collectImages } from "./collector.ts";
import { Evacuation } from "./evacuation.ts";
import { watchFleet } from "./metrics.ts";
import { giveOrders } from "./orders.ts";
import { keepNodesRevoked } from "./revocations.ts";
import { endOnNode } from "./sandbox-end.ts";
import { Watch } from "./watch.ts";

const ROUND_MS = 500;
const LEAD_FOR_MS = 2000;
const CACHED_SNAPSHOTS_MS = 10_000;
const ERASE_MS = 2000;
const GATHER_MS = 20;

export interface ControllerConfig extends FleetConfig {
  storeUrl: string;
  /** A node that has had no lease for so long is declared dead. Without it, only the operator does that. */
  forgetAfterMs: number | undefined;
  /** How long the store keeps what nothing uses any more. */
  keepDeletedMs: number;
}

/**
 * Keeps the directory true to the nodes. Creates and commands never wait for it. Several may run: all answer nodes, and one at a time
 * leads. Every step is safe if two believe that they do.
 */
export async function startController(config: ControllerConfig, log: Logger): Promise<{ close(): Promise<void> }> {
  const store = openStore(config.storeUrl);
  const fleet = await openFleet(config, log);
  const { directory } = fleet;
  const bus = await fleet.connectBus();
  const id = newId("c");
  const watch = new Watch(fleet, id, config.forgetAfterMs, systemClock);
  const evacuation = new Evacuation(fleet, systemClock);
  const stop = new AbortController();
  const running = { signal: stop.signal, log };

  answerCatalogue(fleet, bus);
  giveOrders(fleet, bus, config.forgetAfterMs);
  const gathered = gatherer(GATHER_MS);
  // A heartbeat that says nothing new is the same object as the last.
  const reports = new WeakMap<object, NodeReport>();
  bus.onHeartbeat(async (heartbeat) => {
    const report = reports.get(heartbeat) ?? NodeReport.parse(heartbeat);
    reports.set(heartbeat, report);
    await gathered();
    await watch.onHeartbeat(report, heartbeat.checksum);
  });
  bus.onEvent(({ nodeId, spec, status }, trace) =>
    inSpan(
      "process sandbox event",
      trace,
      async () => {
        const [parsedSpec, parsed] = [SandboxSpec.parse(spec), SandboxStatus.parse(status)];
        await gathered();
        if (isLive(parsed) && watch.trustsEventsFrom(nodeId))
          await directory.sandboxes.confirm(nodeId, { spec: parsedSpec, status: parsed }, { withNext: true });
        if (!hasEnded(parsed) || !(await endOnNode(fleet, nodeId, { spec: parsedSpec, status: parsed }))) return;
        const { state, reason } = parsed;
        log.info({ sandboxId: parsedSpec.id, state, reason, traceId: trace.traceId }, "sandbox ended");
      },
      "consumer",
    ),
  );
  watchFleet(directory);
  gauge("builds_waiting", "Builds that need a worker", async () => (await fleet.buildJobs.needingWorker()).length);

  const jobs = [
    repeat("watch", ROUND_MS, running, async () => {
      if (!bus.connected || !directory.connected) watch.noteDisconnected();
      await watch.round(await directory.lead(id, LEAD_FOR_MS));
      if (watch.leading) void evacuation.round(watch.members);
    }),
    repeat("collect", config.keepDeletedMs / 4, running, async () => {
      for (const collect of watch.leading ? [collectBlobs, collectImages] : [])
        await collect(fleet, store, config.keepDeletedMs, systemClock);
    }),
    repeat("erase", ERASE_MS, running, async () => {
      if (watch.leading) await eraseDeletedOrganizations({ ...fleet, store, recent: new RecentEntries() }, stop.signal);
    }),
    keepNodesRevoked(fleet, config, stop.signal),
    repeat("collect cached snapshots", CACHED_SNAPSHOTS_MS, running, async () => {
      if (watch.leading) await collectCachedSnapshots(fleet);
    }),
  ];
  log.info({ controllerId: id }, "controller started");

  return {
    async close() {
      stop.abort();
      await bus.close();
      directory.close();
      await Promise.all(jobs);
      await fleet.close();
    },
  };
}
