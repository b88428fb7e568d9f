import { newDecoder } from "./base64.ts";
import type { Call, CallOptions, Http } from "./http.ts";

export interface FileOptions extends CallOptions {
  /** Whose permissions apply, and who owns what is made. */
  user?: string;
}

export type FileContent = string | Uint8Array | Blob | ReadableStream<Uint8Array>;

/** A relative path starts where commands do. */
export class Files {
  readonly #http: Http;
  readonly #path: string;

  constructor(http: Http, sandboxPath: string) {
    this.#http = http;
    this.#path = `${sandboxPath}/files`;
  }

  /** @example const report = await box.files.read("report.md"); */
  async read(path: string, options?: FileOptions): Promise<string> {
    return newDecoder().decode(await this.readBytes(path, options));
  }

  /** @example const png = await box.files.readBytes("plot.png"); */
  readBytes(path: string, options?: FileOptions): Promise<Uint8Array> {
    return this.#http.call(
      this.#call("GET", path, options),
      async (response) => new Uint8Array(await response.arrayBuffer()),
    );
  }

  /**
   * For a file of any size. The stream fails if the file can't be read to its end.
   *
   * @example await (await box.files.readStream("model.bin")).pipeTo(destination);
   */
  readStream(path: string, options?: FileOptions): Promise<ReadableStream<Uint8Array>> {
    return this.#http.call(
      this.#call("GET", path, options),
      async (response) => response.body ?? new Blob([]).stream(),
    );
  }

  /**
   * Replaces the file whole or not at all, and makes its folders.
   *
   * @example await box.files.write("src/main.py", "print('hi')");
   */
  write(path: string, content: FileContent, options?: FileOptions): Promise<void> {
    return this.#http.empty({ ...this.#call("PUT", path, options), body: content });
  }

  #call(method: Call["method"], path: string, { signal, ...query }: FileOptions = {}): Call {
    return { method, path: this.#path, query: { ...query, path }, signal };
  }
}
