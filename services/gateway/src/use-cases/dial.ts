import { Duplex, PassThrough } from "node:stream";
import type { DialRequest } from "@kilnbox/proto";
import { callOptions } from "@kilnbox/transport";
import type { Caller, Services } from "../services.ts";
import { reach } from "./locate.ts";

const MAX_CHUNK_BYTES = 256 * 1024;

/** A TCP connection to a port in a sandbox, once it stands. It lasts until it is destroyed, whatever its caller does. */
export async function dial(
  services: Services,
  caller: Caller,
  id: string,
  where: { port: number; passive: boolean },
): Promise<Duplex> {
  const { node, sandbox } = await reach(services, caller, id);
  const gone = new AbortController();
  const outgoing = new PassThrough();
  async function* requests(): AsyncGenerator<Partial<DialRequest>> {
    yield { sandbox, ...where };
    for await (const data of outgoing) {
      for (let at = 0; at < data.length; at += MAX_CHUNK_BYTES) yield { data: data.subarray(at, at + MAX_CHUNK_BYTES) };
    }
    yield { end: true };
  }
  const answers = node.dial(requests(), callOptions(caller.trace, gone.signal))[Symbol.asyncIterator]();
  const hangUp = (): void => {
    gone.abort();
    outgoing.destroy();
  };
  await answers.next().catch((error: unknown) => {
    hangUp();
    throw error;
  });

  let wanted = (): void => {};
  const socket = new Duplex({
    read: () => wanted(),
    write: (chunk, _encoding, done) => void outgoing.write(chunk, done),
    writev: (chunks, done) => void outgoing.write(Buffer.concat(chunks.map(({ chunk }) => chunk)), done),
    // Not before the node has ended the call, or closing would cancel what is still on its way.
    final: (done) => void Promise.all([outgoing.end(), pumped]).then(() => done()),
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
