import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { chmod, copyFile, realpath } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { fingerprint } from "@kilnbox/model";
import { versionOf } from "../../../host/file-facts.ts";
import type { Host } from "../../../host/host.ts";
import type { Driver, RustVmmName } from "./driver.ts";

const VERSION_TIMEOUT_MS = 60_000;

/** The operator's programs. */
export interface VmmPrograms {
  paths: Partial<Record<RustVmmName, string>>;
  /** Also run one that was built without a seccomp filter. */
  withoutSeccomp?: boolean;
}

export const NO_FUSE =
  "/dev/fuse is missing, and the disks of Firecracker and Cloud Hypervisor need it. Run: modprobe fuse";

export interface ProgramFacts {
  version: string;
  /** It is of a later series than the one that Kilnbox is tested with. */
  untested: boolean;
  hasSeccomp: boolean;
}

const seriesOf = (version: string): string => version.split(".", 2).join(".");
const compareSeries = (one: string, other: string): number =>
  seriesOf(one).localeCompare(seriesOf(other), "en", { numeric: true });

/** Throws, in words for the operator, unless Kilnbox may run this program. */
export async function examineProgram(
  driver: Driver,
  path: string,
  { withoutSeccomp }: { withoutSeccomp?: boolean },
): Promise<ProgramFacts> {
  const { name, title, testedVersion, versionPattern } = driver;
  const remedy = `Give --${name} the path of the program in its makers' release ${testedVersion}`;
  if (!existsSync(path)) throw new Error(`${title} isn't at ${path}. ${remedy}.`);
  const { stdout } = await promisify(execFile)(path, ["--version"], { timeout: VERSION_TIMEOUT_MS }).catch(() => ({
    stdout: "",
  }));
  const [, version] = versionPattern.exec(stdout) ?? [];
  if (!version) throw new Error(`${path} isn't ${title}, or can't be run. ${remedy}, and make it executable.`);
  if (compareSeries(version, testedVersion) < 0)
    throw new Error(
      `${path} is ${title} ${version}, and Kilnbox needs ${seriesOf(testedVersion)} or later. ${remedy}.`,
    );
  const hasSeccomp = (await driver.hasSeccomp?.(path)) ?? true;
  if (!hasSeccomp && !withoutSeccomp)
    throw new Error(
      `${path} was built without a seccomp filter, so a guest that took it over could make any system call. ${remedy}, or insist with --unsafe-without-seccomp.`,
    );
  return { version, untested: compareSeries(version, testedVersion) > 0, hasSeccomp };
}

/** Saved memory names this copy and is restored by it, so replacing the operator's file strands no paused sandbox. Gives its folder. */
export async function keepProgram({ cache }: Host, { name }: Driver, path: string): Promise<string> {
  const source = await realpath(path);
  const { dir } = await cache.obtain(name, fingerprint([source, await versionOf(source)]), async (work) => {
    await copyFile(source, join(work, name));
    await chmod(join(work, name), 0o755);
    return [name];
  });
  return dir;
}
