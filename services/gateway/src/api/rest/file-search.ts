import { z } from "@hono/zod-openapi";
import { Entry, entryView, GlobQuery, ReplaceRequest, SearchQuery } from "@kilnbox/api-schema/file";
import { replaceInFile, searchFiles } from "@kilnbox/core/session/file-search";
import type { Routes } from "../../http/routes.ts";

const Match = z.object({ path: z.string(), line: z.int(), text: z.string() }).meta({ id: "FileMatch" });
const Truncated = z
  .boolean()
  .meta({ description: "It stopped at the limit, or ran out of time, so there may be more." });

export function fileSearchRoutes(routes: Routes): void {
  routes.inside(
    {
      id: "searchFiles",
      method: "get",
      path: "/files/search",
      summary: "Find the lines that match a pattern",
      query: SearchQuery,
      status: 200,
      answer: z.object({ items: z.array(Match), truncated: Truncated }),
    },
    async (session, { query }) => {
      const { matches, truncated } = await searchFiles(session, query);
      return { items: matches, truncated };
    },
  );

  routes.inside(
    {
      id: "globFiles",
      method: "get",
      path: "/files/glob",
      summary: "Find the files and folders that match a glob",
      query: GlobQuery,
      status: 200,
      answer: z.object({ items: z.array(Entry), truncated: Truncated }),
    },
    async (session, { query }) => {
      const { entries, truncated } = await searchFiles(session, query);
      return { items: entries.map(entryView), truncated };
    },
  );

  routes.inside(
    {
      id: "replaceInFile",
      method: "post",
      path: "/files/replace",
      summary: "Replace exact text in a file",
      body: ReplaceRequest,
      idempotent: true,
      status: 200,
      answer: z.object({ count: z.int() }),
    },
    async (session, { body }) => ({ count: await replaceInFile(session, body) }),
  );
}
