import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { hasCode } from "@kilnbox/errors";
import { Isolation, RuntimeName, runtimeOf, TIERS } from "@kilnbox/model";
import { readJson } from "@kilnbox/node-agent/host";
import { z } from "zod";
import { givenVmms, wantedRuntimes } from "../runtime-flags.ts";
import type { LocalCluster } from "./local-cluster.ts";
import type { UpFlags } from "./settings.ts";

const Manifest = z.object({ basis: z.object({ vmm: z.object({ acceleration: z.string() }).optional() }) });

const Spec = z.object({ runtime: RuntimeName.optional(), shape: z.object({ isolation: Isolation }) });
const SpecRecord = z.object({ spec: Spec.optional(), snapshot: z.object({ source: Spec }).optional() });

async function namesIn(dir: string): Promise<string[]> {
  return readdir(dir).catch((error: unknown) => {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return [];
    throw error;
  });
}

/** Where a URL leads. A new password or a new option leads to the same data. */
function placeOf(text: string): string {
  if (!URL.canParse(text)) return text;
  const url = new URL(text);
  if (url.protocol === "file:") return resolve(fileURLToPath(url));
  const port = url.protocol.startsWith("postgres") ? url.port || "5432" : url.port;
  return `${url.hostname}:${port}${url.pathname.replace(/\/+$/, "")}`;
}

/** A bucket is taken to have data. In a folder, assets-1 doesn't count, since it holds copies of what is in the cache. */
async function storeHasData(url: string): Promise<boolean> {
  if (!url.startsWith("file:")) return true;
  for (const name of ["blobs-1", "images-1", "images-2"]) {
    const dir = join(placeOf(url), name);
    for (const entry of await namesIn(dir)) if ((await namesIn(join(dir, entry))).length > 0) return true;
  }
  return false;
}

async function hasSandboxData(nodeDir: string): Promise<boolean> {
  const folders = await Promise.all(["sandboxes", "snapshots", "returns"].map((name) => namesIn(join(nodeDir, name))));
  return folders.flat().some((name) => name.endsWith(".json"));
}

async function hasMemoryOfOtherKind(nodeDir: string, acceleration: string): Promise<boolean> {
  for (const name of await namesIn(join(nodeDir, "generations"))) {
    const path = join(nodeDir, "generations", name, "manifest.json");
    const vmm = (await readJson(path, Manifest).catch(() => undefined))?.basis.vmm;
    if (vmm && vmm.acceleration !== acceleration) return true;
  }
  return false;
}

/** The runtimes of a node's sandboxes and snapshots that have a kernel of their own. */
async function runtimesInUse(nodeDir: string): Promise<Set<RuntimeName>> {
  const used = new Set<RuntimeName>();
  for (const folder of ["sandboxes", "snapshots"])
    for (const name of await namesIn(join(nodeDir, folder))) {
      const record = await readJson(join(nodeDir, folder, name), SpecRecord).catch(() => undefined);
      const spec = record?.spec ?? record?.snapshot?.source;
      if (spec && TIERS[spec.shape.isolation].ownKernel) used.add(runtimeOf(spec));
    }
  return used;
}

/** Nothing, if that depends on whether KVM works and no guest has tried it yet. */
function runtimesOffered(flags: UpFlags, kvmWorks: boolean | undefined): string[] | undefined {
  const wanted = wantedRuntimes(flags);
  if (wanted !== "auto") return wanted;
  if (flags.acceleration === "emulated") return ["qemu", "gvisor"];
  if (kvmWorks === undefined) return undefined;
  if (kvmWorks) return [...givenVmms(flags), "qemu"];
  return flags.acceleration === "auto" ? ["qemu", "gvisor"] : ["gvisor"];
}

const runtimeSettings = (flags: UpFlags): string => String([wantedRuntimes(flags), givenVmms(flags)]);

/** Until a node has joined, nothing can have been kept, so a mistyped URL can simply be corrected. */
export async function hasRun(cluster: LocalCluster): Promise<boolean> {
  return (await cluster.nodeDirs()).some((dir) => existsSync(join(dir, "membership.json")));
}

/** One sentence for each change that would leave data where the cluster no longer looks. `kvmWorks` may be unknown. */
export async function strandedData(
  cluster: LocalCluster,
  before: UpFlags,
  after: UpFlags,
  kvmWorks: boolean | undefined,
): Promise<string[]> {
  if (!(await hasRun(cluster))) return [];
  const reasons: string[] = [];
  const database = ({ databaseUrl }: UpFlags): string => databaseUrl ?? `sqlite:${cluster.path("database/kilnbox.db")}`;
  if (placeOf(database(before)) !== placeOf(database(after)))
    reasons.push("--database-url: the keys, organizations and ledger are in the present database. Copy it first.");

  const store = (flags: UpFlags): string => flags.store ?? pathToFileURL(cluster.path("store")).href;
  if (placeOf(store(before)) !== placeOf(store(after)) && (await storeHasData(store(before))))
    reasons.push("--store: paused sandboxes, snapshots, volumes and images are in the present store. Copy it first.");

  const automatic = kvmWorks === undefined ? undefined : kvmWorks ? "kvm" : "emulated";
  const acceleration = after.acceleration === "auto" ? automatic : after.acceleration;
  for (const dir of await cluster.nodeDirs()) {
    const number = Number(basename(dir));
    if (number > after.nodes && number <= before.nodes && (await hasSandboxData(dir)))
      reasons.push(`--nodes: node ${number} has sandboxes or snapshots. Move them first, with \`kilnbox node drain\`.`);
    if (after.acceleration !== before.acceleration && acceleration && (await hasMemoryOfOtherKind(dir, acceleration)))
      reasons.push(`--acceleration: node ${number} has saved memory that can't be resumed as ${acceleration}.`);
    const offered = runtimeSettings(after) === runtimeSettings(before) ? undefined : runtimesOffered(after, kvmWorks);
    for (const name of offered ? await runtimesInUse(dir) : [])
      if (!offered?.includes(name))
        reasons.push(
          `--runtime: node ${number} has sandboxes or snapshots on ${name}. To keep them, give --runtime ${offered},${name}.`,
        );
  }
  return reasons;
}
