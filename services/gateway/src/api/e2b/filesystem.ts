import { posix } from "node:path";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { ServiceImpl } from "@connectrpc/connect";
import { z } from "@hono/zod-openapi";
import { Path } from "@kilnbox/api-schema/common";
import { changeFile, type FileEvent, listAllFiles, pollWatch, watchFiles } from "@kilnbox/core/session/file-tree";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { Id, LIMITS, newId } from "@kilnbox/model";
import { parse } from "../../http/input.ts";
import type { Routes } from "../../http/routes.ts";
import { addConnectService, type ConnectServices, sessionOf } from "./connect.ts";
import { type EntryView, entryView, stat } from "./entries.ts";
import { EventType, Filesystem, type FilesystemEventSchema } from "./gen/filesystem_pb.ts";
import { type E2bSession, fileAt } from "./session.ts";

/** The first letter of a polled watch's id says whether its events are to have entries. */
const [WITH_ENTRIES, WITHOUT] = ["e", "w"];
const EVENT_TYPES: Record<string, EventType> = {
  create: EventType.CREATE,
  write: EventType.WRITE,
  remove: EventType.REMOVE,
  rename: EventType.RENAME,
  chmod: EventType.CHMOD,
};

/** An empty path is the folder where commands start. */
const PathOrHome = z.preprocess((path) => path || ".", Path);
const At = z.object({ path: PathOrHome });
const Move = z.object({ source: PathOrHome, destination: PathOrHome });
const Remove = z.object({ path: Path });
const List = At.extend({ depth: z.int().max(LIMITS.maxListDepth) });
const Watcher = z.object({ watcherId: Id });

type EventView = MessageInitShape<typeof FilesystemEventSchema>;

const ifAbsent = (error: unknown): undefined => {
  if (!hasCode(error, "ENOENT", "ENOTDIR")) throw error;
};

const describe = async (session: E2bSession, path: string): Promise<{ entry: EntryView }> => ({
  entry: entryView(await stat(session, path)),
});

async function eventView(
  session: E2bSession,
  root: string,
  { type, path }: FileEvent,
  withEntry: boolean,
): Promise<EventView> {
  if (type === "overflow")
    throw new ServiceError(
      "invalid_request",
      "Files changed faster than the watch was read, so some events are lost. Watch again.",
    );
  const entry =
    withEntry && type !== "remove" && type !== "rename" ? await stat(session, path).catch(ifAbsent) : undefined;
  return { name: posix.relative(root, path), type: EVENT_TYPES[type], entry: entry && entryView(entry) };
}

const FILESYSTEM: ServiceImpl<typeof Filesystem> = {
  stat: (request, context) => describe(sessionOf(context), parse(At, request, "field").path),

  async makeDir(request, context) {
    const [session, { path }] = [sessionOf(context), parse(At, request, "field")];
    if (await stat(session, `${path}/`).catch(ifAbsent))
      throw new ServiceError("EEXIST", `The folder ${path} is there already.`);
    await changeFile(session, { action: "mkdir", ...fileAt(session, path) });
    return describe(session, path);
  },

  async move(request, context) {
    const [session, { source, destination }] = [sessionOf(context), parse(Move, request, "field")];
    await changeFile(session, { action: "move", ...fileAt(session, source), to: destination });
    return describe(session, destination);
  },

  async remove(request, context) {
    const [session, { path }] = [sessionOf(context), parse(Remove, request, "field")];
    await changeFile(session, { action: "remove", ...fileAt(session, path), recursive: true });
    return {};
  },

  async listDir(request, context) {
    const [session, { path, depth }] = [sessionOf(context), parse(List, request, "field")];
    const entries = await listAllFiles(session, { ...fileAt(session, path), detail: true }, depth || 1);
    return { entries: entries.map(entryView) };
  },

  async *watchDir(request, context) {
    const [session, { path }] = [sessionOf(context), parse(At, request, "field")];
    let root: string | undefined;
    for await (const event of watchFiles(session, { ...fileAt(session, path), recursive: request.recursive })) {
      if (!root) yield { event: { case: "start", value: {} } };
      else yield { event: { case: "filesystem", value: await eventView(session, root, event, request.includeEntry) } };
      root ??= event.path;
    }
  },

  async createWatcher(request, context) {
    const [session, { path }] = [sessionOf(context), parse(At, request, "field")];
    const watcherId = newId(request.includeEntry ? WITH_ENTRIES : WITHOUT);
    await pollWatch(session, watcherId, "start", { ...fileAt(session, path), recursive: request.recursive });
    return { watcherId };
  },

  async getWatcherEvents(request, context) {
    const [session, { watcherId }] = [sessionOf(context), parse(Watcher, request, "field")];
    const { root, events } = await pollWatch(session, watcherId, "take", { user: session.user });
    const views: EventView[] = [];
    for (const event of events) views.push(await eventView(session, root, event, watcherId.startsWith(WITH_ENTRIES)));
    return { events: views };
  },

  async removeWatcher(request, context) {
    const [session, { watcherId }] = [sessionOf(context), parse(Watcher, request, "field")];
    await pollWatch(session, watcherId, "stop", { user: session.user });
    return {};
  },
};

export function filesystemRoutes(routes: Routes, services: ConnectServices): void {
  const watch = { id: "watchFiles", audited: false } as const;
  addConnectService(routes, services, Filesystem, FILESYSTEM, {
    stat: { id: "statFile", audited: false },
    makeDir: { id: "mkdir" },
    move: { id: "move" },
    remove: { id: "removeFile" },
    listDir: { id: "listFiles", audited: false },
    watchDir: { ...watch, keepAlive: { keepalive: {} } },
    createWatcher: watch,
    getWatcherEvents: watch,
    removeWatcher: watch,
  });
}
