import { randomUUID } from "node:crypto";
import { addAbortListener } from "node:events";
import type { Duplex } from "node:stream";
import { z } from "zod";
import { Wakeup } from "../../../host/wakeup.ts";
import type { Slot } from "../../../slots/slots.ts";

export const QMP_SOCKET = "qmp";
const MAX_BYTES = 1024 * 1024;
const TIMEOUT_MS = 120_000;

const Message = z.object({
  id: z.string().optional(),
  return: z.unknown().optional(),
  error: z.object({ desc: z.string() }).optional(),
  event: z.string().optional(),
  data: z.object({ status: z.string().optional() }).optional(),
});
type Message = z.infer<typeof Message>;

/** One short conversation with QEMU's monitor. A VMM may have been taken over, so it is bounded in bytes and in time. */
export class Qmp implements Disposable {
  readonly #socket: Duplex;
  readonly #deadline: Disposable;
  readonly #changed = new Wakeup();
  readonly #messages: Message[] = [];
  #failure: unknown;

  constructor(socket: Duplex, signal = AbortSignal.timeout(TIMEOUT_MS)) {
    this.#socket = socket;
    this.#deadline = addAbortListener(signal, () => this.#fail(new Error("QEMU's monitor stopped answering")));
    let rest = "";
    let bytes = 0;
    socket.on("data", (chunk: Buffer) => {
      try {
        bytes += chunk.length;
        if (bytes > MAX_BYTES) throw new Error("QEMU's monitor said too much");
        const lines = (rest + chunk.toString()).split("\n");
        rest = lines.pop() ?? "";
        this.#messages.push(...lines.map((line) => Message.parse(JSON.parse(line))));
        this.#changed.notify();
      } catch (error) {
        this.#fail(error);
      }
    });
    socket.on("error", (error) => this.#fail(error)).on("close", () => this.#fail(new Error("QEMU exited")));
    socket.write('{"execute":"qmp_capabilities"}');
  }

  static async open(slot: Slot): Promise<Qmp> {
    return new Qmp(await slot.connect(QMP_SOCKET));
  }

  async execute(command: string, args: object = {}): Promise<unknown> {
    // Never used before, since an answer to an agent that has died may still come.
    const id = randomUUID();
    this.#socket.write(JSON.stringify({ id, execute: command, arguments: args }));
    const answer = await this.#until((message) => message.id === id);
    if (answer.error) throw new Error(`QEMU refused ${command}: ${answer.error.desc}`);
    return answer.return;
  }

  /** Also sees an event that came earlier in this conversation. */
  async event(name: string, status?: string): Promise<void> {
    await this.#until(({ event, data }) => event === name && data?.status === status);
  }

  [Symbol.dispose](): void {
    this.#deadline[Symbol.dispose]();
    this.#socket.destroy();
  }

  async #until(matches: (message: Message) => boolean): Promise<Message> {
    for (;;) {
      const found = this.#messages.find(matches);
      if (found) return found;
      if (this.#failure) throw this.#failure;
      await this.#changed.wait();
    }
  }

  #fail(error: unknown): void {
    this.#failure ??= error;
    this[Symbol.dispose]();
    this.#changed.notify();
  }
}
