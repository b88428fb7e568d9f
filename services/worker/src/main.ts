import { setMaxListeners } from "node:events";
import { BuildQueue, type Fleet, type FleetConfig, openFleet } from "@kilnbox/fleet";
import { openStore } from "@kilnbox/object-store";
import { type Logger, repeat } from "@kilnbox/telemetry";
import type { Bus } from "@kilnbox/transport";
import type { WorkerServices } from "./services.ts";
import { takeBuilds } from "./take-builds.ts";

const REFILL_EVERY_MS = 5000;

export interface WorkerConfig extends FleetConfig {
  storeUrl: string;
  /** How many builds this worker runs at once. */
  maxBuilds: number;
}

/** Runs builds. Several workers may run, and each build goes to one of them. */
export async function startWorker(config: WorkerConfig, log: Logger): Promise<{ close(): Promise<void> }> {
  const fleet = await openFleet(config, log);
  const worker = startWorkerOn(fleet, config);
  return {
    async close() {
      await worker.close();
      await fleet.close();
    },
  };
}

/** The same, on connections that another service in this process has opened. It doesn't wait for NATS. */
export function startWorkerOn(fleet: Fleet, config: WorkerConfig): { close(): Promise<void> } {
  const { log } = fleet;
  const store = openStore(config.storeUrl);
  const stop = new AbortController();
  const running = { signal: stop.signal, log };
  setMaxListeners(0, stop.signal);

  let services: WorkerServices | undefined;
  async function run(buildId: string): Promise<boolean> {
    // Loaded for the first build, so that a worker which has had none starts sooner and holds less memory.
    const [{ workerServices }, { runBuild }] = await Promise.all([import("./services.ts"), import("./run-build.ts")]);
    services ??= workerServices(fleet, store);
    return runBuild(services, buildId, stop.signal);
  }

  async function serve(bus: Bus): Promise<void> {
    const queue = new BuildQueue(bus.connection, config.natsUrls.length);
    log.info({ maxBuilds: config.maxBuilds }, "worker started");
    await Promise.all([
      // This makes up for a NATS that has restarted, and for a gateway that couldn't reach it.
      repeat("refill the queue of builds", REFILL_EVERY_MS, running, async () => {
        await queue.open();
        for (const buildId of await fleet.buildJobs.needingWorker()) await queue.add(buildId);
      }),
      takeBuilds(queue, config.maxBuilds, running, run),
    ]);
    await bus.close();
  }

  let serving: Promise<void> | undefined;
  fleet.connectBus().then(
    (bus) => {
      serving = serve(bus);
    },
    (err: unknown) => log.error({ err }, "NATS refused the worker, so it runs no builds"),
  );

  return {
    async close() {
      stop.abort();
      await serving;
    },
  };
}
