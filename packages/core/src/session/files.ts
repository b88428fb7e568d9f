import { hasCode, ServiceError } from "@kilnbox/errors";
import type { FileRef, WriteFileRequest } from "@kilnbox/proto";
import { rechunk } from "@kilnbox/transport";
import { reach, type Session } from "./session.ts";

/** A relative path starts where commands do. `user` is whose permissions apply, and who owns what is made. */
export interface FileName {
  path: string;
  user?: string;
  /** Root's permissions apply instead, and the user still owns what is made. */
  asRoot?: boolean;
}

/** A negative start counts from the file's end. */
export interface ByteRange {
  start: number;
  length: number;
}

/** The bytes from `start` up to `end` are those that will be read. */
export interface OpenedFile {
  sizeBytes: number;
  start: number;
  end: number;
}

/** It throws if its sender goes away, so that no part is taken for the whole. */
export type Content = AsyncIterable<Buffer> | Buffer[];

function locateRange(sizeBytes: number, range: ByteRange = { start: 0, length: sizeBytes }): OpenedFile {
  const start = range.start < 0 ? Math.max(0, sizeBytes + range.start) : range.start;
  return { sizeBytes, start, end: Math.min(sizeBytes, start + range.length) };
}

/**
 * The first chunk may be empty, and says that the file is open. `onOpen` is called before it, even for a range that is then
 * refused because it has none of the file's bytes.
 */
export async function* readFile(
  session: Session,
  file: FileName,
  { range, onOpen }: { range?: ByteRange; onOpen?: (opened: OpenedFile) => void } = {},
): AsyncGenerator<Buffer> {
  const { node, sandbox, options } = await reach(session);
  let opened: OpenedFile | undefined;
  for await (const { data, sizeBytes } of node.readFile({ file: { sandbox, ...file }, ...range }, options)) {
    if (!opened) {
      opened = locateRange(sizeBytes, range);
      onOpen?.(opened);
      if (range && opened.end <= opened.start)
        throw new ServiceError(
          "range_not_satisfiable",
          `The file has ${sizeBytes} bytes. Ask for a range within them.`,
        );
    }
    yield data;
  }
}

/** Up to `length` bytes, in memory. The start of an empty file is empty, and no error. */
export async function readBytes(session: Session, file: FileName, range: ByteRange): Promise<Buffer> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of readFile(session, file, { range })) chunks.push(chunk);
  } catch (error) {
    if (range.start !== 0 || !hasCode(error, "range_not_satisfiable")) throw error;
  }
  return Buffer.concat(chunks);
}

/** What is in a folder, as tar. */
export async function* readArchive(session: Session, folder: FileName): AsyncGenerator<Buffer> {
  const { node, sandbox, options } = await reach(session);
  for await (const { data } of node.readFile({ file: { sandbox, ...folder, archive: true } }, options)) yield data;
}

async function* writeRequests(file: FileRef, content: Content): AsyncGenerator<WriteFileRequest> {
  yield { file };
  for await (const data of rechunk(content)) yield { data };
  yield { commit: true };
}

/** Writes a file whole or not at all, and makes its folders. `attributes` are extended attributes. */
export async function writeFile(
  session: Session,
  { attributes, ...file }: FileName & { mode?: number; attributes?: Record<string, string> },
  content: Content,
): Promise<void> {
  const { node, sandbox, options } = await reach(session);
  const ref = { sandbox, ...file, archive: false, attributes: attributes && { values: attributes } };
  await node.writeFile(writeRequests(ref, content), options);
}

/** Unpacks a tar archive into a folder. */
export async function writeArchive(session: Session, folder: FileName, archive: Content): Promise<void> {
  const { node, sandbox, options } = await reach(session);
  await node.writeFile(writeRequests({ sandbox, ...folder, archive: true }, archive), options);
}
