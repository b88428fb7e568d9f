import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { chmod, realpath, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join, posix } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { hasCode } from "@kilnbox/errors";
import type { FileEntry, FileOptions, Files } from "@kilnbox/sdk";
import { create } from "tar";
import { withProgress } from "./progress.ts";
import { unpack } from "./unpack.ts";

// As with `cp -r`: a target that is a folder gets the source inside it, and a source that ends in /. stands for its content.

/** One chunk at a time, so that a slow network holds the reading back. */
export const webStream = (chunks: AsyncIterable<Uint8Array>): ReadableStream<Uint8Array> =>
  Readable.toWeb(Readable.from(chunks, { highWaterMark: 1 }), { strategy: { highWaterMark: 1 } });

/** The final slash makes a symlink to a folder count as one. */
async function isRemoteFolder(files: Files, path: string, options: FileOptions): Promise<boolean> {
  try {
    return (await files.stat(`${path}/`, options)).type === "directory";
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return false;
    throw error;
  }
}

export async function upload(
  files: Files,
  source: string,
  target: string,
  options: FileOptions,
  filter?: (path: string) => boolean,
): Promise<void> {
  const intoFolder = target.endsWith("/") || (await isRemoteFolder(files, target, options));
  if (source === "-") {
    if (intoFolder) throw new Error(`${target} is a folder. Name the file to write.`);
    return files.write(target, webStream(withProgress(process.stdin)), options);
  }
  const local = await stat(source);
  const path = intoFolder && basename(source) !== ".." ? posix.join(target, basename(source)) : target;
  if (local.isDirectory())
    return files.writeArchive(
      path,
      webStream(withProgress(create({ cwd: source, strict: true, filter }, ["."]))),
      options,
    );
  const mode = local.isFile() ? (local.mode & 0o777).toString(8).padStart(3, "0") : undefined;
  await files.write(path, webStream(withProgress(createReadStream(source), local.size)), { ...options, mode });
}

export async function download(files: Files, source: string, target: string, options: FileOptions): Promise<void> {
  const isFolder = await isRemoteFolder(files, source, options);
  const remote = isFolder ? undefined : await files.stat(source, options);
  const file = remote?.type === "file" ? remote : undefined;
  const content = withProgress(
    await (isFolder ? files.readArchive(source, options) : files.readStream(source, options)),
    file?.sizeBytes,
  );
  if (target === "-") return pipeline(content, process.stdout, { end: false });
  const intoFolder = target.endsWith("/") || (await stat(target).catch(() => undefined))?.isDirectory();
  // The name is the one that the user typed, never one that the sandbox gave.
  const name = posix.basename(source);
  const path = intoFolder && name !== ".." ? join(target, name) : target;
  await (isFolder ? unpack(content, path) : saveFile(content, path, file));
}

/** By way of a temporary file, so that a broken download leaves the old one whole. */
async function saveFile(
  content: AsyncIterable<Uint8Array>,
  named: string,
  remote: FileEntry | undefined,
): Promise<void> {
  const old = await stat(named).catch(() => undefined);
  if (old && !old.isFile()) return pipeline(content, createWriteStream(named));
  const path = old ? await realpath(named) : named;
  const temporary = join(dirname(path), `.kilnbox-${randomUUID()}`);
  await stat(dirname(path));
  try {
    await pipeline(
      content,
      createWriteStream(temporary, {
        flags: "wx",
        mode: old ? 0o600 : Number.parseInt(remote?.mode ?? "666", 8) & 0o777,
      }),
    );
    if (old) await chmod(temporary, old.mode & 0o777);
    await rename(temporary, path);
  } finally {
    await rm(temporary, { force: true });
  }
}
