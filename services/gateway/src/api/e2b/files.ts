import type { IncomingMessage } from "node:http";
import { posix } from "node:path";
import { PassThrough, pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { Busboy } from "@fastify/busboy";
import { z } from "@hono/zod-openapi";
import { Path, User } from "@kilnbox/api-schema/common";
import { confirmLive } from "@kilnbox/core/inspect-sandbox";
import { writeFile } from "@kilnbox/core/session/files";
import { messageOf, ServiceError } from "@kilnbox/errors";
import { sendFile } from "../../http/file-transfer.ts";
import { chunksOf, parse } from "../../http/input.ts";
import type { Input } from "../../http/route.ts";
import type { Routes } from "../../http/routes.ts";
import { ATTRIBUTE_PREFIX, metadataOf, stat } from "./entries.ts";
import { PLAIN } from "./failures.ts";
import {
  type E2bSession,
  type E2bSessionServices,
  fileAt,
  openByToken,
  openSession,
  sandboxNamedIn,
} from "./session.ts";
import { type SignedFileServices, SignedFiles } from "./signed-files.ts";

const METADATA_HEADER = "x-metadata-";
const MAX_PARTS = 10_000;

const Query = z.strictObject({
  path: Path.optional(),
  username: User.optional(),
  signature: z.string().optional(),
  signature_expiration: z
    .string()
    .regex(/^\d{1,12}$/)
    .optional(),
});
const Named = z.object({ path: Path });

function attributesIn({ headers }: IncomingMessage): Record<string, string> {
  const own = Object.entries(headers).filter(([name]) => name.startsWith(METADATA_HEADER));
  return Object.fromEntries(
    own.map(([name, value]) => [ATTRIBUTE_PREFIX + name.slice(METADATA_HEADER.length), String(value)]),
  );
}

/** A fault in the body's form is the sender's. */
async function* blameSender<T>(items: AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* items;
  } catch (error) {
    throw new ServiceError("invalid_request", `The upload is damaged: ${messageOf(error)}. Send it again.`);
  }
}

/** The files of a form, or the body as one. */
async function* partsOf(
  request: IncomingMessage,
): AsyncGenerator<{ name?: string; content: Readable | AsyncIterable<Buffer> }> {
  const { "content-encoding": encoding, "content-type": type = "" } = request.headers;
  const body = encoding === "gzip" ? pipeline(chunksOf(request), createGunzip(), () => {}) : chunksOf(request);
  if (encoding && !["gzip", "identity"].includes(encoding)) throw new Error("only gzip is understood");
  if (!/^multipart\/form-data/i.test(type)) return yield { content: body };
  const form = new Busboy({
    headers: { "content-type": type },
    preservePath: true,
    isPartAFile: (field, _type, filename) => field === "file" || filename !== undefined,
    limits: { files: MAX_PARTS, fields: 0 },
  });
  const parts = new PassThrough({ objectMode: true });
  form.on("file", (_, content, name) => parts.write({ name, content: content.on("error", () => {}) }));
  form.on("filesLimit", () => form.destroy(new Error(`a form may have ${MAX_PARTS} files`)));
  pipeline(body, form, (error) => (error ? parts.destroy(error) : parts.end()));
  yield* parts;
}

/** The routes of envd that are plain HTTP. */
export function fileRoutes(routes: Routes, services: E2bSessionServices & SignedFileServices): void {
  const common = { summary: "", compatibility: PLAIN } as const;
  const signed = new SignedFiles(services);

  async function admit(input: Input<z.infer<typeof Query>, unknown>, operation: "read" | "write"): Promise<E2bSession> {
    const { query, http, call } = input;
    const { signature, username: user } = query;
    if (!signature) return openByToken(services, input, { user });
    // A page on any site may be given such a URL, and nothing but the URL counts.
    http.env.outgoing.setHeader("access-control-allow-origin", "*");
    const sandboxId = sandboxNamedIn(services, http);
    const grant = await signed.findSigner(call.address, { ...query, operation }, signature, sandboxId);
    return openSession(services, input, grant, user);
  }

  routes.open({ ...common, id: "getHealth", method: "get", path: "/health", status: 204 }, async (input) => {
    const { caller, sandboxId } = await openByToken(services, input, { orTraffic: true });
    const { status } = await confirmLive(services, caller, sandboxId);
    if (status.state === "paused") throw new ServiceError("paused", "It is paused.");
  });

  routes.open(
    { ...common, id: "readFile", audited: true, method: "get", path: "/files", query: Query, status: 200 },
    async (input) => {
      const session = await admit(input, "read");
      return sendFile(input.http, session, fileAt(session, parse(Named, input.query, "parameter").path));
    },
  );

  routes.open<z.infer<typeof Query>, unknown, object[]>(
    { ...common, id: "writeFile", method: "post", path: "/files", query: Query, status: 200 },
    async (input) => {
      const [session, { incoming }] = [await admit(input, "write"), input.http.env];
      const written: object[] = [];
      for await (const { name, content } of blameSender(partsOf(incoming))) {
        if (input.query.path && written.length > 0)
          throw new ServiceError(
            "invalid_request",
            "Only the first file was written, since they have one path. Leave path out.",
          );
        const { path } = parse(Named, { path: input.query.path ?? name }, "parameter");
        await writeFile(
          session,
          { ...fileAt(session, path), attributes: attributesIn(incoming) },
          blameSender(content),
        );
        const entry = await stat(session, path);
        written.push({
          name: posix.basename(entry.path),
          path: posix.normalize(entry.path),
          type: "file",
          metadata: metadataOf(entry),
        });
      }
      if (written.length > 0) return written;
      throw new ServiceError("invalid_request", 'The form has no file. Send it as the field "file".');
    },
  );
}
