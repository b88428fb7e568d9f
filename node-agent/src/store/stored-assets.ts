import { existsSync } from "node:fs";
import { mkdir, rename, rm, utimes } from "node:fs/promises";
import { dirname } from "node:path";
import { assetFolder, Parts } from "@kilnbox/model";
import type { ObjectStore } from "@kilnbox/object-store";
import { z } from "zod";
import { tryLock } from "../host/file-lock.ts";
import type { Host } from "../host/host.ts";
import type { Bundles } from "./bundles.ts";
import { missingFromCache } from "./faults.ts";
import { type Basis, pinnedIn } from "./generations.ts";

const Index = z.object({ format: z.literal(1), parts: Parts });
const AssetName = z.string().regex(/^[a-z-]+\/[0-9a-f]{32}$/);
const FETCH_WAIT_MS = 30 * 60_000;

const namesIn = ({ image, template, vmm }: Basis): string[] =>
  [image, template ?? [], vmm?.runtime ?? []].flat().map((name) => AssetName.parse(name));

/** The images, templates and runtime roots that saved states rest on. Each is stored once, under its digest. */
export class StoredAssets {
  readonly #host: Host;
  readonly #store: ObjectStore;
  readonly #bundles: Bundles;
  readonly #stored = new Map<string, Promise<void>>();
  readonly #fetching = new Map<string, Promise<void>>();

  constructor(host: Host, store: ObjectStore, bundles: Bundles) {
    this.#host = host;
    this.#store = store;
    this.#bundles = bundles;
  }

  async store(basis: Basis): Promise<void> {
    for (const name of namesIn(basis)) {
      const storing = this.#stored.get(name) ?? this.#upload(name);
      this.#stored.set(name, storing);
      await storing.catch((error: unknown) => {
        this.#stored.delete(name);
        throw error;
      });
    }
  }

  /** Those that the cache lacks. */
  async fetch(basis: Basis): Promise<void> {
    const fetch = (name: string): Promise<void> => {
      const fetching = this.#fetching.get(name) ?? this.#download(name).finally(() => this.#fetching.delete(name));
      this.#fetching.set(name, fetching);
      return fetching;
    };
    // First, so that no collection takes them as they arrive.
    for (const name of pinnedIn(basis)) await this.#host.pins.pin(name);
    await Promise.all(
      namesIn(basis)
        .filter((name) => !existsSync(this.#host.cache.dirOf(name)))
        .map(fetch),
    );
  }

  async #upload(name: string): Promise<void> {
    const folder = assetFolder(name);
    if (await this.#store.get(`${folder}/index.json`)) return;
    const parts = await this.#bundles.pack(folder, this.#host.cache.dirOf(name), ".");
    await this.#store.put(`${folder}/index.json`, Buffer.from(JSON.stringify({ format: 1, parts })));
  }

  async #download(name: string): Promise<void> {
    const { cache, launcher, log } = this.#host;
    const [folder, dir] = [assetFolder(name), cache.dirOf(name)];
    const index = await this.#store.get(`${folder}/index.json`);
    if (!index) throw missingFromCache("asset", name);
    await mkdir(dirname(dir), { recursive: true });
    await using lock = await tryLock(`${dirname(dir)}.lock`, FETCH_WAIT_MS);
    if (!lock) throw new Error(`Another process has been fetching into ${dirname(dir)} for too long`);
    if (existsSync(dir)) return;
    log.info({ name }, "fetching from the store");
    const work = `${dirname(dir)}/fetching`;
    await rm(work, { recursive: true, force: true });
    await mkdir(work);
    try {
      await this.#bundles.unpack(folder, Index.parse(JSON.parse(index.toString())).parts, work);
      // A template is collected by its age.
      await utimes(work, new Date(), new Date());
      await launcher.run(["sync", "--file-system", work]);
      await rename(work, dir);
    } finally {
      await rm(work, { recursive: true, force: true });
    }
  }
}
