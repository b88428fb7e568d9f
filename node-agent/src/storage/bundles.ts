import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { hasCode } from "@kilnbox/errors";
import { getPart, type ObjectStore, type PartFolder, putPart } from "@kilnbox/object-store";
import type { Assets } from "../host/assets.ts";
import BUNDLE from "./bundle.sh?raw";

// A bundle is a tar archive, which keeps holes and modes, compressed by zstd and cut into parts.

const PART_BYTES = 16 * 2 ** 20;

export interface Bundle extends PartFolder {
  parts: string[];
}

/** Is told the size of each part once the store has it. */
export type OnPart = (bytes: number) => void;

export class Bundles {
  readonly #store: ObjectStore;
  readonly #assets: Assets;

  constructor(store: ObjectStore, assets: Assets) {
    this.#store = store;
    this.#assets = assets;
  }

  /** Stores one entry of a folder, or "." for all of it, and gives the parts. It yields the CPU to sandboxes. */
  async pack(to: PartFolder, dir: string, entry: string, signal?: AbortSignal, onPart?: OnPart): Promise<string[]> {
    const tar = this.#start(["pack", dir, entry]);
    const parts: string[] = [];
    let [pieces, bytes]: [Buffer[], number] = [[], 0];
    const flush = async (): Promise<void> => {
      const part = Buffer.concat(pieces);
      [pieces, bytes] = [[], 0];
      parts.push(await putPart(this.#store, to, part, signal));
      onPart?.(part.length);
    };
    tar.input.end();
    // Leaving this loop closes the pipe, which ends both programs.
    for await (const piece of tar.output) {
      signal?.throwIfAborted();
      pieces.push(piece);
      bytes += piece.length;
      if (bytes >= PART_BYTES) await flush();
    }
    await tar.finished();
    if (bytes > 0) await flush();
    return parts;
  }

  /** With `name`, the bundle is one file, and gets that name. */
  async unpack(bundle: Bundle, dir: string, name?: string): Promise<void> {
    const tar = this.#start(["unpack", dir, name ? `s/.*/${name}/` : "s/^//"]);
    const store = this.#store;
    async function* checked(): AsyncGenerator<Buffer> {
      for (const part of bundle.parts) yield await getPart(store, bundle, part);
    }
    const failure = await pipeline(checked, tar.input).catch((error: unknown) => error);
    // It must have ended before its folder is cleared away, and if it closed the pipe, it has the reason.
    await tar.finished().catch((error: unknown) => {
      if (!failure || hasCode(failure, "EPIPE", "ERR_STREAM_PREMATURE_CLOSE")) throw error;
    });
    if (failure) throw failure;
  }

  #start(args: string[]): { input: Writable; output: Readable; finished(): Promise<void> } {
    // Not the host's tar: before 1.35, it fails if a file gains or loses a hard link as it is read, which forks and deletes cause.
    const tools = [...this.#assets.tool("tar"), "--", ...this.#assets.tool("zstd")];
    // With a socket for its stdin, bash would otherwise run root's .bashrc.
    const argv = ["--norc", "-c", BUNDLE, "kilnbox-bundle", ...args, ...tools];
    const child = spawn("bash", argv, { env: { PATH: "/usr/bin:/bin" } });
    const ended = Promise.all([once(child, "exit"), text(child.stderr)]);
    ended.catch(() => {});
    return {
      input: child.stdin.on("error", () => {}),
      output: child.stdout,
      async finished() {
        const [[code], complaints] = await ended;
        if (code !== 0) throw new Error(`tar or zstd failed: ${complaints.slice(-500)}`);
      },
    };
  }
}
