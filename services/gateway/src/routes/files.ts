import { z } from "@hono/zod-openapi";
import type { FileRef, ReadFileResponse, WriteFileRequest } from "@kilnbox/proto";
import { chunksOf } from "../http/input.ts";
import type { Routes } from "../http/routes.ts";
import { stream } from "../http/streaming.ts";
import { Path, User } from "../schemas/common.ts";
import type { Services } from "../services.ts";
import { reach } from "../use-cases/locate.ts";

const FileQuery = z.strictObject({ path: Path, user: User.optional() });
const BYTES = "application/octet-stream";

async function* contentOf(responses: AsyncIterable<ReadFileResponse>): AsyncGenerator<Buffer> {
  for await (const { data } of responses) yield data;
}

/** The body throws if its sender goes away, so `commit` follows only a whole one. */
async function* upload(file: FileRef, body: AsyncIterable<Buffer>): AsyncGenerator<WriteFileRequest> {
  yield { file };
  for await (const data of body) yield { data };
  yield { commit: true };
}

export function fileRoutes(routes: Routes, services: Services): void {
  const path = "/v1/sandboxes/{id}/files";

  routes.tenant(
    { id: "readFile", method: "get", path, summary: "Read a file", query: FileQuery, status: 200, streams: BYTES },
    async (caller, { param, query, http }) => {
      const { node, sandbox, options } = await reach(services, caller, param("id"));
      return stream(http, BYTES, contentOf(node.readFile({ file: { sandbox, ...query } }, options)));
    },
  );

  routes.tenant(
    {
      id: "writeFile",
      method: "put",
      path,
      summary: "Write a file, whole or not at all, making its folders",
      query: FileQuery,
      upload: true,
      status: 204,
    },
    async (caller, { param, query, http }) => {
      const { node, sandbox, options } = await reach(services, caller, param("id"));
      await node.writeFile(upload({ sandbox, ...query }, chunksOf(http.env.incoming)), options);
    },
  );
}
