import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { chmod, realpath, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join, posix } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { hasCode } from "@kilnbox/errors";
import type { FileOptions, Files } from "@kilnbox/sdk";
import type { Command } from "commander";
import { connection } from "../connection.ts";
import { dataDirOption } from "../flags.ts";
import { findSandbox } from "./find.ts";

function inSandbox(text: string): { sandbox: string; path: string } | undefined {
  const [, sandbox, path] = /^([A-Za-z0-9][\w.-]*):(.*)$/s.exec(text) ?? [];
  return sandbox ? { sandbox, path: path || "./" } : undefined;
}

async function upload(files: Files, source: string, target: string, options: FileOptions): Promise<void> {
  if (source !== "-" && (await stat(source)).isDirectory())
    throw new Error(`${source} is a folder. Copy one file, or pipe tar through \`kilnbox exec\`.`);
  const isFolder = await files.readStream(target, options).then(
    (content) => content.cancel().then(() => false),
    (error: unknown) => hasCode(error, "EISDIR") || target.endsWith("/"),
  );
  if (isFolder && source === "-") throw new Error(`${target} is a folder. Name the file to write.`);
  const content = Readable.toWeb(source === "-" ? process.stdin : createReadStream(source));
  await files.write(isFolder ? posix.join(target, basename(source)) : target, content, options);
}

async function download(files: Files, source: string, target: string, options: FileOptions): Promise<void> {
  const content = await files.readStream(source, options);
  if (target === "-") return pipeline(content, process.stdout, { end: false });
  const isFolder = target.endsWith("/") || (await stat(target).catch(() => undefined))?.isDirectory();
  const named = isFolder ? join(target, posix.basename(source)) : target;
  const old = await stat(named).catch(() => undefined);
  if (old && !old.isFile()) return pipeline(content, createWriteStream(named));
  // By way of a temporary file, so that a broken download leaves the old one whole.
  const path = old ? await realpath(named) : named;
  const temporary = join(dirname(path), `.kilnbox-${randomUUID()}`);
  await stat(dirname(path));
  try {
    await pipeline(content, createWriteStream(temporary, { flags: "wx", mode: old ? 0o600 : 0o666 }));
    if (old) await chmod(temporary, old.mode & 0o777);
    await rename(temporary, path);
  } finally {
    await rm(temporary, { force: true });
  }
}

export function addCopyCommand(program: Command): void {
  program
    .command("cp")
    .description("copy a file into or out of a sandbox")
    .argument("<source>", "a file, SANDBOX:PATH, or - for stdin")
    .argument("<target>", "a file or folder, SANDBOX:PATH, or - for stdout")
    .option("-u, --user <user>", "the sandbox's user to act as")
    .addOption(dataDirOption())
    .action(async (source: string, target: string, { dataDir, user }: { dataDir: string; user?: string }) => {
      const [from, to] = [inSandbox(source), inSandbox(target)];
      const remote = from ?? to;
      if (!remote || (from && to))
        throw new Error("Exactly one side must be SANDBOX:PATH. Write ./ before a local name that has a colon.");
      const { files } = await findSandbox(remote.sandbox, await connection(dataDir));
      await (from ? download(files, from.path, target, { user }) : upload(files, source, remote.path, { user }));
    });
}
