import { bodyOf } from "./files.ts";
import { type CallOptions, collect, type Http, newIdempotencyKey, segment } from "./http.ts";
import type { Body, Opened, Schema } from "./wire.ts";

export type Recording = Opened<Schema<"Recording">, "state">;

export type RecordingOptions = Body<"startRecording"> & CallOptions;

/** Videos of the screen. They are kept on the sandbox's disk, and go with it. */
export class Recordings {
  readonly #http: Http;

  constructor(desktop: Http) {
    this.#http = desktop.below("/recordings");
  }

  /**
   * One runs at a time. It stops by itself at its limit of size or of time.
   *
   * @example const { id } = await box.desktop.recordings.start({ fps: 30 });
   */
  start({ signal, ...json }: RecordingOptions = {}): Promise<Recording> {
    return this.#http.json({ method: "POST", path: "", json, idempotencyKey: newIdempotencyKey(), signal });
  }

  /** @example const { sizeBytes } = await box.desktop.recordings.stop(id); */
  stop(id: string, { signal }: CallOptions = {}): Promise<Recording> {
    return this.#http.json({ method: "POST", path: `/${segment(id)}/stop`, repeatable: true, signal });
  }

  /** @example const [newest] = await box.desktop.recordings.list(); */
  list({ signal }: CallOptions = {}): Promise<Recording[]> {
    return collect(this.#http.pages({ method: "GET", path: "", signal }));
  }

  /** @example await writeFile("task.mp4", await box.desktop.recordings.download(id)); */
  download(id: string, { signal }: CallOptions = {}): Promise<ReadableStream<Uint8Array>> {
    return this.#http.call({ method: "GET", path: `/${segment(id)}`, signal }, bodyOf);
  }

  /** @example await box.desktop.recordings.delete(id); */
  delete(id: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `/${segment(id)}`, signal });
  }
}
