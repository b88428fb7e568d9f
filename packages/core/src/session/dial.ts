import { Duplex } from "node:stream";
import type { DesktopSocket } from "@kilnbox/model";
import type { DialRequest } from "@kilnbox/proto";
import { callOptions } from "@kilnbox/transport";
import { reach, type Session } from "./session.ts";

const MAX_CHUNK_BYTES = 256 * 1024;

type Destination = { port: number } | { socket: DesktopSocket | "agents" } | { address: string };

/** A connection from inside a sandbox, once it is open. It lasts until it is destroyed, whatever its caller does. */
export async function dial(session: Session, where: Destination & { passive: boolean }): Promise<Duplex> {
  const { node, sandbox } = await reach(session);
  const gone = new AbortController();
  // A Duplex has one write under way at a time, so one slot is all the queue that it needs.
  let slot: { data: Buffer | undefined; taken(): void } | undefined;
  let filled = (): void => {};
  const offer = (data: Buffer | undefined, taken: () => void): void => {
    slot = { data, taken };
    filled();
  };
  async function* requests(): AsyncGenerator<Partial<DialRequest>> {
    yield { sandbox, ...where };
    while (!gone.signal.aborted) {
      if (!slot) {
        await new Promise<void>((resume) => {
          filled = resume;
        });
        continue;
      }
      const { data, taken } = slot;
      slot = undefined;
      for (let at = 0; data && at < data.length; at += MAX_CHUNK_BYTES)
        yield { data: data.subarray(at, at + MAX_CHUNK_BYTES) };
      taken();
      if (!data) return yield { end: true };
    }
  }
  const answers = node.dial(requests(), callOptions(session.caller.trace, gone.signal))[Symbol.asyncIterator]();
  const hangUp = (): void => {
    gone.abort();
    filled();
  };
  await answers.next().catch((error: unknown) => {
    hangUp();
    throw error;
  });

  let wanted = (): void => {};
  const socket = new Duplex({
    read: () => wanted(),
    write: (chunk, _encoding, done) => offer(chunk, done),
    writev: (chunks, done) => offer(Buffer.concat(chunks.map(({ chunk }) => chunk)), done),
    // Not before the node has ended the call, or closing would cancel what is still on its way.
    final: (done) => offer(undefined, () => void pumped.then(() => done())),
    destroy(error, done) {
      hangUp();
      wanted();
      done(error);
    },
  });
  const pump = async (): Promise<void> => {
    for (let item = await answers.next(); !item.done; item = await answers.next()) {
      if (socket.push(item.value.end ? null : item.value.data) || item.value.end || socket.destroyed) continue;
      await new Promise<void>((resume) => {
        wanted = resume;
      });
    }
  };
  const pumped = pump().catch((error) => void socket.destroy(error));
  return socket.on("error", () => {});
}
