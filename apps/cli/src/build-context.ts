import { createReadStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { join, normalize } from "node:path";
import dockerignore from "@balena/dockerignore";
import { hasCode } from "@kilnbox/errors";
import { create } from "tar";
import { webStream } from "./copy/copy.ts";
import { withProgress } from "./copy/progress.ts";
import { requireText } from "./text-file.ts";

export async function readText(path: string): Promise<string> {
  const bytes = await readFile(path);
  try {
    return requireText(bytes);
  } catch (cause) {
    throw new Error(`${path} isn't UTF-8. Save it as that.`, { cause });
  }
}

/** A folder as tar, without what its .dockerignore names. */
export async function packContext(dir: string): Promise<ReadableStream<Uint8Array>> {
  const text = await readText(join(dir, ".dockerignore")).catch((error: unknown) =>
    hasCode(error, "ENOENT") ? "" : Promise.reject(error),
  );
  const rules = dockerignore.default({ ignorecase: false }).add(text.split(/\r\n?|\n/));
  const hasExceptions = /^\s*!/m.test(text);
  const filter = (path: string, entry: object): boolean => {
    const name = normalize(path);
    if (name === "." || !rules.ignores(name)) return true;
    // An exception may be anywhere below. The builder then drops the folder itself, by the same rules.
    return hasExceptions && "isDirectory" in entry && (entry as { isDirectory(): boolean }).isDirectory();
  };
  return webStream(withProgress(create({ cwd: dir, strict: true, filter }, ["."])));
}

/** A file, an OCI layout's folder, or - for stdin. */
export async function openArchive(path: string): Promise<ReadableStream<Uint8Array>> {
  if (path === "-") return webStream(withProgress(process.stdin));
  const found = await stat(path);
  return webStream(
    found.isDirectory()
      ? withProgress(create({ cwd: path, strict: true }, ["."]))
      : withProgress(createReadStream(path), found.size),
  );
}
