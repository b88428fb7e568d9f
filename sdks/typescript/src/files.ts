import { newDecoder } from "./base64.ts";
import { connectionFailed } from "./error.ts";
import { type Call, type CallOptions, collect, type Http, newIdempotencyKey } from "./http.ts";
import { serverEvents } from "./server-events.ts";
import type { Upload } from "./upload.ts";
import type { Schema } from "./wire.ts";

export interface FileOptions extends CallOptions {
  /** Whose permissions apply, and who owns what is made. */
  user?: string;
}

export interface ReadOptions extends FileOptions {
  /** Bytes from `start`, up to but not including `end`. A negative `start`, alone, counts from the file's end. */
  range?: { start: number; end?: number };
}

/** A Node stream is an async iterable. */
export type FileContent = Upload;

export interface FileEntry extends Schema<"FileEntry"> {
  type: "file" | "directory" | "symlink" | "other";
  /** In octal, such as "644". */
  mode: string;
}

/** A move is `rename` for the old path and `create` for the new. After `overflow`, some were missed. */
export interface FileEvent {
  type: "create" | "write" | "remove" | "rename" | "chmod" | "overflow";
  path: string;
}

export type FileMatch = Schema<"FileMatch">;

export interface GlobOptions extends FileOptions {
  /** Where to look, if not where commands start. */
  path?: string;
  /** 100 unless given. */
  limit?: number;
}

export interface SearchOptions extends GlobOptions {
  /** Only the files that match this. */
  glob?: string;
  ignoreCase?: boolean;
  /** The pattern is plain text. */
  literal?: boolean;
}

/** With `truncated`, the search stopped at its limit or ran out of time, so there may be more. */
export interface Found<Item> {
  items: Item[];
  truncated: boolean;
}

export const bodyOf = async (response: Response): Promise<ReadableStream<Uint8Array>> =>
  response.body ?? new Blob([]).stream();

/** A relative path starts where commands do. */
export class Files {
  readonly #http: Http;
  readonly #path: string;

  constructor(http: Http, sandboxPath: string) {
    this.#http = http;
    this.#path = `${sandboxPath}/files`;
  }

  /** @example const report = await box.files.read("report.md"); */
  async read(path: string, options?: ReadOptions): Promise<string> {
    return newDecoder().decode(await this.readBytes(path, options));
  }

  /** @example const tail = await box.files.readBytes("app.log", { range: { start: -1000 } }); */
  readBytes(path: string, options?: ReadOptions): Promise<Uint8Array> {
    return this.#http.call(
      this.#reading(path, options),
      async (response) => new Uint8Array(await response.arrayBuffer()),
    );
  }

  /**
   * For a file of any size. The stream fails if the file can't be read to its end.
   *
   * @example await (await box.files.readStream("model.bin")).pipeTo(destination);
   */
  readStream(path: string, options?: ReadOptions): Promise<ReadableStream<Uint8Array>> {
    return this.#http.call(this.#reading(path, options), bodyOf);
  }

  /**
   * Writes the file once all of the content has arrived, and makes its folders.
   *
   * @example await box.files.write("run.sh", "echo hi", { mode: "755" });
   */
  write(path: string, content: FileContent, options?: FileOptions & { mode?: string }): Promise<void> {
    return this.#http.empty({ ...this.#call("PUT", "", path, options), body: content });
  }

  /** @example const tar = await box.files.readArchive("dist"); */
  readArchive(path: string, options?: FileOptions): Promise<ReadableStream<Uint8Array>> {
    return this.#http.call(this.#call("GET", "/archive", path, options), bodyOf);
  }

  /** @example await box.files.writeArchive("app", tarOrTarGz); */
  writeArchive(path: string, archive: FileContent, options?: FileOptions): Promise<void> {
    return this.#http.empty({ ...this.#call("PUT", "/archive", path, options), body: archive });
  }

  /** @example const { type, sizeBytes } = await box.files.stat("model.bin"); */
  stat(path: string, options?: FileOptions): Promise<FileEntry> {
    return this.#http.json(this.#call("GET", "/stat", path, options));
  }

  /** @example const tree = await box.files.list("src", { depth: 5 }); */
  list(path: string, options?: FileOptions & { depth?: number }): Promise<FileEntry[]> {
    const call = this.#call("GET", "/list", path, options);
    return collect(this.#http.pages({ ...call, query: { ...call.query, limit: 1000 } }));
  }

  /**
   * The lines that match a regular expression, in RE2's syntax.
   *
   * @example const { items } = await box.files.search("TODO|FIXME", { path: "src", glob: "*.ts" });
   */
  search(pattern: string, { signal, ...query }: SearchOptions = {}): Promise<Found<FileMatch>> {
    return this.#http.json({ method: "GET", path: `${this.#path}/search`, query: { ...query, pattern }, signal });
  }

  /**
   * A glob with no slash matches a name at any depth.
   *
   * @example const { items } = await box.files.glob("*.{png,jpg}", { path: "out" });
   */
  glob(glob: string, { signal, ...query }: GlobOptions = {}): Promise<Found<FileEntry>> {
    return this.#http.json({ method: "GET", path: `${this.#path}/glob`, query: { ...query, glob }, signal });
  }

  /**
   * The old text must be in the file exactly once, unless `replaceAll` is set. Gives how many times it was replaced.
   *
   * @example await box.files.replace("app.py", "DEBUG = True", "DEBUG = False");
   */
  async replace(
    path: string,
    oldText: string,
    newText: string,
    { signal, ...rest }: FileOptions & { replaceAll?: boolean } = {},
  ): Promise<number> {
    const call = {
      method: "POST",
      path: `${this.#path}/replace`,
      idempotencyKey: newIdempotencyKey(),
      signal,
    } as const;
    return (await this.#http.json<{ count: number }>({ ...call, json: { ...rest, path, oldText, newText } })).count;
  }

  /** @example await box.files.mkdir("out/plots"); */
  mkdir(path: string, options?: FileOptions & { mode?: string }): Promise<void> {
    return this.#change("mkdir", { path }, options);
  }

  /** @example await box.files.chmod("run.sh", "755"); */
  chmod(path: string, mode: string, options?: FileOptions): Promise<void> {
    return this.#change("chmod", { path, mode }, options);
  }

  /** @example await box.files.move("draft.md", "docs/final.md"); */
  move(path: string, to: string, options?: FileOptions): Promise<void> {
    return this.#change("move", { path, to }, options);
  }

  /** @example await box.files.symlink("current", "releases/7"); // current -> releases/7 */
  symlink(path: string, to: string, options?: FileOptions): Promise<void> {
    return this.#change("symlink", { path, to }, options);
  }

  /** @example await box.files.remove("build", { recursive: true }); */
  remove(path: string, options?: FileOptions & { recursive?: boolean }): Promise<void> {
    return this.#http.empty(this.#call("DELETE", "", path, options));
  }

  /**
   * Resolves once the folder is being watched. If the connection is cut, the loop throws, since changes may be missed.
   *
   * @example for await (const { type, path } of await box.files.watch("src", { recursive: true })) rebuild(path);
   */
  async watch(
    path: string,
    options?: FileOptions & { recursive?: boolean },
  ): Promise<AsyncIterableIterator<FileEvent>> {
    const events = serverEvents(this.#http, this.#call("GET", "/watch", path, options));
    await events.next();
    const changes: AsyncIterableIterator<FileEvent> = {
      [Symbol.asyncIterator]: () => changes,
      async next() {
        const { done, value } = await events.next();
        if (done) throw connectionFailed("The watch was cut");
        return value.event === "end"
          ? events.return(undefined).then(() => ({ done: true, value: undefined }))
          : { value: { type: value.event, ...JSON.parse(value.data) } };
      },
      return: () => events.return(undefined).then(() => ({ done: true, value: undefined })),
    };
    return changes;
  }

  #reading(path: string, { range, ...options }: ReadOptions = {}): Call {
    const call = this.#call("GET", "", path, options);
    if (!range) return call;
    const last = range.end === undefined ? "" : range.end - 1;
    return {
      ...call,
      headers: { range: range.start < 0 && last === "" ? `bytes=${range.start}` : `bytes=${range.start}-${last}` },
    };
  }

  #call(method: Call["method"], route: string, path: string, { signal, ...query }: FileOptions = {}): Call {
    return { method, path: this.#path + route, query: { ...query, path }, signal };
  }

  #change(action: string, fields: object, { signal, ...rest }: FileOptions = {}): Promise<void> {
    return this.#http.empty({ method: "POST", path: `${this.#path}/${action}`, json: { ...rest, ...fields }, signal });
  }
}
