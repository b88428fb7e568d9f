import { type Duplex, duplexPair } from "node:stream";
import { z } from "zod";
import { encodeFrame, type Frame, FrameReader, newHello, tagOf } from "../../guest-client/frame.ts";

const HELLO_BYTES = newHello().length;
/** What every hello begins with. The rest is its nonce. */
const HELLO_START = newHello().subarray(0, HELLO_BYTES / 2);
/** Files here are in a real guest's memory, and so they are in this one's. */
const IN_MEMORY = "/dev/shm/";

const Opening = z.object({ call: z.string(), request: z.looseObject({ path: z.string().default("") }) });

export const Files = z.record(z.string(), z.string());
export type Files = z.infer<typeof Files>;

type Send = (kind: Frame["kind"], body?: Buffer | object) => void;

/**
 * A guest agent for tests. It speaks the real channel's protocol, and keeps small text files. It answers the calls that start and
 * stop a guest, and runs no programs.
 */
export class InProcessGuest {
  readonly disk: Files;
  readonly memory: Files;
  alive = true;
  /** It stands still while either its runtime or its cgroup has stopped it. */
  readonly #stoppedBy = new Set<"runtime" | "cgroup">();
  readonly #waiting: (() => void)[] = [];
  #socket: Duplex | undefined;

  constructor(disk: Files, memory: Files) {
    this.disk = disk;
    this.memory = memory;
  }

  get stopped(): boolean {
    return this.#stoppedBy.size > 0;
  }

  stop(by: "runtime" | "cgroup"): void {
    this.#stoppedBy.add(by);
  }

  carryOn(by: "runtime" | "cgroup"): void {
    this.#stoppedBy.delete(by);
    this.#work();
  }

  kill(): void {
    this.alive = false;
    this.#socket?.end();
  }

  /** A new connection replaces the last. */
  connect(): Duplex {
    if (!this.alive) throw new Error("The guest has ended");
    const [ours, theirs] = duplexPair();
    this.#socket?.end();
    this.#socket = ours;
    const uploads = new Map<number, { path: string; text: string }>();
    let [reader, hello]: [FrameReader | undefined, Buffer] = [undefined, Buffer.alloc(0)];
    const receive = (chunk: Buffer): void => {
      if (ours.writableEnded) return;
      if (!reader) {
        hello = chunk.subarray(chunk.indexOf(HELLO_START)).subarray(0, HELLO_BYTES);
        reader = new FrameReader(hello);
        ours.write(hello);
      }
      for (const { kind, stream, payload } of reader.read(chunk)) {
        const send: Send = (kind, body = Buffer.alloc(0)) => {
          const payload = Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body));
          ours.write(encodeFrame(tagOf(hello), { kind, stream, payload }));
        };
        const upload = uploads.get(stream);
        if (kind === "message") {
          const { call, request } = Opening.parse(JSON.parse(payload.toString()));
          if (call === "file.write") uploads.set(stream, { path: request.path, text: "" });
          else this.#answer(call, request.path, send);
        } else if (upload && kind === "data") upload.text += payload.toString();
        else if (upload && kind === "end") {
          this.#filesAt(upload.path)[upload.path] = upload.text;
          send("end");
        }
      }
    };
    ours.on("data", (chunk: Buffer) => {
      this.#waiting.push(() => receive(chunk));
      setImmediate(() => this.#work());
    });
    return theirs;
  }

  #work(): void {
    while (!this.stopped && this.#waiting.length > 0) this.#waiting.shift()?.();
  }

  #filesAt(path: string): Files {
    return path.startsWith(IN_MEMORY) ? this.memory : this.disk;
  }

  #answer(call: string, path: string, send: Send): void {
    const text = this.#filesAt(path)[path];
    if (call === "handshake") send("message", []);
    else if (call === "file.read" && text !== undefined) {
      send("message", { sizeBytes: Buffer.byteLength(text) });
      send("data", Buffer.from(text));
    } else if (!["setup", "freeze", "resize"].includes(call)) {
      send("reset", { code: call === "file.read" ? "ENOENT" : "unsupported", message: `${call} ${path}` });
      return;
    }
    send("end");
  }
}
