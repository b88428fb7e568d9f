import type { Files } from "./files.ts";
import { type CallOptions, type Http, newIdempotencyKey } from "./http.ts";
import type { UrlTerms } from "./types.ts";
import type { Schema } from "./wire.ts";

export type BrowserUrl = Schema<"BrowserUrl">;

/** The Chromium in a sandbox whose image is `browser` or `desktop`. */
export class Browser {
  readonly #http: Http;
  readonly #files: Files;

  constructor(http: Http, sandboxPath: string, files: Files) {
    this.#http = http.below(`${sandboxPath}/browser`);
    this.#files = files;
  }

  /**
   * Starts it if it isn't running. The URL lasts an hour unless told otherwise.
   *
   * @example const browser = await chromium.connectOverCDP((await box.browser.url()).cdpUrl);
   */
  url({ signal, ...json }: CallOptions & UrlTerms = {}): Promise<BrowserUrl> {
    return this.#http.json({ method: "POST", path: "", json, idempotencyKey: newIdempotencyKey(), signal });
  }

  /**
   * The content of one of Playwright's downloads, which is in the sandbox and not where Playwright looks for it.
   *
   * @example const bytes = await box.browser.readDownload(await page.waitForEvent("download"));
   */
  async readDownload(download: { path(): Promise<string> }, options?: CallOptions): Promise<Uint8Array> {
    const name = (await download.path()).split(/[\\/]/).at(-1);
    return this.#files.readBytes(`/home/user/Downloads/${name}`, options);
  }
}
