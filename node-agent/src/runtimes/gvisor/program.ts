import { existsSync } from "node:fs";
import { chmod, copyFile, mkdir, readdir, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fingerprint } from "@kilnbox/model";
import { versionOf } from "../../host/file-facts.ts";
import type { Host } from "../../host/host.ts";

/** gVisor's own release has its helper programs in this folder, beside runsc. */
const HELPERS = "gvisor-bin";
export const GUEST_AGENT = "kilnbox-guest";

/** The operator's runsc, or else a way to have set-up build one, which gives its folder in the cache. */
export type RunscSource = { path: string } | { build(): Promise<string> };

export const runscIn = (dir: string): string => join(dir, "runsc");

export const hasHelpers = (dir: string): boolean => existsSync(join(dir, HELPERS));

/**
 * Copies runsc, its helpers and the guest agent into one folder of the cache. A restore needs the very ones that were running, so
 * saved memory names that folder, and no upgrade strands a paused sandbox.
 */
export async function keepPrograms({ cache, assets }: Host, path: string): Promise<string> {
  const runsc = await realpath(path);
  const home = dirname(runsc);
  const helpers = hasHelpers(home) ? (await readdir(join(home, HELPERS))).sort() : [];
  const sources = new Map([
    ["runsc", runsc],
    [GUEST_AGENT, assets.guestAgent],
    ...helpers.map((name) => [join(HELPERS, name), join(home, HELPERS, name)] as const),
  ]);
  const key = fingerprint([[...sources.values()], await Promise.all([...sources.values()].map(versionOf))]);
  const { dir } = await cache.obtain("gvisor", key, async (work) => {
    for (const [name, source] of sources) {
      // A jail runs them under a uid of its own, whatever the agent's umask is.
      await mkdir(dirname(join(work, name)), { recursive: true });
      await copyFile(source, join(work, name));
      await Promise.all([join(work, name), dirname(join(work, name))].map((each) => chmod(each, 0o755)));
    }
    return [...sources.keys()];
  });
  return dir;
}

/** Gives its version. It throws if the program is no runsc, or is one from before the features that Kilnbox needs. */
export async function examineRunsc({ launcher }: Pick<Host, "launcher">, runsc: string): Promise<string> {
  // An older one refuses a flag that it doesn't know.
  const flags = ["--in-sandbox-cgroup=v2", "--gofer-network-namespace=host"];
  const output = await launcher.run([runsc, ...flags, "--version"]).catch(() => "");
  const [, version] = /^runsc version (\S+)/.exec(output) ?? [];
  if (version) return version;
  throw new Error(
    `${runsc} isn't a runsc from September 2026 or later. Give --runsc the path of the one in a newer release of gVisor, or leave the flag out to have one built.`,
  );
}

/** The CPU features that a guest sees here. Its memory can be restored only on a host that has them all. */
export async function guestFeatures({ launcher }: Pick<Host, "launcher">, runsc: string): Promise<string[]> {
  return (await launcher.run([runsc, "cpu-features"])).trim().split(",").sort();
}
