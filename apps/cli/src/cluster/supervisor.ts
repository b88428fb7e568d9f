import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "@kilnbox/errors";
import { MICROVM_RUNTIMES } from "@kilnbox/model";
import { type Assets, rememberedKvm } from "@kilnbox/node-agent/host";
import { Admin, type NodeInfo } from "@kilnbox/sdk";
import { z } from "zod";
import { EMULATION_NOTICE } from "../terminal.ts";
import { Child } from "./child.ts";
import { reclaimNodes, STOP_SIGNAL } from "./down.ts";
import type { Config, LocalCluster } from "./local-cluster.ts";

const POLL_MS = 100;
const MAX_POLL_MS = 5000;
const STALL_TIMEOUT_MS = 10 * 60_000;
/** A gateway is not ready for a moment at every start, which is not worth a word. */
const EXPLAIN_AFTER_MS = 15_000;
const ROTATE_EVERY_MS = 60_000;

export interface Progress {
  say(message: string): void;
  ready(url: string): Promise<void>;
}

/** Runs a cluster's services until it is signalled. Call it with the cluster's lock held, and free that when it is ready. */
export async function supervise(cluster: LocalCluster, assets: Assets, progress: Progress): Promise<void> {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP", STOP_SIGNAL]) process.on(name, () => stop.abort(name));
  // Loaded now, since a rebuild or an upgrade may have replaced its file by the time that it is needed.
  await import("@kilnbox/node-agent");
  const config = await cluster.config();
  const {
    urls,
    port,
    children: specs,
    worker,
  } = await (await import("./services.ts")).planServices(cluster, config, assets);
  await cluster.saveConfig({ ...config, port });
  await cluster.recordSupervisor(urls, false);

  const { acceleration, runtime, runsc } = config.flags;
  const mayUseKvm =
    acceleration !== "emulated" && (!Array.isArray(runtime) || runtime.some((name) => MICROVM_RUNTIMES.includes(name)));
  const probing = mayUseKvm && !(await rememberedKvm(assets));
  progress.say(`Starting the services${probing ? ", and booting a guest to see whether KVM works (once)" : ""}...`);
  if (probing && runtime === "auto" && !runsc)
    progress.say("If it doesn't, gVisor is then fetched and compiled, which takes a few minutes, once.");
  const children = specs.map((spec) => new Child(spec));
  let ready = false;
  try {
    // No sandbox needs the worker, so it takes no CPU from the other services' start, and `up` doesn't wait for it.
    const onJoined = (): void => void children.push(new Child(worker));
    await untilReady(urls.url, config, children, { ...progress, onJoined }, stop.signal);
    ready = true;
    await cluster.recordSupervisor(urls, true);
    await progress.ready(urls.publicUrl);
    for (;;) {
      await sleep(ROTATE_EVERY_MS, undefined, { signal: stop.signal });
      await Promise.allSettled(children.map((child) => child.rotateLog()));
    }
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    if (!ready) throw new Error("The cluster was stopped while it started.");
  } finally {
    await Promise.all(children.slice(2).map((child) => child.stop()));
    await Promise.all(children.map((child) => child.stop()));
    // `down` does this itself, so that it can say how it went. A start that failed must not stop sandboxes from before it.
    if (stop.signal.reason !== STOP_SIGNAL) await reclaimNodes(cluster, assets, ready ? "pause" : "ifIdle");
  }
}

async function untilReady(
  url: string,
  { flags, secrets }: Config,
  children: Child[],
  progress: Progress & { onJoined(): void },
  signal: AbortSignal,
): Promise<void> {
  let warm = -1;
  let explained: string | undefined;
  let deadlineMs = performance.now() + STALL_TIMEOUT_MS;
  for (const startedMs = performance.now(); performance.now() < deadlineMs; ) {
    // Less often as time goes by, since on a slow host the asking would take the CPU that the start needs.
    await sleep(Math.min(POLL_MS + (performance.now() - startedMs) / 20, MAX_POLL_MS), undefined, { signal });
    const crashed = children.find((child) => child.crashes > 0);
    if (crashed)
      throw new Error(
        `${crashed.spec.name} couldn't start. ${await crashed.readFatalError()}\nIts log is ${crashed.spec.logFile}`,
      );
    const { nodes, problem } = await nodesAt(url, secrets.adminKey);
    if (problem && problem !== explained && performance.now() - startedMs > EXPLAIN_AFTER_MS) {
      progress.say(`Waiting for the gateway, which says: ${problem}`);
      explained = problem;
    }
    if (nodes.length < flags.nodes) continue;
    const pools = nodes.flatMap((node) => node.pools);
    const broken = pools.find((pool) => pool.error);
    if (broken) throw new Error(`The ${broken.shape.isolation} pool can't be filled. ${broken.error}`);
    if (warm < 0) {
      progress.onJoined();
      if (nodes.some(({ runtimes }) => runtimes?.[0]?.acceleration === "emulated"))
        progress.say(
          flags.acceleration === "auto"
            ? EMULATION_NOTICE
            : "microVMs are emulated, as asked: slow, and not a security boundary.",
        );
      progress.say("Filling the warm pools...");
    }
    if (pools.every(({ ready, target }) => ready >= target)) return;
    const count = pools.reduce((sum, { ready }) => sum + ready, 0);
    if (count > warm) deadlineMs = performance.now() + STALL_TIMEOUT_MS;
    warm = count;
  }
  throw new Error("The cluster has made no progress for ten minutes. Its logs are in its data folder.");
}

const Problem = z.object({ detail: z.string() });

/** The gateway may not be listening yet. If it listens and isn't ready, `problem` is the reason that it gives. */
async function nodesAt(url: string, apiKey: string): Promise<{ nodes: NodeInfo[]; problem?: string }> {
  const signal = AbortSignal.timeout(MAX_POLL_MS);
  try {
    const ready = await fetch(`${url}/readyz`, { signal });
    const body: unknown = await ready.json();
    if (!ready.ok) return { nodes: [], problem: Problem.parse(body).detail };
    const nodes = await new Admin({ url, apiKey }).nodes({ signal });
    return { nodes: nodes.filter(({ state }) => state === "ready" || state === "draining") };
  } catch (error) {
    if (hasCode(error, "unauthenticated")) throw error;
    return { nodes: [] };
  }
}
