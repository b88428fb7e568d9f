import { Directory } from "@kilnbox/directory";
import { hasEnded, isLive, NodeReport, SandboxSpec, SandboxStatus } from "@kilnbox/model";
import { inSpan, type Logger } from "@kilnbox/telemetry";
import { Bus, type BusOptions, NodeClients } from "@kilnbox/transport";
import { watchFleet } from "./metrics.ts";
import { reconcile } from "./reconcile.ts";

const SILENCE_MS = 10_000;
const RECONCILE_EVERY_MS = 5000;
const SWEEP_EVERY_MS = 1000;

export interface ControllerConfig {
  redisUrl: string;
  bus: BusOptions;
  nodeToken: string;
}

interface Watch {
  incarnation: string;
  heardAtMs: number;
  reconcileAtMs: number;
  reconciling: boolean;
}

/** Keeps the directory true to the nodes. Creates and commands never wait for it. */
export async function startController(config: ControllerConfig, log: Logger): Promise<{ close(): Promise<void> }> {
  const directory = new Directory(config.redisUrl, log);
  const bus = await Bus.connect(config.bus, log);
  const clients = new NodeClients(config.nodeToken);
  const watches = new Map<string, Watch>();
  // A node can be called silent only for time in which we could have heard it.
  let listeningSinceMs = performance.now();

  bus.onHeartbeat(async (heartbeat) => {
    const report = NodeReport.parse(heartbeat);
    const { nodeId, incarnation, address } = report;
    const watch = watches.get(nodeId) ?? { incarnation, heardAtMs: 0, reconcileAtMs: 0, reconciling: false };
    watches.set(nodeId, watch);
    watch.heardAtMs = performance.now();
    // A node joins the directory only after all that it has, so that no name is given out twice and no room overbooked.
    const known = await directory.nodes.has(nodeId);
    if (known) await directory.nodes.record(report);
    if (!known || watch.incarnation !== incarnation) watch.reconcileAtMs = 0;
    if (watch.reconciling || performance.now() < watch.reconcileAtMs) return;
    Object.assign(watch, { incarnation, reconciling: true, reconcileAtMs: performance.now() + RECONCILE_EVERY_MS });
    try {
      await reconcile(directory, nodeId, clients.get(nodeId, address), log);
      if (!known) await directory.nodes.record(report);
    } finally {
      watch.reconciling = false;
    }
  });

  bus.onEvent(({ nodeId, spec, status }, trace) =>
    inSpan(
      "process sandbox event",
      trace,
      async () => {
        const [parsedSpec, parsed] = [SandboxSpec.parse(spec), SandboxStatus.parse(status)];
        if (isLive(parsed)) await directory.sandboxes.confirm(nodeId, { spec: parsedSpec, status: parsed });
        if (hasEnded(parsed) && (await directory.sandboxes.end(parsedSpec.id, parsed, { ifNode: nodeId })))
          log.info({ sandboxId: parsedSpec.id, ...parsed, traceId: trace.traceId }, "sandbox ended");
      },
      "consumer",
    ),
  );
  watchFleet(directory);

  async function sweep(): Promise<void> {
    if (!bus.connected) listeningSinceMs = performance.now();
    for (const { report, silent } of await directory.nodes.list()) {
      const heardAtMs = Math.max(watches.get(report.nodeId)?.heardAtMs ?? 0, listeningSinceMs);
      if (silent || performance.now() - heardAtMs < SILENCE_MS) continue;
      log.warn({ nodeId: report.nodeId }, "node has gone silent");
      await directory.nodes.markSilent(report.nodeId);
    }
  }
  const timer = setInterval(() => sweep().catch((err: unknown) => log.warn({ err }, "sweep failed")), SWEEP_EVERY_MS);
  log.info("controller started");

  return {
    async close() {
      clearInterval(timer);
      await bus.close();
      clients.close();
      directory.close();
    },
  };
}
