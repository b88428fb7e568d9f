import { ServiceError } from "@kilnbox/errors";
import { imageIdIn } from "@kilnbox/model";
import { LRUCache } from "lru-cache";
import pMemoize from "p-memoize";
import type { Host } from "../host/host.ts";
import { type Image, loadImage } from "../host/image-files.ts";
import type { StoredAssets } from "../storage/stored-assets.ts";

/** Gives a built-in image's folder, building the image if this host hasn't yet. */
export type ImageSource = () => Promise<string>;

/** How many of organizations' images a heartbeat names. */
const MAX_REPORTED = 32;

export class Images {
  readonly #sources: Map<string, ImageSource>;
  readonly #host: Host;
  readonly #remote: StoredAssets;
  readonly #builtIn = new Set<string>();
  readonly #recent = new LRUCache<string, true>({ max: MAX_REPORTED });
  readonly #loadOnce = pMemoize(async (source: ImageSource) => loadImage(await source()));

  constructor(sources: Map<string, ImageSource>, host: Host, remote: StoredAssets) {
    this.#sources = sources;
    this.#host = host;
    this.#remote = remote;
  }

  /** Those that have been asked for, and so are here or on their way. */
  get atHand(): string[] {
    return [...this.#builtIn, ...this.#recent.keys()];
  }

  offers(name: string): boolean {
    return this.#sources.has(name) || imageIdIn(name) !== undefined;
  }

  /** Keeps an organization's image in the cache meanwhile. Built-in ones always stay. */
  hold(name: string): Disposable {
    return this.#host.pins.hold([imageIdIn(name) ?? []].flat());
  }

  get(name: string): Promise<Image> {
    const id = imageIdIn(name);
    if (id) return this.#fetch(id);
    const source = this.#sources.get(name);
    if (!source) throw new ServiceError("image_not_found", `This node has no image named "${name}". Name another.`);
    this.#builtIn.add(name);
    return this.#loadOnce(source);
  }

  async #fetch(id: string): Promise<Image> {
    const image = `image/${id}`;
    this.#recent.set(`@${id}`, true);
    await this.#remote.fetch({ basis: { image } });
    return loadImage(this.#host.cache.dirOf(image));
  }
}
