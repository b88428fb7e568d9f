import { existsSync } from "node:fs";
import { mkdir, readdir, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { tryLock } from "./file-lock.ts";
import { syncPath } from "./json-file.ts";

/** Long enough for any start or save that began with a pin to have left a record of its template. */
const GRACE_MS = 3_600_000;
const UNUSED_FOR_MS = 7 * 24 * 3_600_000;
const LOCK_WAIT_MS = 60_000;

/** A template with this file holds an organization's image, and so goes as soon as that does. */
export const TRANSIENT = "transient";

const kindOf = (name: string): string => (basename(dirname(name)) === "image" ? "image" : "template");

const namesIn = (dir: string): Promise<string[]> => (existsSync(dir) ? readdir(dir) : Promise.resolve([]));

/**
 * Which templates and organizations' images a node rests on. Every cluster on the host shares the cache, so each says so there, as
 * the empty files pins/NODE/DIGEST, which stay while it is down. A template goes once no node has pinned it for a week, and an image,
 * which the store has too, at once.
 */
export class Pins {
  readonly #cacheDir: string;
  readonly #dir: string;
  readonly #now: () => number;
  readonly #usedAtMs = new Map<string, number>();

  constructor(cacheDir: string, nodeId: string, now = Date.now) {
    this.#cacheDir = cacheDir;
    this.#dir = join(cacheDir, "pins", nodeId);
    this.#now = now;
  }

  /** Call it before each use of one. False means that it isn't there, and that it will stay if it is put there. */
  async pin(template: string): Promise<boolean> {
    const digest = basename(template);
    const exists = (): boolean => existsSync(join(this.#cacheDir, kindOf(template), digest));
    if (this.#usedAtMs.has(digest)) {
      this.#usedAtMs.set(digest, this.#now());
      return exists();
    }
    await using _lock = await this.#lock();
    await mkdir(this.#dir, { recursive: true });
    await writeFile(join(this.#dir, digest), "", { flush: true });
    await Promise.all([this.#dir, join(this.#dir, ".."), this.#cacheDir].map(syncPath));
    this.#usedAtMs.set(digest, this.#now());
    return exists();
  }

  /** Lets go of all but these and those used lately, and removes the templates that no one has wanted for long. */
  async collect(needed: Iterable<string>): Promise<void> {
    const kept = new Set([...needed].map((template) => basename(template)));
    const templates = join(this.#cacheDir, "template");
    await using _lock = await this.#lock();
    for (const digest of await namesIn(this.#dir)) {
      if (kept.has(digest) || this.#now() - (this.#usedAtMs.get(digest) ?? 0) < GRACE_MS) continue;
      this.#usedAtMs.delete(digest);
      const now = new Date(this.#now());
      if (existsSync(join(templates, digest))) await utimes(join(templates, digest), now, now);
      await rm(join(this.#dir, digest));
    }
    const nodes = await namesIn(join(this.#dir, ".."));
    const pinned = new Set((await Promise.all(nodes.map((node) => namesIn(join(this.#dir, "..", node))))).flat());
    for (const home of [templates, join(this.#cacheDir, "image")]) {
      const trash = join(home, "removing");
      await rm(trash, { recursive: true, force: true });
      for (const digest of await namesIn(home)) {
        const dir = join(home, digest);
        if (!/^[0-9a-f]{32}$/.test(digest) || pinned.has(digest)) continue;
        const lasting = home === templates && !existsSync(join(dir, TRANSIENT));
        if (lasting && this.#now() - (await stat(dir)).mtimeMs < UNUSED_FOR_MS) continue;
        // Renamed first, so that an interrupt leaves no half of one under its name.
        await rename(dir, trash);
        await rm(trash, { recursive: true });
      }
    }
  }

  /** For a node that is being removed. */
  async releaseAll(): Promise<void> {
    this.#usedAtMs.clear();
    await this.collect([]);
    await using _lock = await this.#lock();
    await rm(this.#dir, { recursive: true, force: true });
  }

  async #lock(): Promise<AsyncDisposable> {
    const lock = await tryLock(join(this.#cacheDir, "pins.lock"), LOCK_WAIT_MS);
    if (!lock) throw new Error(`Another process has held ${this.#cacheDir}/pins.lock for too long`);
    return lock;
  }
}
