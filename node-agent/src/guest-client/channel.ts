import type { Duplex } from "node:stream";
import { ServiceError } from "@kilnbox/errors";
import { Call, type CallLimits } from "./call.ts";
import {
  encodeFrame,
  FRAME_COST,
  type Frame,
  FrameReader,
  MAX_FRAME_BYTES,
  newHello,
  ProtocolError,
  tagOf,
  WINDOW_BYTES,
} from "./frame.ts";

export const MAX_CALLS = 512;
/** Senders wait once this much is queued for a guest. Frames that can't wait are tiny, so far more means that it has stopped reading. */
const CONGESTED_BYTES = 1024 * 1024;
const MAX_QUEUED_BYTES = 8 * CONGESTED_BYTES;

/** Many calls over one byte stream to a guest, which may be hostile: whatever it sends, only this channel can fail. */
export class Channel {
  /** Settles with the reason once the guest is gone, or `close` was called. */
  readonly closed: Promise<ServiceError>;
  readonly #socket: Duplex;
  readonly #hello = newHello();
  readonly #reader = new FrameReader(this.#hello);
  readonly #calls = new Map<number, Call>();
  #onClosed: (reason: ServiceError) => void = () => {};
  #failure: ServiceError | undefined;
  #lastStream = 0;
  #receivedBytes = 0;
  /** Only frames that can't wait come here, and each call has few of those. */
  #held: Frame[] | undefined;
  /** Frames for calls that have ended are dropped, but only as many as can have been on their way. */
  #lateBytes = 0;

  /** `resume` is for a guest whose last host may have died in the middle of a frame: padding completes and voids it. */
  constructor(socket: Duplex, { resume }: { resume: boolean }) {
    this.#socket = socket;
    this.closed = new Promise((resolve) => {
      this.#onClosed = resolve;
    });
    socket.on("data", (chunk: Buffer) => this.#receive(chunk));
    socket.on("drain", () => {
      for (const call of this.#calls.values()) call.wake();
    });
    const lost = (): void =>
      this.close(
        new ServiceError("sandbox_failed", "The sandbox's machine stopped. Recover the sandbox, or create a new one."),
      );
    socket.on("error", lost).on("close", lost).on("end", lost);
    if (socket.destroyed) lost();
    else socket.write(resume ? Buffer.concat([Buffer.alloc(MAX_FRAME_BYTES), this.#hello]) : this.#hello);
  }

  /** The request goes out at once, behind the hello if that is still unanswered. */
  async call(name: string, request: object, limits: CallLimits): Promise<Call> {
    if (this.#failure) throw this.#failure;
    limits.signal?.throwIfAborted();
    const full = this.#calls.size >= MAX_CALLS || this.#socket.writableLength > MAX_QUEUED_BYTES / 2;
    if (full && !limits.urgent) {
      throw new ServiceError(
        "sandbox_busy",
        `The sandbox has too many calls under way; the limit is ${MAX_CALLS}. Retry shortly.`,
      );
    }
    const stream = ++this.#lastStream;
    const link = {
      congested: () => this.#held !== undefined || this.#socket.writableLength > CONGESTED_BYTES,
      write: (kind: Frame["kind"], payload: Buffer) => this.#write({ kind, stream, payload }),
      release: (mayStillArriveBytes: number) => {
        this.#calls.delete(stream);
        this.#lateBytes = Math.min(this.#lateBytes + mayStillArriveBytes, MAX_CALLS * WINDOW_BYTES);
      },
    };
    const call = new Call(link, limits);
    this.#calls.set(stream, call);
    await call.open(Buffer.from(JSON.stringify({ call: name, request })));
    return call;
  }

  get receivedBytes(): number {
    return this.#receivedBytes;
  }

  /** Keeps all that is written back until `release`. */
  hold(): void {
    this.#held ??= [];
  }

  release(): void {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const frame of held) this.#write(frame);
    for (const call of this.#calls.values()) call.wake();
  }

  close(reason: ServiceError): void {
    if (this.#failure) return;
    this.#failure = reason;
    this.#socket.destroy();
    for (const call of this.#calls.values()) call.abort(reason);
    this.#onClosed(reason);
  }

  #write(frame: Frame): void {
    if (this.#failure) return;
    if (this.#held) return void this.#held.push(frame);
    // The data of many connections then goes in one write, and wakes the guest once.
    if (frame.kind === "data" && !this.#socket.writableCorked) {
      this.#socket.cork();
      setImmediate(() => this.#socket.uncork());
    }
    this.#socket.write(encodeFrame(tagOf(this.#hello), frame));
    if (this.#socket.writableLength > MAX_QUEUED_BYTES) this.#reject(new ProtocolError("it has stopped reading"));
  }

  #receive(chunk: Buffer): void {
    this.#receivedBytes += chunk.length;
    try {
      for (const frame of this.#reader.read(chunk)) {
        const call = this.#calls.get(frame.stream);
        if (call) call.deliver(frame);
        else this.#lateBytes -= frame.payload.length + FRAME_COST;
        if (this.#lateBytes < 0) throw new ProtocolError("it wrote to a call that isn't open");
      }
    } catch (error) {
      this.#reject(error);
    }
  }

  #reject(cause: unknown): void {
    const detail = cause instanceof ProtocolError ? cause.message : "its data could not be read";
    this.close(
      new ServiceError("sandbox_failed", `The sandbox's agent broke the protocol: ${detail}. Create a new sandbox.`, {
        cause,
      }),
    );
  }
}
