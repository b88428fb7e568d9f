import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";
import { PING_EVERY_MS } from "./tunnel.ts";

const END = Buffer.of(0);
const [NORMAL_CLOSE, INVALID_DATA] = [1000, 1007];

/**
 * Joins a WebSocket's text messages to a connection on which each message ends with a NUL. Gives once the WebSocket has closed.
 *
 * A message from the connection is passed on in fragments, so it is never held whole. One from the WebSocket is, and `count` is
 * told how much of it has arrived on `wire`. If that throws, the client is cut off.
 */
export function joinMessages(
  socket: WebSocket,
  wire: Duplex,
  connection: Duplex,
  count: (bytes: number) => void,
): Promise<void> {
  const timer = setInterval(() => socket.ping(), PING_EVERY_MS);
  let heldBytes = 0;
  const hold = (bytes: number): void => {
    heldBytes = bytes;
    try {
      count(bytes);
    } catch {
      socket.terminate();
    }
  };
  wire.prependListener("data", (chunk: Buffer) => hold(heldBytes + chunk.length));
  socket.on("message", (message: Buffer) => {
    if (message.includes(END)) return socket.close(INVALID_DATA, "A message must be JSON.");
    socket.pause();
    connection.write(Buffer.concat([message, END]), () => {
      if (connection.writableLength > 0) return;
      hold(0);
      socket.resume();
    });
  });
  connection
    .on("data", (chunk: Buffer) => {
      connection.pause();
      for (let start = 0; start < chunk.length; ) {
        const found = chunk.indexOf(END, start);
        const end = found < 0 ? chunk.length : found;
        const sent = end + 1 >= chunk.length ? (): unknown => connection.resume() : undefined;
        socket.send(chunk.subarray(start, end), { binary: false, fin: found >= 0 }, sent);
        start = end + 1;
      }
    })
    .on("error", () => {})
    .on("end", () => connection.destroy())
    .on("close", () => {
      socket.resume();
      socket.close(NORMAL_CLOSE);
    })
    .resume();
  if (connection.destroyed) socket.close(NORMAL_CLOSE);
  return new Promise((closed) => {
    socket.on("close", () => {
      clearInterval(timer);
      connection.destroy();
      hold(0);
      closed();
    });
  });
}
