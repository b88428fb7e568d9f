import { addAbortListener, once } from "node:events";
import type { Duplex, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { CountBuffered } from "@kilnbox/core/buffer-limits";
import type { Connection, ServerChannel } from "ssh2";

// All that depends on ssh2's insides is here. By itself it buffers without limit for a client that doesn't read.

/** ssh2 cuts output into pieces of whatever size the client asks for, even none. */
const MIN_PACKET_BYTES = 1024;
const MAX_UNSENT_BYTES = 64 * 2 ** 20;
const REKEY_POLL_MS = 5;

/** One client's connection, with flow control. */
export class Link {
  readonly #socket: Duplex;
  readonly #client: Connection;
  readonly #channels = new Set<ServerChannel>();
  readonly #count: CountBuffered;

  constructor(socket: Duplex, client: Connection, count: CountBuffered) {
    this.#socket = socket;
    this.#client = client;
    this.#count = count;
    socket.setMaxListeners(0);
    socket.on("data", () => this.#account()).once("close", () => count(0));
  }

  /** Counts what the channel holds against its organization. Disposing of the result closes the channel. */
  hold(channel: ServerChannel): Disposable {
    channel.on("error", () => {}).stderr.on("error", () => {});
    const outgoing = channel.outgoing as { packetSize: number; state: string };
    if (outgoing.packetSize < MIN_PACKET_BYTES) {
      outgoing.state = "closed";
      this.#socket.destroy();
    }
    this.#channels.add(channel);
    return {
      [Symbol.dispose]: () => {
        this.#channels.delete(channel);
        channel.eof();
        channel.close();
        channel.resume();
      },
    };
  }

  /** Waits until the client has room for more. Send one piece at a time on a channel. */
  async send(channel: ServerChannel, stream: Writable, data: Buffer | string, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    await new Promise<void>((sent) => {
      const listener = addAbortListener(signal, () => sent());
      stream.write(data, () => {
        listener[Symbol.dispose]();
        sent();
      });
    });
    // ssh2 keeps the last piece that had to wait, and would send it again when the other stream next has to.
    Object.assign(channel, { _chunk: undefined, _chunkcb: undefined, _chunkErr: undefined, _chunkcbErr: undefined });
    if (this.#socket.writableNeedDrain) await once(this.#socket, "drain", { signal });
    // What is sent during a change of keys waits here.
    while (Reflect.get(this.#client, "_protocol")._queue?.length) await sleep(REKEY_POLL_MS, undefined, { signal });
    signal.throwIfAborted();
  }

  #account(): void {
    const unsent = this.#socket.writableLength;
    if (unsent > MAX_UNSENT_BYTES) this.#socket.destroy();
    if (this.#socket.destroyed) return;
    try {
      this.#count([...this.#channels].reduce((sum, channel) => sum + channel.readableLength, unsent));
    } catch {
      this.#socket.destroy();
    }
  }
}

/** What the client sends. Unlike a plain loop over the channel, it leaves the other direction open. */
export const inputOf = (channel: ServerChannel): AsyncIterable<Buffer> => channel.iterator({ destroyOnReturn: false });

/** ssh2's own `close` waits until all input has been read, and a channel's stderr ends at once. */
export function onClientClose(channel: ServerChannel, closed: () => void): void {
  channel.stderr.once("finish", closed);
}
