import { randomUUID } from "node:crypto";
import { mkdir, open, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode } from "@kilnbox/errors";
import type { ObjectStore } from "./object-store.ts";

const ifAbsent = (error: unknown): undefined => {
  if (!hasCode(error, "ENOENT")) throw error;
};

/** For one machine, or for a file system that all the nodes and controllers mount. */
export class FolderStore implements ObjectStore {
  readonly #dir: string;

  constructor(dir: string) {
    this.#dir = dir;
  }

  async put(key: string, content: Uint8Array, signal?: AbortSignal): Promise<void> {
    const path = join(this.#dir, key);
    const [made, next] = [await mkdir(dirname(path), { recursive: true, mode: 0o700 }), `${path}.${randomUUID()}`];
    try {
      await writeFile(next, content, { mode: 0o600, flush: true, signal });
      await rename(next, path);
    } catch (error) {
      await rm(next, { force: true });
      throw error;
    }
    for (let dir = dirname(path); dir.length >= dirname(made ?? path).length && dir !== "/"; dir = dirname(dir)) {
      const folder = await open(dir);
      await folder.sync().finally(() => folder.close());
    }
  }

  get(key: string, signal?: AbortSignal): Promise<Buffer | undefined> {
    return readFile(join(this.#dir, key), { signal }).catch(ifAbsent);
  }

  async *folders(folder: string): AsyncGenerator<string> {
    yield* (await readdir(join(this.#dir, folder)).catch(ifAbsent)) ?? [];
  }

  removeFolder(folder: string): Promise<void> {
    return rm(join(this.#dir, folder), { recursive: true, force: true, maxRetries: 3 });
  }
}
