import { FileName, Mode } from "@kilnbox/api-schema/file";
import { readArchive, writeArchive, writeFile } from "@kilnbox/core/session/files";
import { BYTES, sendFile } from "../../http/file-transfer.ts";
import { chunksOf } from "../../http/input.ts";
import type { Routes } from "../../http/routes.ts";
import { stream } from "../../http/streaming.ts";

const TAR = "application/x-tar";

/** The routes that carry files' content. */
export function fileRoutes(routes: Routes): void {
  routes.inside(
    {
      id: "readFile",
      audited: true,
      method: "get",
      path: "/files",
      summary: "Read a file, or a Range of it",
      query: FileName,
      status: 200,
      streams: BYTES,
    },
    (session, { query, http }) => sendFile(http, session, query),
  );

  routes.inside(
    {
      id: "writeFile",
      method: "put",
      path: "/files",
      summary: "Write a file, whole or not at all, making its folders",
      query: FileName.extend({ mode: Mode.optional() }),
      upload: true,
      status: 204,
    },
    (session, { query, http }) => writeFile(session, query, chunksOf(http.env.incoming)),
  );

  routes.inside(
    {
      id: "readArchive",
      audited: true,
      method: "get",
      path: "/files/archive",
      summary: "Read what is in a folder, as tar",
      query: FileName,
      status: 200,
      streams: TAR,
    },
    (session, { query, http }) => stream(http, TAR, readArchive(session, query)),
  );

  routes.inside(
    {
      id: "writeArchive",
      method: "put",
      path: "/files/archive",
      summary: "Unpack a tar archive into a folder",
      description: "The archive may be compressed with gzip.",
      query: FileName,
      upload: true,
      status: 204,
    },
    (session, { query, http }) => writeArchive(session, query, chunksOf(http.env.incoming)),
  );
}
