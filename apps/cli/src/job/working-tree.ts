import { execFile } from "node:child_process";
import { mkdir, stat } from "node:fs/promises";
import { dirname, isAbsolute, join, normalize, posix } from "node:path";
import { promisify } from "node:util";
import { hasCode } from "@kilnbox/errors";
import type { FileOptions, Sandbox } from "@kilnbox/sdk";
import { InvalidArgumentError } from "commander";
import { download, upload } from "../copy/copy.ts";
import { unlessIgnored } from "../copy/git-ignored.ts";
import { listed } from "../flags.ts";
import { say } from "../terminal.ts";

export const WORKSPACE = "/workspace";

/** A local folder that a job runs in a copy of. */
export interface WorkingTree {
  dir: string;
  /** Its path within its git checkout, with a final slash, or nothing at the top or outside a checkout. */
  prefix: string;
  includes(path: string): boolean;
}

export async function workingTree(dir: string): Promise<WorkingTree> {
  if (!(await stat(dir).catch(() => undefined))?.isDirectory())
    throw new Error(`--copy needs a folder, and ${dir} isn't one.`);
  const env = { ...process.env, LC_ALL: "C" };
  const prefix = await promisify(execFile)("git", ["rev-parse", "--show-prefix"], { cwd: dir, env }).then(
    ({ stdout }) => stdout.slice(0, -1),
    (cause: { stderr?: string }) => {
      if (cause.stderr?.includes("not a git repository")) return undefined;
      // To carry on would send what git ignores, which is where secrets are kept.
      throw new Error(`--copy asks git what to leave out. Install git, or mend this: ${cause.stderr}`.trim(), {
        cause,
      });
    },
  );
  const notIgnored = prefix === undefined ? (): boolean => true : await unlessIgnored(dir);
  // A checkout's configuration often has a CI server's token.
  return { dir, prefix: prefix ?? "", includes: (path) => !path.split("/").includes(".git") && notIgnored(path) };
}

/** Gives the paths that it sent, each folder before its content. */
export async function copyIn(box: Sandbox, tree: WorkingTree, target: string, options: FileOptions): Promise<string[]> {
  const sent: string[] = [];
  await box.files.mkdir(target, { signal: options.signal, user: "root" });
  if (options.user)
    await box.commands.run(["chown", "--", options.user, target], { user: "root", signal: options.signal });
  await upload(box.files, `${tree.dir}/.`, target, options, (path) => tree.includes(path) && sent.push(path) > 0);
  return sent;
}

export function resultPath(text: string, earlier?: string[]): string[] {
  if (isAbsolute(text) || normalize(text).split("/").includes(".."))
    throw new InvalidArgumentError("Give a path inside the command's folder, such as reports or build/app.zip.");
  return listed(normalize(text).replace(/\/$/, ""), earlier);
}

/** Each lands at the same path under `dir`. */
export async function copyOut(
  box: Sandbox,
  from: string,
  paths: string[],
  dir: string,
  options: FileOptions,
): Promise<void> {
  for (const path of paths) {
    const source = posix.join(from, path);
    const found = await box.files.stat(source, options).catch((error: unknown) => {
      if (!hasCode(error, "ENOENT", "ENOTDIR")) throw error;
    });
    if (!found) say(`there is no ${path} to bring back.`);
    else {
      await mkdir(dirname(join(dir, path)), { recursive: true });
      await download(box.files, found.type === "directory" ? `${source}/.` : source, join(dir, path), options);
    }
  }
}
