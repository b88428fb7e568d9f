import type {
  FileEntry,
  ListFilesResponse,
  PollWatchResponse,
  ReadFileResponse,
  ReplaceInFileRequest,
  ReplaceInFileResponse,
  SearchFilesRequest,
  SearchFilesResponse,
  WatchFilesResponse,
} from "@kilnbox/proto";
import { rechunk } from "@kilnbox/transport";
import { z } from "zod";
import type { Call } from "./call.ts";
import { ANSWER_TIMEOUT_MS, type Calls } from "./calls.ts";
import { garbled, parseMessage } from "./fault.ts";
import { Count } from "./guest-processes.ts";

const EMPTY = Buffer.alloc(0);
/** The years 1 to 9999, which is all that RFC 3339 can say. A file's time can be set to anything. */
const [EARLIEST_MS, LATEST_MS] = [-62_135_596_800_000, 253_402_300_799_000];

const Path = z.string().max(4400);
const Uint32 = Count.max(2 ** 32 - 1);
const Entry = z.object({
  path: Path,
  type: z.enum(["file", "directory", "symlink", "other"]),
  sizeBytes: Count,
  mode: Count.max(0o7777),
  uid: Uint32,
  gid: Uint32,
  modifiedAtMs: z.number().transform((ms) => Math.round(Math.min(Math.max(ms, EARLIEST_MS), LATEST_MS))),
  target: Path.optional(),
  detail: z
    .object({
      owner: Path,
      group: Path,
      resolved: Path.optional(),
      resolvedType: Path.optional(),
      attributes: z.record(Path, Path),
    })
    .optional(),
});
const ListItem = z.object({ entry: Entry.optional(), next: z.base64().max(6000).optional() });
const SearchItem = z.object({
  entry: Entry.optional(),
  match: z.object({ path: Path, line: Count, text: z.string().max(1000) }).optional(),
  truncated: z.boolean().optional(),
});
const FileEvent = z.object({
  type: z.enum(["ready", "create", "write", "remove", "rename", "chmod", "overflow"]),
  path: Path,
});

export interface FileTarget {
  path: string;
  user: string;
  cwd: string | undefined;
  mode: number | undefined;
  archive: boolean;
  detail?: boolean;
  asRoot?: boolean;
  attributes?: Record<string, string>;
}

/** A tar archive, and how many entries and about how many bytes it has. */
export interface Tree {
  files: number;
  sizeBytes: number;
  chunks: AsyncIterable<Buffer>;
}

async function* payloadsOf(call: Call): AsyncGenerator<Buffer> {
  for (let item = await call.next(); item; item = await call.next()) yield item.payload;
}

export class GuestFiles {
  readonly #calls: Calls;

  constructor(calls: Calls) {
    this.#calls = calls;
  }

  async *read(
    request: FileTarget & { start: number; length?: number },
    signal: AbortSignal,
  ): AsyncGenerator<Partial<ReadFileResponse>> {
    using call = await this.#calls.open(request.archive ? "archive.read" : "file.read", request, { signal });
    const header = await call.message(z.object({ sizeBytes: Count }));
    call.startStreaming();
    yield header;
    for await (const data of rechunk(payloadsOf(call))) yield { data };
  }

  /** A layer of an image. The request is explained in guest/image_archive.go. Aborting the signal ends the call. */
  async readTree(request: { path: string; parent?: string; changes?: string[] }, signal: AbortSignal): Promise<Tree> {
    const call = await this.#calls.open("tree.read", request, { signal, timeoutMs: undefined });
    const header = await call.message(z.object({ files: Count, sizeBytes: Count }));
    call.startStreaming();
    async function* chunks(): AsyncGenerator<Buffer> {
      using _call = call;
      yield* payloadsOf(call);
    }
    return { ...header, chunks: chunks() };
  }

  /** If the content throws, the file stays as it was. */
  async write(target: FileTarget, content: AsyncIterable<Buffer>, signal: AbortSignal): Promise<void> {
    using call = await this.#calls.open(target.archive ? "archive.write" : "file.write", target, {
      signal,
      timeoutMs: undefined,
    });
    for await (const chunk of content) await call.send(chunk);
    await call.finish();
  }

  stat(target: FileTarget, signal: AbortSignal): Promise<FileEntry> {
    return this.#calls.ask("file.stat", target, Entry, { signal });
  }

  async list(
    request: FileTarget & { depth: number; limit: number; after: Buffer },
    signal: AbortSignal,
  ): Promise<ListFilesResponse> {
    using call = await this.#calls.open(
      "file.list",
      { ...request, after: request.after.toString("base64") },
      { signal },
    );
    const entries: FileEntry[] = [];
    for (let item = await call.next(); item; item = await call.next()) {
      const { entry, next } = parseMessage(item.payload, ListItem);
      if (next) return { entries, next: Buffer.from(next, "base64") };
      if (!entry || entries.push(entry) > request.limit) throw garbled();
    }
    return { entries, next: EMPTY };
  }

  async search(
    request: FileTarget & Omit<SearchFilesRequest, "file">,
    signal: AbortSignal,
  ): Promise<SearchFilesResponse> {
    using call = await this.#calls.open("file.search", request, {
      signal,
      timeoutMs: request.timeoutMs + ANSWER_TIMEOUT_MS,
    });
    const found: SearchFilesResponse = { matches: [], entries: [], truncated: false };
    for (let item = await call.next(); item; item = await call.next()) {
      const { entry, match, truncated } = parseMessage(item.payload, SearchItem);
      if (truncated) return { ...found, truncated };
      const count = entry ? found.entries.push(entry) : match && found.matches.push(match);
      if (!count || count > request.limit) throw garbled();
    }
    return found;
  }

  replace(
    request: FileTarget & Omit<ReplaceInFileRequest, "file">,
    signal: AbortSignal,
  ): Promise<ReplaceInFileResponse> {
    return this.#calls.ask("file.replace", request, z.object({ count: Count }), { signal });
  }

  change(request: FileTarget & { action: string; to: string; recursive: boolean }, signal: AbortSignal): Promise<void> {
    // Removing a tree takes as long as the tree is large.
    return this.#calls.tell("file.change", request, request.recursive ? { signal, timeoutMs: undefined } : { signal });
  }

  poll(
    request: FileTarget & { id: string; action: string; recursive: boolean },
    signal: AbortSignal,
  ): Promise<PollWatchResponse> {
    return this.#calls.ask("file.poll", request, z.object({ root: Path, events: z.array(FileEvent) }), { signal });
  }

  async *watch(request: FileTarget & { recursive: boolean }, signal: AbortSignal): AsyncGenerator<WatchFilesResponse> {
    using call = await this.#calls.open("file.watch", request, { signal });
    const ready = await call.message(FileEvent);
    call.startStreaming();
    yield ready;
    for (let item = await call.next(); item; item = await call.next()) yield parseMessage(item.payload, FileEvent);
  }
}
