import { ServiceError } from "@kilnbox/errors";
import type { FileRef, ReadFileResponse, WriteFileRequest } from "@kilnbox/proto";
import { chunksOf } from "../http/input.ts";
import type { HttpContext } from "../http/route.ts";
import type { Routes } from "../http/routes.ts";
import { stream } from "../http/streaming.ts";
import { FileName, Mode } from "../schemas/file.ts";
import type { Services } from "../services.ts";
import { reach } from "../use-cases/locate.ts";

const BYTES = "application/octet-stream";
const TAR = "application/x-tar";

interface Range {
  start: number;
  length: number;
}

function rangeIn(header: string | undefined): Range | undefined {
  if (header === undefined) return undefined;
  const [, first = "", last = ""] = /^bytes=(\d{0,15})-(\d{0,15})$/.exec(header) ?? [];
  if (!first && last) return { start: -Number(last), length: Number(last) };
  if (first && (!last || Number(last) >= Number(first)))
    return { start: Number(first), length: last ? Number(last) - Number(first) + 1 : 2 ** 50 };
  throw new ServiceError("invalid_request", "Range must be one range of bytes: bytes=0-99, bytes=100- or bytes=-100.");
}

function announceRange({ env: { outgoing } }: HttpContext, range: Range, sizeBytes: number): void {
  const start = range.start < 0 ? Math.max(0, sizeBytes + range.start) : range.start;
  const end = Math.min(sizeBytes, start + range.length);
  outgoing.setHeader("content-range", `bytes ${end > start ? `${start}-${end - 1}` : "*"}/${sizeBytes}`);
  if (end <= start)
    throw new ServiceError("range_not_satisfiable", `The file has ${sizeBytes} bytes. Ask for a range within them.`);
}

async function* contentOf(
  responses: AsyncIterable<ReadFileResponse>,
  opened: (sizeBytes: number) => void,
): AsyncGenerator<Buffer> {
  let first = true;
  for await (const { data, sizeBytes } of responses) {
    if (first) opened(sizeBytes);
    first = false;
    yield data;
  }
}

/** The body throws if its sender goes away, so `commit` follows only a whole one. */
async function* upload(file: FileRef, http: HttpContext): AsyncGenerator<WriteFileRequest> {
  yield { file };
  for await (const data of chunksOf(http.env.incoming)) yield { data };
  yield { commit: true };
}

/** The routes that carry files' content. */
export function fileRoutes(routes: Routes, services: Services): void {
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
    async (caller, { param, query, http }) => {
      const { node, sandbox, options } = await reach(services, caller, param("id"));
      const range = rangeIn(http.env.incoming.headers.range);
      http.env.outgoing.setHeader("accept-ranges", "bytes");
      const content = contentOf(
        node.readFile({ file: { sandbox, ...query }, ...range }, options),
        (sizeBytes) => range && announceRange(http, range, sizeBytes),
      );
      return stream(http, BYTES, content, { status: range ? 206 : 200 });
    },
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
    async (caller, { param, query, http }) => {
      const { node, sandbox, options } = await reach(services, caller, param("id"));
      await node.writeFile(upload({ sandbox, ...query, archive: false }, http), options);
    },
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
    async (caller, { param, query, http }) => {
      const { node, sandbox, options } = await reach(services, caller, param("id"));
      return stream(
        http,
        TAR,
        contentOf(node.readFile({ file: { sandbox, ...query, archive: true } }, options), () => {}),
      );
    },
  );

  routes.inside(
    {
      id: "writeArchive",
      method: "put",
      path: "/files/archive",
      summary: "Unpack a tar archive into a folder",
      query: FileName,
      upload: true,
      status: 204,
    },
    async (caller, { param, query, http }) => {
      const { node, sandbox, options } = await reach(services, caller, param("id"));
      await node.writeFile(upload({ sandbox, ...query, archive: true }, http), options);
    },
  );
}
