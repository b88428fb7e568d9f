import { statfsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, ServiceError } from "@kilnbox/errors";
import type { Launcher } from "./launcher.ts";

const MB = 2 ** 20;
/** A node becomes short of disk below the first, and stays so until it is above the second. docs/hosts.md gives all three. */
export const [SHORT_BELOW_BYTES, ENOUGH_ABOVE_BYTES] = [512 * MB, 1024 * MB];
const RESERVE_BYTES = 256 * MB;

export const RESERVE_FILE = "reserve";

const tooFull = (cause?: unknown): ServiceError =>
  new ServiceError(
    "host_disk_full",
    "The node's disk is too full for this, and nothing has changed. Delete a sandbox or a snapshot, or have the operator free space, and retry.",
    { cause },
  );

export function freeBytes(dir: string): number {
  const { bavail, bsize } = statfsSync(dir);
  return bavail * bsize;
}

/**
 * The room on a node's data disk. A file holds some in reserve. Deleting that file gives the node room to write out containers'
 * caches and its own records, even if another program has just taken every free block.
 */
export class DiskSpace {
  /** The node is short of disk. */
  short = false;
  /** When the node was last short of disk. A new agent assumes that it was, until the agent started. */
  #shortUntilMs = Date.now();
  readonly #dir: string;
  readonly #cacheDir: string;
  readonly #launcher: Launcher;

  constructor(dir: string, cacheDir: string, launcher: Launcher) {
    this.#cacheDir = cacheDir;
    this.#dir = dir;
    this.#launcher = launcher;
  }

  get freeBytes(): number {
    return freeBytes(this.#dir);
  }

  /** Whether the node may have been short of disk at any time since then. */
  mayHaveBeenShortSince(atMs: number): boolean {
    return this.short || atMs <= this.#shortUntilMs;
  }

  /** Refuses work that would write this much, unless the node would still have enough afterwards. */
  require(bytes = 0): void {
    if (this.freeBytes - bytes >= (this.short ? ENOUGH_ABOVE_BYTES : SHORT_BELOW_BYTES)) return;
    throw tooFull();
  }

  /**
   * Gives a full disk its own error. Other programs give no code when they fail for want of space, so any unexplained failure on a
   * nearly full disk is put down to that. Call it before the undo, which may free the space.
   */
  explain(error: unknown): unknown {
    if (hasCode(error, "ENOSPC", "EDQUOT")) return tooFull(error);
    if (error instanceof ServiceError) return error;
    return Math.min(this.freeBytes, freeBytes(this.#cacheDir)) < SHORT_BELOW_BYTES ? tooFull(error) : error;
  }

  /** A guest writes as it starts, and its file system stops if the node's disk refuses that. */
  explainStart(error: unknown): unknown {
    return hasCode(error, "EIO", "EROFS") && this.freeBytes < SHORT_BELOW_BYTES ? tooFull(error) : this.explain(error);
  }

  /** A guest can't tell its own full disk from the node's, which it may meet before it has been suspended. */
  explainGuestWrite(error: unknown): unknown {
    if (!hasCode(error, "ENOSPC", "EIO", "EROFS") || this.freeBytes >= SHORT_BELOW_BYTES) return error;
    const message = "The node's disk filled during this write. Have the operator free space, and write the file again.";
    return new ServiceError("host_disk_full", message, { cause: error });
  }

  async becomeShort(): Promise<void> {
    this.short = true;
    await rm(join(this.#dir, RESERVE_FILE), { force: true });
  }

  async becomeEnough(): Promise<void> {
    this.short = false;
    this.#shortUntilMs = Date.now();
    await this.#launcher.run(["fallocate", "--posix", `--length=${RESERVE_BYTES}`, join(this.#dir, RESERVE_FILE)]);
  }
}
