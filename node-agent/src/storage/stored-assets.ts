import { existsSync } from "node:fs";
import { mkdir, rename, rm, utimes } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { ServiceError } from "@kilnbox/errors";
import { AssetIndex, assetFolder, encryptedImageFolder, Parts } from "@kilnbox/model";
import type { ObjectStore } from "@kilnbox/object-store";
import type { CatalogueAnswer, ImageQuery } from "@kilnbox/proto";
import pMemoize from "p-memoize";
import { tryLock } from "../host/file-lock.ts";
import type { Host } from "../host/host.ts";
import { AssetName, layerNamesOf } from "../host/image-files.ts";
import { requireGenuine } from "./asset-digests.ts";
import type { Bundle, Bundles, OnPart } from "./bundles.ts";
import { missingFromCache } from "./faults.ts";
import { type Manifest, pinnedIn } from "./manifest.ts";

const FETCH_WAIT_MS = 30 * 60_000;

type AskAboutImage = (query: ImageQuery) => Promise<CatalogueAnswer>;

/** An organization's image is named by a random id, so the catalogue vouches for its parts. Any other asset is named by its content. */
const isTenants = (name: string): boolean => dirname(name) === "image";

type Needs = Pick<Manifest, "basis" | "memory">;

const namesIn = ({ basis, memory }: Needs): string[] =>
  [basis.image, basis.template ?? [], memory?.program ?? []].flat().map((name) => AssetName.parse(name));

/**
 * The images and toolchains that saved states rest on. Each is stored once, under its digest. So is a template, but only in a
 * fleet that has an agent of the first release.
 */
export class StoredAssets {
  readonly #host: Host;
  readonly #store: ObjectStore;
  readonly #bundles: Bundles;
  readonly #ask: AskAboutImage;
  /** Those who ask for one while it is on its way share that transfer. */
  readonly storeOne = pMemoize((name: string, onPart?: OnPart, isNew?: boolean) => this.#upload(name, onPart, isNew), {
    cache: false,
  });
  readonly #fetchOne = pMemoize((name: string, from: Bundle | undefined) => this.#download(name, from), {
    cache: false,
  });

  constructor(host: Host, store: ObjectStore, bundles: Bundles, ask: AskAboutImage) {
    this.#ask = ask;
    this.#host = host;
    this.#store = store;
    this.#bundles = bundles;
  }

  /** All but the template, which goes with the saved state. */
  async store({ basis: { image }, memory }: Needs): Promise<void> {
    for (const name of namesIn({ basis: { image }, memory })) await this.storeOne(name);
  }

  /** Those that the cache lacks. The template comes from `templateBundle`, if it was stored with the saved state. */
  async fetch(needs: Needs, templateBundle?: Bundle): Promise<void> {
    // First, so that no collection takes them as they arrive.
    for (const name of pinnedIn(needs.basis)) await this.#host.pins.pin(name);
    const lacking = namesIn(needs).filter((name) => !existsSync(this.#host.cache.dirOf(name)));
    await Promise.all(
      lacking.map((name) => this.#fetchOne(name, name === needs.basis.template ? templateBundle : undefined)),
    );
    for (const layer of await layerNamesOf(this.#host.cache.dirOf(needs.basis.image)))
      if (!existsSync(this.#host.cache.dirOf(layer))) await this.#fetchOne(layer, undefined);
  }

  /** `isNew` is for an image that this node has just made, which no other can have stored. */
  async #upload(name: string, onPart?: OnPart, isNew?: boolean): Promise<void> {
    const [id, dir] = [basename(name), this.#host.cache.dirOf(name)];
    if (!isTenants(name)) return this.#uploadUnencrypted(name, onPart);
    const { image } = await this.#ask({ id, purpose: "store", parts: [] });
    if (image?.key) {
      const parts = await this.#bundles.pack(
        { folder: encryptedImageFolder(id), key: image.key },
        dir,
        ".",
        undefined,
        onPart,
      );
      if ((await this.#ask({ id, purpose: "stored", parts })).outcome === "ok") return;
    } else if (image?.parts.length === 0) return this.#uploadUnencrypted(name, onPart);
    if (isNew)
      throw new ServiceError(
        "build_failed",
        "The image was removed, or stored by another node, meanwhile. Build it again.",
      );
  }

  async #uploadUnencrypted(name: string, onPart?: OnPart): Promise<void> {
    const folder = assetFolder(name);
    if (await this.#store.get(`${folder}/index.json`)) return;
    const parts = await this.#bundles.pack({ folder }, this.#host.cache.dirOf(name), ".", undefined, onPart);
    await this.#store.put(`${folder}/index.json`, Buffer.from(JSON.stringify({ format: 1, parts })));
  }

  async #find(name: string): Promise<Bundle> {
    const id = basename(name);
    const { image } = isTenants(name) ? await this.#ask({ id, purpose: "fetch", parts: [] }) : {};
    if (image?.key) return { folder: encryptedImageFolder(id), parts: Parts.parse(image.parts), key: image.key };
    const folder = assetFolder(name);
    const index = await this.#store.get(`${folder}/index.json`);
    if (!index) throw missingFromCache("asset", name);
    return { folder, parts: AssetIndex.parse(JSON.parse(index.toString())).parts };
  }

  async #download(name: string, given: Bundle | undefined): Promise<void> {
    const { cache, launcher, log } = this.#host;
    const [bundle, dir] = [given ?? (await this.#find(name)), cache.dirOf(name)];
    await mkdir(dirname(dir), { recursive: true });
    await using lock = await tryLock(`${dirname(dir)}.lock`, FETCH_WAIT_MS);
    if (!lock) throw new Error(`Another process has been fetching into ${dirname(dir)} for too long`);
    if (existsSync(dir)) return;
    log.info({ name }, "fetching from the store");
    const work = `${dirname(dir)}/fetching`;
    await rm(work, { recursive: true, force: true });
    await mkdir(work);
    try {
      await this.#bundles.unpack(bundle, work);
      if (!isTenants(name)) await requireGenuine(this.#host, name, work);
      // A template is collected by its age.
      await utimes(work, new Date(), new Date());
      await launcher.run(["sync", "--file-system", work]);
      await rename(work, dir);
    } finally {
      await rm(work, { recursive: true, force: true });
    }
  }
}
