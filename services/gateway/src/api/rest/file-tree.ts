import { z } from "@hono/zod-openapi";
import { Flag, PageQuery, Path, page } from "@kilnbox/api-schema/common";
import { Entry, entryView, FileName, Mode } from "@kilnbox/api-schema/file";
import {
  changeFile,
  type FileChange,
  type FileEvent,
  listFiles,
  statFile,
  watchFiles,
} from "@kilnbox/core/session/file-tree";
import { LIMITS } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";
import { EVENT_STREAM, serverEvent, streamEvents } from "../../http/streaming.ts";
import type { Services } from "../services.ts";

const ListQuery = FileName.extend({
  depth: z.coerce.number().int().min(1).max(LIMITS.maxListDepth).default(1),
  limit: PageQuery.limit,
  cursor: z.base64url().max(6000).default(""),
});
const Recursive = FileName.extend({ recursive: Flag.default(false) });

async function* watchEvents(events: AsyncIterable<FileEvent>): AsyncGenerator<string> {
  for await (const { type, path } of events) yield serverEvent(type, { path });
  yield serverEvent("end", {});
}

/** The routes that look at files, or change them, without carrying their content. */
export function fileTreeRoutes(routes: Routes, { log }: Pick<Services, "log">): void {
  const changes: [FileChange["action"], string, z.ZodType<Omit<FileChange, "action">>][] = [
    ["mkdir", "Make a folder, and those above it", FileName.extend({ mode: Mode.optional() })],
    ["chmod", "Set a file's mode", FileName.extend({ mode: Mode })],
    ["move", "Rename a file or a folder", FileName.extend({ to: Path })],
    ["symlink", "Make a symlink at `path` that holds `to`", FileName.extend({ to: Path })],
  ];
  for (const [action, summary, body] of changes) {
    routes.inside(
      { id: action, method: "post", path: `/files/${action}`, summary, body, status: 204 },
      (session, input) => changeFile(session, { action, ...input.body }),
    );
  }

  routes.inside(
    {
      id: "removeFile",
      method: "delete",
      path: "/files",
      summary: "Remove a file or a folder",
      query: Recursive,
      status: 204,
    },
    (session, { query }) => changeFile(session, { action: "remove", ...query }),
  );

  routes.inside(
    {
      id: "statFile",
      method: "get",
      path: "/files/stat",
      summary: "Describe a file, not following a symlink",
      query: FileName,
      status: 200,
      answer: Entry,
    },
    async (session, { query }) => entryView(await statFile(session, query)),
  );

  routes.inside(
    {
      id: "listFiles",
      method: "get",
      path: "/files/list",
      summary: "List a folder, to a depth",
      description:
        "Entries are in order of name. It follows no symlink, and doesn't enter a folder that the user can't.",
      query: ListQuery,
      status: 200,
      answer: page(Entry),
    },
    async (session, { query: { depth, limit, cursor, ...folder } }) => {
      const after = Buffer.from(cursor, "base64url");
      const { entries, next } = await listFiles(session, folder, { depth, limit, after });
      return { items: entries.map(entryView), nextCursor: next.toString("base64url") || null };
    },
  );

  routes.inside(
    {
      id: "watchFiles",
      method: "get",
      path: "/files/watch",
      summary: "Stream the changes in a folder",
      description: "With `recursive`, it watches up to 8,192 folders.",
      query: Recursive,
      status: 200,
      streams: EVENT_STREAM,
    },
    (session, { query, http }) => streamEvents(http, log, watchEvents(watchFiles(session, query))),
  );
}
