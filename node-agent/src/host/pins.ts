import { existsSync } from "node:fs";
import { mkdir, readdir, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { tryLock } from "./file-lock.ts";
import { layerNamesOf } from "./image-files.ts";
import { syncPath } from "./json-file.ts";

/** A node keeps up to this many that nothing rests on, those that it used last, each for this long. */
export const MAX_IDLE = 16;
const IDLE_FOR_MS = 3_600_000;
/** The host keeps up to this many templates of built-in images that no node has pinned, each for this long. */
export const MAX_UNPINNED = 32;
const UNPINNED_FOR_MS = 7 * 24 * 3_600_000;
const LOCK_WAIT_MS = 60_000;

/** A template with this file holds an organization's image, and so goes as soon as no node has pinned it. */
export const TRANSIENT = "transient";

const kindOf = (name: string): string => (basename(dirname(name)) === "image" ? "image" : "template");

const namesIn = (dir: string): Promise<string[]> => (existsSync(dir) ? readdir(dir) : Promise.resolve([]));

/**
 * Which templates and organizations' images a node rests on. Every cluster on the host shares the cache, so each says so there, as
 * the empty files pins/NODE/DIGEST, which stay while it is down. What no node has pinned can be removed, unless it
 * is a layer of an image that one has.
 */
export class Pins {
  /** Called when one is pinned that wasn't, since there may then be too many. */
  onGrowth = (): void => {};
  readonly #cacheDir: string;
  readonly #dir: string;
  readonly #now: () => number;
  /** By digest, the last used last. */
  readonly #usedAtMs = new Map<string, number>();
  readonly #holds = new Set<string[]>();
  /** For each collection that is under way, what has been used since it began. */
  readonly #usedMeanwhile = new Set<Set<string>>();

  constructor(cacheDir: string, nodeId: string, now = Date.now) {
    this.#cacheDir = cacheDir;
    this.#dir = join(cacheDir, "pins", nodeId);
    this.#now = now;
  }

  /** Call it before each use of one. False means that it isn't there, and that it will stay if it is put there. */
  async pin(name: string): Promise<boolean> {
    const digest = basename(name);
    if (!this.#usedAtMs.has(digest)) {
      await using _lock = await this.#lock();
      await mkdir(this.#dir, { recursive: true });
      await writeFile(join(this.#dir, digest), "", { flush: true });
      await Promise.all([this.#dir, join(this.#dir, ".."), this.#cacheDir].map(syncPath));
      this.#touch(digest);
      this.onGrowth();
    }
    this.#touch(digest);
    return existsSync(join(this.#cacheDir, kindOf(name), digest));
  }

  /** Keeps their pins through a start or a download, until a slot or a saved state says that it rests on them. */
  hold(names: string[]): Disposable {
    const digests = names.map((name) => basename(name));
    this.#holds.add(digests);
    return {
      [Symbol.dispose]: () => {
        this.#holds.delete(digests);
        for (const digest of digests) if (this.#usedAtMs.has(digest)) this.#touch(digest);
      },
    };
  }

  /**
   * Lets go of what this node doesn't need, and removes what no node wants. `findNeeded` gives what its slots and saved states rest
   * on. With `keepIdle: false`, nothing is kept merely in case it is wanted again. With `keepTenants: false`, that
   * holds for organizations' images and their templates.
   */
  async collect(findNeeded: () => Promise<string[]>, { keepIdle = true, keepTenants = true } = {}): Promise<void> {
    const usedMeanwhile = new Set<string>();
    this.#usedMeanwhile.add(usedMeanwhile);
    try {
      const needed = new Set((await findNeeded()).map((name) => basename(name)));
      const inUse = (digest: string): boolean =>
        needed.has(digest) || usedMeanwhile.has(digest) || [...this.#holds].some((held) => held.includes(digest));
      await using _lock = await this.#lock();
      await this.#unpin(inUse, keepIdle ? MAX_IDLE : 0, keepTenants);
      await this.#removeUnpinned(keepIdle ? MAX_UNPINNED : 0);
    } finally {
      this.#usedMeanwhile.delete(usedMeanwhile);
    }
  }

  /** For a node that is being removed. */
  async releaseAll(): Promise<void> {
    await using _lock = await this.#lock();
    await this.#unpin(() => false, 0);
    await rm(this.#dir, { recursive: true, force: true });
    await this.#removeUnpinned(MAX_UNPINNED);
  }

  #touch(digest: string): void {
    this.#usedAtMs.delete(digest);
    this.#usedAtMs.set(digest, this.#now());
    for (const used of this.#usedMeanwhile) used.add(digest);
  }

  async #unpin(inUse: (digest: string) => boolean, maxIdle: number, keepTenants = true): Promise<void> {
    const isTenants = (digest: string): boolean =>
      [join("image", digest), join("template", digest, TRANSIENT)].some((name) =>
        existsSync(join(this.#cacheDir, name)),
      );
    const idle = [...this.#usedAtMs].filter(
      ([digest, atMs]) => !inUse(digest) && this.#now() - atMs < IDLE_FOR_MS && (keepTenants || !isTenants(digest)),
    );
    const kept = new Set(
      idle
        .reverse()
        .slice(0, maxIdle)
        .map(([digest]) => digest),
    );
    for (const digest of await namesIn(this.#dir)) {
      if (kept.has(digest) || inUse(digest)) continue;
      this.#usedAtMs.delete(digest);
      const [template, now] = [join(this.#cacheDir, "template", digest), new Date(this.#now())];
      if (existsSync(template)) await utimes(template, now, now);
      await rm(join(this.#dir, digest));
    }
  }

  async #removeUnpinned(maxTemplates: number): Promise<void> {
    const nodes = await namesIn(join(this.#dir, ".."));
    const pinned = new Set((await Promise.all(nodes.map((node) => namesIn(join(this.#dir, "..", node))))).flat());
    for (const digest of [...pinned]) {
      // One that can't be read has no layers that this agent could use.
      const layers = await layerNamesOf(join(this.#cacheDir, "image", digest)).catch(() => []);
      for (const name of layers) pinned.add(basename(name));
    }
    for (const kind of ["template", "image"]) {
      const home = join(this.#cacheDir, kind);
      const trash = join(home, "removing");
      await rm(trash, { recursive: true, force: true });
      const unpinned = (await namesIn(home)).filter((digest) => /^[0-9a-f]{32}$/.test(digest) && !pinned.has(digest));
      const kept = kind === "template" ? (await this.#worthKeeping(home, unpinned)).slice(0, maxTemplates) : [];
      for (const digest of unpinned.filter((each) => !kept.includes(each))) {
        // Renamed first, so that an interrupt leaves no half of one under its name.
        await rename(join(home, digest), trash);
        await rm(trash, { recursive: true });
      }
    }
    const refs = join(this.#cacheDir, "refs");
    for (const name of await namesIn(refs))
      if (/^template-[0-9a-f]+$/.test(name) && !existsSync(join(refs, name)))
        await rm(join(refs, name), { force: true });
  }

  /** The last used first. */
  async #worthKeeping(home: string, digests: string[]): Promise<string[]> {
    const lasting = digests.filter((digest) => !existsSync(join(home, digest, TRANSIENT)));
    const dated = await Promise.all(lasting.map(async (digest) => ({ digest, ...(await stat(join(home, digest))) })));
    return dated
      .filter(({ mtimeMs }) => this.#now() - mtimeMs < UNPINNED_FOR_MS)
      .sort((a, b) => b.mtimeMs - a.mtimeMs)
      .map(({ digest }) => digest);
  }

  async #lock(): Promise<AsyncDisposable> {
    const lock = await tryLock(join(this.#cacheDir, "pins.lock"), LOCK_WAIT_MS);
    if (!lock) throw new Error(`Another process has held ${this.#cacheDir}/pins.lock for too long`);
    return lock;
  }
}
