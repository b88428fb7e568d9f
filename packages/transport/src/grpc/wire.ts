import type { SecureClientSessionOptions } from "node:http2";
import { NodeServiceDefinition } from "@kilnbox/proto";

// gRPC, straight over node:http2. The general libraries spend more on a call than a create does on all its own work.

/** In PEM. A node's certificate is a server's alone, so no node can call another. */
export interface TlsIdentity {
  ca: string;
  cert: string;
  key: string;
}

/** What a node's certificate is for, whatever its address. */
export const nodeHostName = (nodeId: string): string => `${nodeId}.node.kilnbox.internal`;

export const CODE_TRAILER = "kilnbox-code";
export const CONTENT_TYPE = "application/grpc";

export const PREFIX_BYTES = 5;
const MAX_MESSAGE_BYTES = 32 * 2 ** 20;

/** Each call may have so much on its way, and no more, so that is all that a slow reader costs. */
export const SESSION_OPTIONS = {
  settings: { initialWindowSize: 2 ** 20 },
  maxSessionMemory: 2 ** 20,
  maxSendHeaderBlockLength: 2 ** 20,
} satisfies SecureClientSessionOptions;

export interface Codec {
  fromPartial(message: unknown): unknown;
  encode(message: unknown): { finish(): Uint8Array };
  decode(bytes: Uint8Array): unknown;
}

export interface Method {
  key: string;
  path: string;
  requestType: Codec;
  requestStream: boolean;
  responseType: Codec;
  responseStream: boolean;
}

export const METHODS: Method[] = Object.entries(NodeServiceDefinition.methods).map(([key, method]) => ({
  ...method,
  key,
  path: `/${NodeServiceDefinition.fullName}/${method.name}`,
}));

export type Definitions = typeof NodeServiceDefinition.methods;
type OneOrMany<Message, Streamed> = Streamed extends true ? AsyncIterable<Message> : Message;
type Answer<Message, Streamed> = Streamed extends true ? AsyncIterable<Message> : Promise<Message>;
type Whole<Type extends Codec> = ReturnType<Type["decode"]>;
/** What is left out gets protobuf's default. */
type Part<Type extends Codec> = Parameters<Type["fromPartial"]>[0];
type Shape = Omit<Method, "key" | "path">;

export type Caller<M extends Shape, Options> = (
  request: OneOrMany<Part<M["requestType"]>, M["requestStream"]>,
  options: Options,
) => Answer<Whole<M["responseType"]>, M["responseStream"]>;

export type Handler<M extends Shape, Context> = (
  request: OneOrMany<Whole<M["requestType"]>, M["requestStream"]>,
  context: Context,
) => Answer<Part<M["responseType"]>, M["responseStream"]>;

export function frame(codec: Codec, message: unknown): Buffer {
  const body = codec.encode(codec.fromPartial(message)).finish();
  const framed = Buffer.allocUnsafe(PREFIX_BYTES + body.length);
  framed.writeUInt32BE(body.length, framed.writeUInt8(0));
  framed.set(body, PREFIX_BYTES);
  return framed;
}

/** Finds the messages in a stream of bytes, however that is cut. */
export class Deframer {
  #pieces: Buffer[] = [];
  #bytes = 0;
  #wanted = PREFIX_BYTES;

  push(chunk: Buffer): Buffer[] {
    this.#pieces.push(chunk);
    this.#bytes += chunk.length;
    if (this.#bytes < this.#wanted) return [];
    const messages: Buffer[] = [];
    let rest = this.#pieces.length === 1 ? chunk : Buffer.concat(this.#pieces);
    for (this.#wanted = PREFIX_BYTES; rest.length >= PREFIX_BYTES; this.#wanted = PREFIX_BYTES) {
      if (rest[0] !== 0 || rest.readUInt32BE(1) > MAX_MESSAGE_BYTES)
        throw new Error(`A message is compressed, or is over ${MAX_MESSAGE_BYTES} bytes`);
      this.#wanted += rest.readUInt32BE(1);
      if (rest.length < this.#wanted) break;
      messages.push(rest.subarray(PREFIX_BYTES, this.#wanted));
      rest = rest.subarray(this.#wanted);
    }
    [this.#pieces, this.#bytes] = [rest.length > 0 ? [rest] : [], rest.length];
    return messages;
  }
}
