import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@kilnbox/errors";
import { type Assets, examineFirewall, examineVmms, rememberedKvm } from "@kilnbox/node-agent/host";
import { Admin } from "@kilnbox/sdk";
import { z } from "zod";
import { poolList } from "../flags.ts";
import { SELF } from "../installation.ts";
import { type RuntimeFlags, vmmsIn } from "../runtime-flags.ts";
import { provideAssets, provideImage, provideRunsc } from "../setup.ts";
import { say } from "../terminal.ts";
import { LocalCluster, type Supervisor } from "./local-cluster.ts";
import { DEFAULT_SETTINGS, nextSettings, type UpFlags } from "./settings.ts";
import { describeChanges, describeKept } from "./settings-text.ts";
import { hasRun, strandedData } from "./stranded-data.ts";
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

async function warnOfFirewall(assets: Assets): Promise<void> {
  try {
    const { level, detail, remedy, commands = [] } = await examineFirewall(assets);
    if (level !== "ok") say([`Warning: ${detail}. ${remedy}`, ...commands].join("\n  "));
  } catch (error) {
    say(`Warning: the host's firewall could not be examined. ${messageOf(error)}`);
  }
}

/** Here and not in the node, where its progress would go to a log. Under `auto`, only a node can tell at first whether it is needed. */
async function provideRuntimes(flags: UpFlags, assets: Assets): Promise<void> {
  const { runtime, runsc, acceleration } = flags;
  for (const { check, level, detail, remedy = "" } of await examineVmms(assets, vmmsIn(flags))) {
    // Without KVM, `auto` takes gVisor.
    if (level === "fail" && !(check === "kvm" && runtime === "auto")) throw new Error(detail);
    if (level !== "ok") say(`Warning: ${detail}${remedy && `. ${remedy}`}`);
  }
  const withoutKvm = async (): Promise<boolean> =>
    acceleration === "emulated" || (await rememberedKvm(assets))?.works === false;
  if (!runsc && (runtime === "auto" ? await withoutKvm() : runtime?.includes("gvisor"))) await provideRunsc();
}

async function refuseToStrand(cluster: LocalCluster, saved: UpFlags, flags: UpFlags, assets: Assets): Promise<void> {
  const stranded = await strandedData(cluster, saved, flags, (await rememberedKvm(assets))?.works);
  if (stranded.length === 0) return;
  throw new Error(
    `These changes would leave data behind, so nothing was changed:\n  ${stranded.join("\n  ")}\nIf you have copied that data or can do without it, give them to \`kilnbox up\` with --force. For a new cluster, give another --data-dir.`,
  );
}

const savedSettings = async (cluster: LocalCluster): Promise<UpFlags> =>
  cluster.exists ? (await cluster.config()).flags : DEFAULT_SETTINGS;

export interface UpOptions {
  detach?: boolean;
  /** The names of flags whose saved values are dropped. */
  reset?: string[];
  /** Change the settings even if that leaves data behind. */
  force?: boolean;
}

/** `given` has only what the user gave this time. Every other setting stays as it was saved. */
export async function up(dataDir: string, given: Partial<UpFlags>, { detach, reset, force }: UpOptions): Promise<void> {
  const cluster = new LocalCluster(dataDir);
  // Worked out before set-up too, so that a mistake is reported at once.
  const planned = nextSettings(await savedSettings(cluster), given, reset);
  const assets = await provideAssets();
  // Here and not in the node, where its progress would go to a log.
  for (const { image } of poolList(planned.pool)) if (image !== "base") await provideImage(image);
  await provideRuntimes(planned, assets);
  await using lock = await cluster.lock();
  const running = await settledSupervisor(cluster);
  const [existed, saved] = [cluster.exists, await savedSettings(cluster)];
  const flags = nextSettings(saved, given, reset);
  const changes = describeChanges(saved, flags);
  const announce = (url: string, stop: string): void =>
    say(
      `The cluster is up at ${url}. Use it with eval "$(${cluster.command("env")})", and stop it with ${stop}.\nIts console is at ${url}/console, and \`${cluster.command("console")}\` signs you in.`,
    );
  const down = `\`${cluster.command("down")}\``;

  if (running && changes.length > 0) {
    throw new Error(
      `A cluster with other settings is running in ${dataDir}. This would change ${changes.join(", ")}. Stop it first, with ${down}.`,
    );
  }
  if (!force) await refuseToStrand(cluster, saved, flags, assets);
  const kept = describeKept(flags, given);
  if (kept.length > 0) say(`Keeping these settings from before: ${kept.join(" ")}. Drop one with --reset NAME.`);
  if (existed && changes.length > 0) say(`Changing ${changes.join(", ")}.`);
  await warnOfFirewall(assets);
  if (running) return announce(running.publicUrl, down);

  const hadRun = await hasRun(cluster);
  await cluster.configure(flags);
  let started = false;
  try {
    if (detach) return announce(await startDetached(cluster), down);
    const ready = async (url: string): Promise<void> => {
      started = true;
      await lock[Symbol.asyncDispose]();
      announce(url, "Ctrl-C");
    };
    await supervise(cluster, assets, { say, ready });
  } catch (error) {
    if (started || changes.length === 0) throw error;
    // A first start that got as far as a node's joining has put data where the new settings say. If that is a new place, they stay.
    if (hadRun || (await strandedData(cluster, flags, saved, undefined)).length === 0) {
      await cluster.configure(saved);
      say("The cluster didn't start, so the new settings aren't saved.");
    }
    throw error;
  }
}

/** A running cluster will do if it was started with these flags, or if it offers the one runtime that they name. */
async function requireRuntimes(cluster: LocalCluster, given: RuntimeFlags): Promise<void> {
  if (Object.keys(given).length === 0) return;
  const { flags, secrets } = await cluster.config();
  const nodes = await new Admin({ url: (await cluster.access()).url, apiKey: secrets.adminKey }).nodes();
  const offered = nodes.some(({ runtimes }) => runtimes?.some(({ name }) => name === String(given.runtime)));
  const changes = describeChanges(flags, nextSettings(flags, offered ? { ...given, runtime: flags.runtime } : given));
  if (changes.length === 0) return;
  throw new Error(
    `The local cluster is running with other settings. This would change ${changes.join(", ")}. Stop it with \`${cluster.command("down")}\`, and run this again.`,
  );
}

/** For `run`. Apart from those that are given, it uses the settings that the cluster last had. It says whether it started one. */
export async function startIfDown(dataDir: string, given: RuntimeFlags = {}): Promise<boolean> {
  const cluster = new LocalCluster(dataDir);
  const useRunning = (): Promise<false> => requireRuntimes(cluster, given).then(() => false);
  if ((await cluster.supervisor())?.ready) return useRunning();
  const assets = await provideAssets();
  await provideRuntimes(nextSettings(await savedSettings(cluster), given), assets);
  await using _lock = await cluster.lock();
  if (await settledSupervisor(cluster)) return await useRunning();
  const saved = await savedSettings(cluster);
  const flags = nextSettings(saved, given);
  const changes = describeChanges(saved, flags);
  await refuseToStrand(cluster, saved, flags, assets);
  if (cluster.exists && changes.length > 0) say(`Changing ${changes.join(", ")}.`);
  await cluster.configure(flags);
  await warnOfFirewall(assets);
  const url = await startDetached(cluster).catch(async (error: unknown) => {
    await cluster.configure(saved);
    throw error;
  });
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
