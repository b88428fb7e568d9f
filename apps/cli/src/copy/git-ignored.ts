import { execFile } from "node:child_process";
import { existsSync, lstatSync } from "node:fs";
import { join, normalize } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "@kilnbox/errors";

async function listFiles(dir: string, flags: string[]): Promise<string[]> {
  const args = ["ls-files", "--others", "--exclude-standard", "-z", ...flags];
  const { stdout } = await promisify(execFile)("git", args, { cwd: dir, maxBuffer: 2 ** 28 }).catch(
    (cause: unknown) => {
      throw new Error(`--gitignore needs git, and a folder of a checkout. ${messageOf(cause).trim()}`, { cause });
    },
  );
  return stdout.split("\0").flatMap((path) => path.replace(/\/$/, "") || []);
}

async function ignoredIn(dir: string): Promise<string[]> {
  let ignored = await listFiles(dir, ["--ignored", "--directory"]);
  // Git doesn't look inside a submodule, or inside another checkout in this one.
  for (const path of await listFiles(dir, ["--cached"])) {
    const inner = join(dir, path);
    if (existsSync(join(inner, ".git")) && lstatSync(inner).isDirectory())
      ignored = ignored.concat((await ignoredIn(inner)).map((name) => join(path, name)));
  }
  return ignored;
}

/** Gives a filter for tar that leaves out what git ignores in a folder of a checkout. */
export async function unlessIgnored(dir: string): Promise<(path: string) => boolean> {
  const ignored = new Set(await ignoredIn(dir));
  return (path) => !ignored.has(normalize(path));
}
