import { closeSync, constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { Duplex } from "node:stream";
import type { Slot } from "../../slots/slots.ts";

/** Named pipes in a slot's folder, which are the guest agent's stdin and stdout. */
export const PIPES = { toGuest: "channel-in", fromGuest: "channel-out" } as const;

/** The guest's two pipes as one stream, which ends when the guest does, or with the slot at the latest. */
export function openPipes(slot: Slot): Duplex {
  const { O_RDONLY, O_RDWR, O_NONBLOCK } = constants;
  // Opening a pipe for writing alone fails while no one reads it, as is so before the guest has started.
  const fd = openSync(join(slot.dir, PIPES.toGuest), O_RDWR | O_NONBLOCK);
  try {
    const fromGuest = openSync(join(slot.dir, PIPES.fromGuest), O_RDONLY | O_NONBLOCK);
    const readable = new Socket({ fd: fromGuest, readable: true, writable: false });
    const pair = new PipePair(readable, new Socket({ fd, readable: false, writable: true }));
    slot.onRelease(() => pair.destroy());
    return pair;
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

/** `Duplex.from` would hide how much is queued, which the channel goes by, and would write corked frames one by one. */
class PipePair extends Duplex {
  readonly #readable: Socket;
  readonly #writable: Socket;

  constructor(readable: Socket, writable: Socket) {
    super();
    this.#readable = readable.on("data", (chunk) => this.push(chunk) || readable.pause());
    this.#writable = writable;
    for (const pipe of [readable, writable]) pipe.on("error", () => this.destroy());
    readable.on("end", () => this.push(null));
  }

  override _read(): void {
    this.#readable.resume();
  }

  override _writev(chunks: { chunk: Buffer }[], done: () => void): void {
    this.#writable.cork();
    for (const [index, { chunk }] of chunks.entries())
      this.#writable.write(chunk, index === chunks.length - 1 ? () => done() : undefined);
    this.#writable.uncork();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#readable.destroy();
    this.#writable.destroy();
    done(error);
  }
}
