import { ServiceError } from "@kilnbox/errors";
import { type Image, loadImage } from "./host/assets.ts";

/** Gives an image's folder, building the image if this host hasn't yet. */
export type ImageSource = () => Promise<string>;

export class Images {
  readonly #sources: Map<string, ImageSource>;
  readonly #loaded = new Map<string, Promise<Image>>();

  constructor(sources: Map<string, ImageSource>) {
    this.#sources = sources;
  }

  /** Those that have been asked for, and so are built or being built. */
  get atHand(): string[] {
    return [...this.#loaded.keys()];
  }

  get(name: string): Promise<Image> {
    const source = this.#sources.get(name);
    if (!source) throw new ServiceError("image_not_found", `This node has no image named "${name}". Name another.`);
    const image =
      this.#loaded.get(name) ??
      source()
        .then(loadImage)
        .catch((error: unknown) => {
          this.#loaded.delete(name);
          throw error;
        });
    this.#loaded.set(name, image);
    return image;
  }
}
