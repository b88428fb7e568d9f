import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import type { FileEntry, WatchFilesResponse } from "@kilnbox/proto";
import { answered } from "../locate.ts";
import type { FileName } from "./files.ts";
import { reach, type Session } from "./session.ts";

export type { FileEntry };
export type FileEvent = WatchFilesResponse;

/** Of a listing that has no pages. */
export const MAX_LISTED = 100_000;

/** With `detail`, an entry also has its owner's name, its extended attributes, and where it leads if it is a symlink. */
type Described = FileName & { detail?: boolean };
type Watched = FileName & { recursive: boolean };

export interface FileChange extends FileName {
  action: "mkdir" | "chmod" | "move" | "symlink" | "remove";
  mode?: number;
  /** Where to move to, or what a symlink holds. */
  to?: string;
  recursive?: boolean;
}

/** It doesn't follow a symlink. */
export async function statFile(session: Session, file: Described): Promise<FileEntry> {
  const { node, sandbox, options } = await reach(session);
  return answered((await node.statFile({ file: { sandbox, ...file } }, options)).entry);
}

/** One page. `next` is the `after` of the following page, and is empty on the last. */
export async function listFiles(
  session: Session,
  folder: Described,
  page: { depth: number; limit: number; after?: Buffer },
): Promise<{ entries: FileEntry[]; next: Buffer }> {
  const { node, sandbox, options } = await reach(session);
  return node.listFiles({ file: { sandbox, ...folder }, ...page }, options);
}

export async function listAllFiles(session: Session, folder: Described, depth: number): Promise<FileEntry[]> {
  const entries: FileEntry[] = [];
  for (let after: Buffer | undefined; after?.length !== 0; ) {
    const page = await listFiles(session, folder, { depth, limit: LIMITS.maxPageSize, after });
    if (entries.push(...page.entries) > MAX_LISTED)
      throw new ServiceError("invalid_request", `A listing may have ${MAX_LISTED} entries. List a part of it.`);
    after = page.next;
  }
  return entries;
}

export async function changeFile(session: Session, { action, to, recursive, ...file }: FileChange): Promise<void> {
  const { node, sandbox, options } = await reach(session);
  await node.changeFile({ file: { sandbox, ...file }, action, to, recursive }, options);
}

/** The first event has the type `ready`, and the folder's full path. */
export async function* watchFiles(session: Session, { recursive, ...folder }: Watched): AsyncGenerator<FileEvent> {
  const { node, sandbox, options } = await reach(session);
  yield* node.watchFiles({ file: { sandbox, ...folder }, recursive }, options);
}

/** For a watch that the guest keeps between calls. Only `take` gives events, and the folder's full path as `root`. */
export async function pollWatch(
  session: Session,
  watchId: string,
  action: "start" | "take" | "stop",
  { path = ".", user, asRoot, recursive = false }: Partial<Watched>,
): Promise<{ root: string; events: FileEvent[] }> {
  const { node, sandbox, options } = await reach(session);
  return node.pollWatch({ file: { sandbox, path, user, asRoot }, watchId, action, recursive }, options);
}
