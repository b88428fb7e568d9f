import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { lstat, readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { ServiceError } from "@kilnbox/errors";
import type { Host } from "../host/host.ts";
import { TRANSIENT } from "../host/pins.ts";

// Any node can write to the store. So what is fetched under a name that is a digest is checked against that name before it is used.

/** For each kind that nodes make with `Cache.obtain`, the files that its digest covers, in order. Set-up makes the other kinds. */
const COVERED = new Map<string, (found: string[]) => string[]>([
  ["template", () => ["memory", "devices", "base.qcow2"]],
  ["gvisor", (found) => ["runsc", "kilnbox-guest", ...found.filter((name) => dirname(name) === "gvisor-bin").sort()]],
  ["firecracker", () => ["firecracker"]],
  ["cloud-hypervisor", () => ["cloud-hypervisor"]],
]);
/** Set-user-ID, set-group-ID, and writable by all. */
const UNSAFE_MODES = 0o6002;

/** As `publish` in infra/setup/assets.sh works it out. */
async function digestOfTree(dir: string): Promise<string> {
  const args = ["--create", "--sort=name", "--mtime=@0", "--numeric-owner", "-C", dir, "."];
  const tar = spawn("tar", args, { env: { PATH: "/usr/bin:/bin" }, stdio: ["ignore", "pipe", "ignore"] });
  const hash = createHash("sha256");
  for await (const chunk of tar.stdout) hash.update(chunk);
  return hash.digest("hex");
}

/** Gives nothing if the folder has anything that the digest wouldn't cover. */
async function digestOfFiles(
  { launcher, assets }: Host,
  dir: string,
  cover: (found: string[]) => string[],
): Promise<string | undefined> {
  const found = await readdir(dir, { recursive: true });
  const covered = cover(found);
  for (const name of found) {
    const facts = await lstat(join(dir, name));
    const isPlain = facts.isFile() && (facts.mode & UNSAFE_MODES) === 0 && facts.uid === 0;
    if (!(facts.isDirectory() || (isPlain && (covered.includes(name) || name === TRANSIENT)))) return undefined;
  }
  if (!covered.every((name) => found.includes(name))) return undefined;
  return launcher.run([assets.jail, "digest", ...covered.map((name) => join(dir, name))]);
}

/** Refuses a folder whose content isn't what its name in the cache, KIND/DIGEST, stands for. */
export async function requireGenuine(host: Host, name: string, dir: string): Promise<void> {
  const cover = COVERED.get(dirname(name));
  if ((await (cover ? digestOfFiles(host, dir, cover) : digestOfTree(dir)))?.startsWith(basename(name))) return;
  throw new ServiceError(
    "snapshot_damaged",
    `The store's copy of ${name} isn't what that name stands for, so it wasn't used. The operator can restore the store from a backup.`,
  );
}
