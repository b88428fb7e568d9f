import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "@kilnbox/errors";
import { z } from "zod";
import { poolList } from "../flags.ts";
import { SELF } from "../installation.ts";
import { provideAssets, provideImage } from "../setup.ts";
import { say } from "../terminal.ts";
import { LocalCluster, type Supervisor } from "./local-cluster.ts";
import { settle, UpFlags } from "./settings.ts";
import { supervise } from "./supervisor.ts";

const Report = z.object({ say: z.string().optional(), url: z.string().optional(), error: z.string().optional() });

/** A detached supervisor carries on starting even if the command that began it was interrupted. */
async function settledSupervisor(cluster: LocalCluster): Promise<Supervisor | undefined> {
  for (;;) {
    const supervisor = await cluster.supervisor();
    if (!supervisor || supervisor.ready) return supervisor;
    await sleep(100);
  }
}

export async function up(dataDir: string, given: UpFlags, detach: boolean): Promise<void> {
  const flags = settle(given);
  const cluster = new LocalCluster(dataDir);
  const assets = await provideAssets();
  // Here and not in the node, where its progress would go to a log.
  for (const { image } of poolList(flags.pool)) if (image !== "base") await provideImage(image);
  await using lock = await cluster.lock();
  const announce = (url: string, stop: string): void =>
    say(`The cluster is up at ${url}. Use it with eval "$(${cluster.command("env")})", and stop it with ${stop}.`);
  const down = `\`${cluster.command("down")}\``;

  const running = await settledSupervisor(cluster);
  if (running) {
    if (!isDeepStrictEqual((await cluster.config()).flags, flags))
      throw new Error(`A cluster with other settings is running in ${dataDir}. Stop it first, with ${down}.`);
    return announce(running.publicUrl, down);
  }
  await cluster.configure(flags);
  if (detach) return announce(await startDetached(cluster), down);
  const ready = async (url: string): Promise<void> => {
    await lock[Symbol.asyncDispose]();
    announce(url, "Ctrl-C");
  };
  await supervise(cluster, assets, { say, ready });
}

/** For `run`. It uses the settings that the cluster last had, and says whether it started one. */
export async function startIfDown(dataDir: string): Promise<boolean> {
  const cluster = new LocalCluster(dataDir);
  if ((await cluster.supervisor())?.ready) return false;
  await provideAssets();
  await using _lock = await cluster.lock();
  if (await settledSupervisor(cluster)) return false;
  await cluster.configure(cluster.exists ? (await cluster.config()).flags : settle(UpFlags.parse({})));
  const url = await startDetached(cluster);
  say(
    `A local cluster is up at ${url}, and stays up so that the next run is quick. Stop it with \`${cluster.command("down")}\`.`,
  );
  return true;
}

/** Gives the cluster's URL once its pools are full. */
function startDetached(cluster: LocalCluster): Promise<string> {
  const [node = "", ...main] = SELF;
  const logFile = cluster.path("logs/supervisor.log");
  const log = openSync(logFile, "a", 0o600);
  const env = { ...process.env, KILNBOX_SERVICE: "supervisor" };
  const child = spawn(node, [...main, "supervise", `--data-dir=${cluster.dir}`], {
    env,
    stdio: ["ignore", log, log, "ipc"],
    detached: true,
  });
  closeSync(log);
  return new Promise((resolve, reject) => {
    let error = `The supervisor ended. Its log is ${logFile}`;
    child.on("error", reject).on("close", () => reject(new Error(error)));
    child.on("message", (message) => {
      const report = Report.parse(message);
      if (report.say) say(report.say);
      error = report.error ?? error;
      if (!report.url) return;
      child.disconnect();
      child.unref();
      resolve(report.url);
    });
  });
}

export async function superviseDetached(dataDir: string): Promise<void> {
  // Whoever started us may have gone, which is no reason to stop.
  const report = (message: z.infer<typeof Report>): Promise<void> =>
    new Promise((sent) => (process.send ? process.send(message, () => sent()) : sent()));
  try {
    const assets = await provideAssets();
    // Or it would keep its starter's folder from being unmounted.
    process.chdir("/");
    await supervise(new LocalCluster(dataDir), assets, {
      say: (text) => void report({ say: text }),
      ready: (url) => report({ url }),
    });
  } catch (error) {
    await report({ error: messageOf(error) });
    throw error;
  }
}
