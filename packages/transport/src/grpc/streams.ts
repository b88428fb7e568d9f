import type { Http2Stream } from "node:http2";
import { BinaryReader, BinaryWriter } from "@bufbuild/protobuf/wire";
import { type Codec, Deframer, frame, PREFIX_BYTES } from "./wire.ts";

// A message that is only `data` is written and read in place. The codecs would copy it four times, which halves a transfer's speed.

const MAX_WAITING_BYTES = 256 * 1024;

/** The byte that `data` begins with, if the message has such a field. */
const dataTagOf = (codec: Codec): number | undefined => {
  const probe = codec.encode(codec.fromPartial({ data: Buffer.of(0) })).finish();
  return probe.length === 3 ? probe[0] : undefined;
};

function onlyData(message: unknown): Buffer | undefined {
  const isLone = typeof message === "object" && message && "data" in message && Object.keys(message).length === 1;
  return isLone && message.data instanceof Buffer ? message.data : undefined;
}

/** False if the stream has had enough for now. */
function write(stream: Http2Stream, codec: Codec, tag: number | undefined, message: unknown): boolean {
  const data = tag && onlyData(message);
  if (!data) return stream.write(frame(codec, message));
  const head = Buffer.concat([Buffer.alloc(PREFIX_BYTES), new BinaryWriter().uint32(tag).uint32(data.length).finish()]);
  head.writeUInt32BE(head.length - PREFIX_BYTES + data.length, 1);
  stream.cork();
  stream.write(head);
  stream.write(data);
  stream.uncork();
  return !stream.writableNeedDrain || stream.writableLength < MAX_WAITING_BYTES;
}

function read(codec: Codec, tag: number | undefined, bytes: Buffer): unknown {
  if (!tag || bytes[0] !== tag) return codec.decode(bytes);
  const reader = new BinaryReader(bytes.subarray(1));
  if (reader.uint32() + reader.pos !== reader.len) return codec.decode(bytes);
  return codec.fromPartial({ data: bytes.subarray(1 + reader.pos) });
}

/** Ends quietly if the stream is cut. It takes from the peer only as fast as it is taken from. */
export async function* messagesOf(stream: Http2Stream, codec: Codec): AsyncGenerator<unknown> {
  const [deframer, tag] = [new Deframer(), dataTagOf(codec)];
  const chunks: Buffer[] = [];
  let [wake, over, waitingBytes] = [(): void => {}, stream.destroyed, 0];
  const end = (): void => {
    over = true;
    wake();
  };
  stream.on("end", end).on("close", end);
  stream.on("data", (chunk: Buffer) => {
    chunks.push(chunk);
    waitingBytes += chunk.length;
    if (waitingBytes >= MAX_WAITING_BYTES) stream.pause();
    wake();
  });
  while (!over || chunks.length > 0) {
    if (chunks.length === 0) await new Promise<void>((resume) => (wake = resume));
    for (const chunk of chunks.splice(0)) for (const message of deframer.push(chunk)) yield read(codec, tag, message);
    waitingBytes = chunks.reduce((sum, { length }) => sum + length, 0);
    if (waitingBytes < MAX_WAITING_BYTES) stream.resume();
  }
}

/** Stops early if the stream is cut. */
export async function sendAll(
  stream: Http2Stream,
  codec: Codec,
  messages: AsyncIterable<unknown>,
  first?: () => void,
): Promise<void> {
  const tag = dataTagOf(codec);
  let wake = (): void => {};
  stream.on("drain", () => wake()).on("close", () => wake());
  const isCut = (): boolean => stream.destroyed || stream.closed;
  for await (const message of messages) {
    if (isCut()) return;
    first?.();
    if (!write(stream, codec, tag, message)) await new Promise<void>((resume) => (wake = resume));
    if (isCut()) return;
  }
}
