import { type CallOptions, collect, type Http, newIdempotencyKey } from "./http.ts";
import { Recordings } from "./recordings.ts";
import type { SignedUrl, UrlTerms } from "./types.ts";
import type { Schema } from "./wire.ts";

/** In the shape of the computer-use tool that Anthropic's models call. */
export type DesktopAction = Schema<"DesktopAction">;

/** Images are PNGs in base64, as models take them. */
export type DesktopActionsResult = Schema<"DesktopActionsResult">;

export type DesktopWindow = Schema<"DesktopWindow">;

export type ScreenSize = Schema<"ScreenSize">;

export interface ScreenshotOptions extends CallOptions {
  format?: "png" | "jpeg";
  /** [left, top, right, bottom] */
  region?: number[];
  /** From 0.01 to 1. */
  scale?: number;
}

export interface ClickOptions extends CallOptions {
  button?: "left" | "middle" | "right";
}

/** The screen, mouse and keyboard of a sandbox whose image is `desktop` or `browser`. */
export class Desktop {
  readonly recordings: Recordings;
  readonly #http: Http;

  constructor(http: Http, sandboxPath: string) {
    this.#http = http.below(`${sandboxPath}/desktop`);
    this.recordings = new Recordings(this.#http);
  }

  /** @example await writeFile("screen.png", await box.desktop.screenshot()); */
  screenshot({ signal, region, ...rest }: ScreenshotOptions = {}): Promise<Uint8Array> {
    return this.#http.call(
      { method: "GET", path: "/screenshot", query: { ...rest, region: region?.join() }, signal },
      async (response) => new Uint8Array(await response.arrayBuffer()),
    );
  }

  /**
   * Does the actions in order, with no one else's between them. If a key or a point in any is wrong, none is done.
   *
   * @example const { screenshot } = await box.desktop.act([{ action: "key", text: "ctrl+l" }], { screenshot: true });
   */
  act(
    actions: DesktopAction[],
    { signal, screenshot }: CallOptions & { screenshot?: boolean } = {},
  ): Promise<DesktopActionsResult> {
    const [json, idempotencyKey] = [{ actions, screenshot }, newIdempotencyKey()];
    return this.#http.json({ method: "POST", path: "/actions", json, idempotencyKey, signal });
  }

  /** @example await box.desktop.click(640, 400, { button: "right" }); */
  async click(x: number, y: number, { button = "left", signal }: ClickOptions = {}): Promise<void> {
    await this.act([{ action: `${button}_click`, coordinate: [x, y] }], { signal });
  }

  /** @example await box.desktop.type("Grüße, 世界\n"); */
  async type(text: string, options?: CallOptions): Promise<void> {
    await this.act([{ action: "type", text }], options);
  }

  /** @example await box.desktop.press("ctrl+shift+t"); */
  async press(keys: string, options?: CallOptions): Promise<void> {
    await this.act([{ action: "key", text: keys }], options);
  }

  /** @example const { width, height } = await box.desktop.size(); */
  size({ signal }: CallOptions = {}): Promise<ScreenSize> {
    return this.#http.json({ method: "GET", path: "", signal });
  }

  /** @example await box.desktop.resize({ width: 1920, height: 1080 }); */
  resize({ signal, ...json }: ScreenSize & CallOptions): Promise<void> {
    return this.#http.empty({ method: "PUT", path: "", json, signal });
  }

  /** @example const copied = await box.desktop.readClipboard(); */
  async readClipboard({ signal }: CallOptions = {}): Promise<string> {
    return (await this.#http.json<{ text: string }>({ method: "GET", path: "/clipboard", signal })).text;
  }

  /** @example await box.desktop.writeClipboard(article); */
  writeClipboard(text: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "PUT", path: "/clipboard", json: { text }, signal });
  }

  /** @example const [{ id, title }] = await box.desktop.windows(); // the topmost */
  windows({ signal }: CallOptions = {}): Promise<DesktopWindow[]> {
    return collect(this.#http.pages({ method: "GET", path: "/windows", signal }));
  }

  /** @example await box.desktop.focus(id); */
  focus(windowId: number, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "POST", path: `/windows/${windowId}/focus`, repeatable: true, signal });
  }

  /**
   * A live view for a browser, which lasts an hour unless told otherwise. It takes an API key: a control URL can't sign one.
   *
   * @example const { url } = await box.desktop.url({ viewOnly: true });
   */
  url({ signal, ...json }: CallOptions & UrlTerms & { viewOnly?: boolean } = {}): Promise<SignedUrl> {
    return this.#http.json({ method: "POST", path: "/url", json, idempotencyKey: newIdempotencyKey(), signal });
  }
}
