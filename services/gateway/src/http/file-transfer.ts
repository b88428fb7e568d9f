import { type ByteRange, type FileName, type OpenedFile, readFile } from "@kilnbox/core/session/files";
import type { Session } from "@kilnbox/core/session/session";
import { ServiceError } from "@kilnbox/errors";
import type { HttpContext } from "./context.ts";
import { stream } from "./streaming.ts";

export const BYTES = "application/octet-stream";

function rangeIn(header: string | undefined): ByteRange | undefined {
  if (header === undefined) return undefined;
  const [, first = "", last = ""] = /^bytes=(\d{0,15})-(\d{0,15})$/.exec(header) ?? [];
  if (!first && last) return { start: -Number(last), length: Number(last) };
  if (first && (!last || Number(last) >= Number(first)))
    return { start: Number(first), length: last ? Number(last) - Number(first) + 1 : 2 ** 50 };
  throw new ServiceError("invalid_request", "Range must be one range of bytes: bytes=0-99, bytes=100- or bytes=-100.");
}

/** Answers with a file, or with the Range of it that was asked for. */
export function sendFile(http: HttpContext, session: Session, file: FileName, type = BYTES): Promise<Response> {
  const { incoming, outgoing } = http.env;
  const range = rangeIn(incoming.headers.range);
  const onOpen = ({ sizeBytes, start, end }: OpenedFile): void => {
    outgoing.setHeader("accept-ranges", "bytes");
    if (range) outgoing.setHeader("content-range", `bytes ${end > start ? `${start}-${end - 1}` : "*"}/${sizeBytes}`);
  };
  return stream(http, type, readFile(session, file, { range, onOpen }), { status: range ? 206 : 200 });
}
