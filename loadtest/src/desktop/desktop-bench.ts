import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DEFAULTS, type Isolation } from "@kilnbox/model";
import { type DesktopAction, Sandbox, type SandboxSettings } from "@kilnbox/sdk";
import { type BenchCluster, type BenchOptions, untilPoolsAreFull } from "../bench-cluster.ts";
import { cgroupOf, pidsIn } from "../chaos/observer.ts";
import { cpuMsOf } from "../host-use.ts";
import { against, baseline, type Row, reaching } from "../report.ts";
import { compare, timeMs } from "../statistics.ts";
import { type DesktopClients, loadClients } from "./clients.ts";
import { frameRates } from "./frames.ts";

const START_ROUNDS = 5;
const [SETTLE_MS, IDLE_MS] = [10_000, 20_000];
/** No pool has this size. */
const UNPOOLED = { diskGb: DEFAULTS.diskGb - 1 };
const TEXT_PAGE = `data:text/html,<h1>Report</h1>${"<p>The quick brown fox jumps over the lazy dog. ".repeat(40)}`;

interface Bench extends Pick<BenchOptions, "samples" | "signal"> {
  cluster: BenchCluster;
  clients: DesktopClients;
  hostChromium: string;
  /** Waits for the pools first, so that no refill is under way. */
  ready(): Promise<void>;
  create(settings: SandboxSettings): Promise<Sandbox>;
}

async function toFirstScreenshot({ ready, create }: Bench, settings: SandboxSettings): Promise<number> {
  await ready();
  const startedMs = performance.now();
  await using box = await create({ image: "desktop", ...settings });
  await box.desktop.screenshot();
  return performance.now() - startedMs;
}

/** `desktop` has no Chromium running, so on that image the time is that of a launch, and leaves the create out. */
async function toPlaywright({ ready, create, clients }: Bench, image: "desktop" | "browser"): Promise<number> {
  await ready();
  let startedMs = performance.now();
  await using box = await create({ image });
  if (image === "desktop") {
    await ready();
    startedMs = performance.now();
  }
  await using browser = await clients.chromium.connectOverCDP((await box.browser.url()).cdpUrl);
  if (browser.contexts()[0]?.pages().length !== 1) throw new Error("Playwright found no tab.");
  return performance.now() - startedMs;
}

/** Both click on the same page of the same screen. */
async function clicks({ cluster, clients, create, ready, samples, signal }: Bench): Promise<[number, number]> {
  await using box = await create({ image: "desktop" });
  await using browser = await clients.chromium.connectOverCDP((await box.browser.url()).cdpUrl);
  await browser.contexts()[0]?.pages()[0]?.goto(TEXT_PAGE);
  const { url, apiKey } = cluster;
  const access = { apiUrl: url, sandboxUrl: url, domain: new URL(url).host, apiKey: apiKey.replace(/^kb_/, "e2b_") };
  const theirs = await clients.e2b.Sandbox.connect(box.id, access);
  await ready();
  await sleep(SETTLE_MS, undefined, { signal });
  const click: DesktopAction = { action: "left_click", coordinate: [1000, 500] };
  return await compare(
    samples,
    signal,
    () => timeMs(() => theirs.leftClick(900, 400).then(async () => (await theirs.screenshot()).length > 0)),
    () => timeMs(async () => Boolean((await box.desktop.act([click], { screenshot: true })).screenshot)),
  );
}

/** The pools' desktops are suspended, so all that the node's guests use is this sandbox's. */
async function idlePercent({ cluster, create, ready, signal }: Bench, image: string): Promise<number> {
  await using _box = await create({ image });
  await ready();
  await sleep(SETTLE_MS, undefined, { signal });
  const pids = (): number[] => pidsIn(cgroupOf({ dir: join(cluster.dir, "nodes/1") }) ?? "");
  const before = new Map(pids().map((pid) => [pid, cpuMsOf(pid)]));
  await sleep(IDLE_MS, undefined, { signal });
  return (100 * pids().reduce((sum, pid) => sum + cpuMsOf(pid) - (before.get(pid) ?? 0), 0)) / IDLE_MS;
}

async function measure(bench: Bench, label: string): Promise<Row[]> {
  const { cluster, clients, create, ready, signal } = bench;
  const rows: Row[] = [];
  const add = (base: string, target: number, name: string, [theirs, ours]: [number, number]): void => {
    const first = baseline(`${base}, ${label}`, theirs);
    rows.push(first, against(first, target, `${name}, ${label}`, ours));
  };
  const starts = (cold: () => Promise<number>, pooled: () => Promise<number>): Promise<[number, number]> =>
    compare(START_ROUNDS, signal, cold, pooled);

  add(
    "cold desktop to its first screenshot",
    1 / 10,
    "pooled desktop to its first screenshot",
    await starts(
      () => toFirstScreenshot(bench, UNPOOLED),
      () => toFirstScreenshot(bench, {}),
    ),
  );
  add("click + screenshot by E2B's client", 1 / 3, "click + screenshot", await clicks(bench));
  add(
    "launch Chromium in a sandbox + connect",
    1 / 5,
    "pooled browser to a connected Playwright",
    await starts(
      () => toPlaywright(bench, "desktop"),
      () => toPlaywright(bench, "browser"),
    ),
  );
  for (const image of ["desktop", "browser"]) {
    const value = await idlePercent(bench, image);
    rows.push({ name: `idle ${image}, ${label}`, value, unit: "% of a core", target: 2, met: value < 2 });
  }
  await using box = await create({ image: "desktop" });
  await ready();
  const [direct, viaGateway] = await frameRates(cluster, box, clients, bench);
  const base: Row = { name: `viewer, connected directly, ${label}`, value: direct, unit: "frames/s" };
  return [...rows, base, reaching(base, 0.8, `viewer, through the gateway, ${label}`, viaGateway)];
}

export async function benchDesktops(options: BenchOptions): Promise<Row[]> {
  const { startCluster, say, signal } = options;
  const clients = loadClients(await options.desktopClients());
  const hostChromium = execFileSync("bash", ["-c", "type -P chromium || true"], { encoding: "utf8" }).trim();
  if (!hostChromium) throw new Error("The viewer is measured in Chromium. Install the package chromium.");
  const rows: Row[] = [];
  for (const isolation of ["shared", "dedicated"] satisfies Isolation[]) {
    const label = isolation === "shared" ? "runc" : "gVisor";
    say(`Measuring desktops on ${label}...`);
    const pools = { [`desktop/${isolation}`]: 1, [`browser/${isolation}`]: 1 };
    await using cluster = await startCluster(pools, { runtime: ["gvisor"] });
    const { url, apiKey } = cluster;
    const ready = (): Promise<void> => untilPoolsAreFull(cluster, signal);
    const create = (settings: SandboxSettings): Promise<Sandbox> =>
      Sandbox.create({ url, apiKey, isolation, lifecycle: { idleTimeoutMs: null }, ...settings });
    rows.push(...(await measure({ ...options, cluster, clients, hostChromium, ready, create }, label)));
  }
  return rows;
}
