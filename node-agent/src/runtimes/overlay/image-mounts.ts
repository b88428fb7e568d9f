import { existsSync, readdirSync } from "node:fs";
import { mkdir, rmdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { Mutex } from "async-mutex";
import pMemoize from "p-memoize";
import type { Layer } from "../../host/image-files.ts";
import type { Launcher } from "../../host/launcher.ts";
import { mounts } from "../../host/mounts.ts";

/** Each layer of an image is mounted once on a node, so that all its containers share one page cache. */
export class ImageMounts {
  readonly #dir: string;
  readonly #launcher: Launcher;
  readonly #mounted = new Map<string, string>();
  /** A mount must not take one that is being removed for its own. */
  readonly #mutex = new Mutex();

  constructor(nodeDir: string, launcher: Launcher) {
    this.#dir = join(nodeDir, "images");
    this.#launcher = launcher;
  }

  /** Gives the mount point. */
  readonly mount = pMemoize((layer: Layer) => this.#mutex.runExclusive(() => this.#mount(layer)), {
    cache: this.#mounted,
    cacheKey: ([{ name }]) => basename(name),
  });

  async #mount({ name, file }: Layer): Promise<string> {
    const point = join(this.#dir, basename(name));
    if (mounts().some((mount) => mount.point === point)) return point;
    // The image has setuid programs, which the host's users must not be able to reach.
    await mkdir(point, { recursive: true, mode: 0o700 });
    await this.#launcher.run(["mount", "--no-mtab", "--types", "ext4", "--options", "loop,ro,nodev", file, point]);
    return point;
  }

  /** Lets go of those that have been collected from the cache, which frees their space. An earlier agent may have mounted them. */
  unmountRemoved(cacheDir: string): Promise<void> {
    return this.unmountAll((digest) => readdirSync(cacheDir).some((kind) => existsSync(join(cacheDir, kind, digest))));
  }

  unmountAll(except = (_digest: string): boolean => false): Promise<void> {
    return this.#mutex.runExclusive(async () => {
      for (const { point } of mounts()) {
        if (dirname(point) !== this.#dir || except(basename(point))) continue;
        this.#mounted.delete(basename(point));
        await this.#launcher.run(["umount", "--no-mtab", "--lazy", point]);
        await rmdir(point);
      }
    });
  }
}
