import { once } from "node:events";
import type { Socket } from "node:net";
import { Duplex } from "node:stream";
import { hasCode } from "@kilnbox/errors";
import { pollUntil } from "../../../host/retry.ts";

// These mirror guest/vsock.go.
const PORT = 1;
const PURPOSES = { carry: "c", hangUp: "h" };

export const VSOCK_SOCKET = "vsock";
export const GUEST_CID = 3;

const whenClosed = (socket: Socket): Promise<undefined> =>
  new Promise((resolve) => socket.once("close", () => resolve(undefined)));

/**
 * One byte stream to a guest agent, over a series of vsock connections. It dials when it has something to write, so it can be made
 * for a guest that is still booting, or that stands still.
 */
export class VsockStream extends Duplex {
  readonly #connectToVmm: () => Promise<Socket>;
  readonly #ended = new AbortController();
  /** The connection that is written to. */
  #socket: Socket | undefined;
  /** All that the last connection carried has been read. */
  #drained: Promise<unknown> = Promise.resolve();

  /** `lifeline` is a connection that ends when the machine does. */
  constructor(connectToVmm: () => Promise<Socket>, lifeline: Duplex) {
    super();
    this.#connectToVmm = connectToVmm;
    lifeline.on("close", () => this.destroy()).resume();
    this.once("close", () => lifeline.destroy());
  }

  /**
   * Ends the connection with no byte lost, which a save would not. The guest must have read all that was written, and nothing more may
   * be written until it runs again. False means that the signal came first.
   */
  async hangUp(signal: AbortSignal): Promise<boolean> {
    const carrying = this.#socket;
    this.#socket = undefined;
    const request = carrying && this.#dial(PURPOSES.hangUp).then((socket) => socket.resume());
    return Promise.race([
      Promise.all([request, this.#drained]).then(() => true),
      once(signal, "abort").then(() => false),
    ]);
  }

  /** The channel has a window of its own, and reads all that comes. */
  override _read(): void {}

  override _writev(chunks: { chunk: Buffer }[], done: (error?: Error | null) => void): void {
    const bytes = Buffer.concat(chunks.map(({ chunk }) => chunk));
    if (this.#socket) this.#socket.write(bytes, done);
    else this.#redial().then((socket) => socket.write(bytes, done), done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#ended.abort();
    done(error);
  }

  async #redial(): Promise<Socket> {
    await this.#drained;
    const socket = await this.#dial(PURPOSES.carry);
    this.#socket = socket.on("data", (chunk) => this.push(chunk)).resume();
    // Unless it was asked to hang up, bytes may have been lost.
    this.#drained = whenClosed(socket).then(() => this.#socket === socket && this.destroy());
    return socket;
  }

  /** The VMM closes the connection if nothing in the guest listens yet. */
  async #dial(purpose: string): Promise<Socket> {
    const { signal } = this.#ended;
    let accepted: Socket | undefined;
    const attempt = async (): Promise<boolean> => {
      const socket = await this.#connectToVmm().catch((error: unknown) => {
        if (!hasCode(error, "ENOENT", "ECONNREFUSED")) throw error;
      });
      if (!socket) return false;
      const end = (): void => void socket.destroy();
      if (signal.aborted) end();
      signal.addEventListener("abort", end);
      socket.once("close", () => signal.removeEventListener("abort", end)).write(`CONNECT ${PORT}\n`);
      const answered = new Promise<Buffer>((resolve) => socket.once("data", resolve));
      if (/^OK \d+\n$/.test(String(await Promise.race([answered, whenClosed(socket)])))) accepted = socket.pause();
      else end();
      return accepted !== undefined;
    };
    await pollUntil(attempt, { signal, maxWaitMs: 50 });
    if (!accepted) throw signal.reason;
    accepted.write(purpose);
    return accepted;
  }
}
