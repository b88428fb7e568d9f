import { execFile } from "node:child_process";
import { normalize } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "@kilnbox/errors";

const LIST = ["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"];

/** Gives a filter for tar that leaves out what git ignores in a folder of a checkout. */
export async function unlessIgnored(dir: string): Promise<(path: string) => boolean> {
  const { stdout } = await promisify(execFile)("git", LIST, { cwd: dir, maxBuffer: 2 ** 28 }).catch(
    (cause: unknown) => {
      throw new Error(`--gitignore needs git, and a folder of a checkout. ${messageOf(cause).trim()}`, { cause });
    },
  );
  const ignored = new Set(stdout.split("\0").map((path) => path.replace(/\/$/, "")));
  return (path) => !ignored.has(normalize(path));
}
