import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";

export const PING_EVERY_MS = 15_000;
const END = JSON.stringify({ type: "end" });

/**
 * Carries a TCP connection over a WebSocket, in the same way at both ends: bytes as binary messages, and one text message
 * for the end of a direction. Gives once the WebSocket has closed.
 */
export function joinWebSocket(socket: WebSocket, connection: Duplex): Promise<void> {
  const timer = setInterval(() => socket.ping(), PING_EVERY_MS);
  socket.on("message", (data: Buffer, isBinary) => {
    if (!isBinary) connection.end();
    else if (!connection.writableEnded && !connection.write(data)) socket.pause();
  });
  connection
    .on("error", () => {})
    .on("drain", () => socket.resume())
    .on("finish", () => socket.resume())
    .on("data", (data: Buffer) => {
      connection.pause();
      socket.send(data, () => connection.resume());
    })
    .on("end", () => socket.send(END, () => {}))
    .on("close", () => {
      socket.resume();
      socket.close(connection.readableEnded ? 1000 : 1011);
    })
    .resume();
  if (connection.destroyed) socket.close(1011);
  return new Promise((closed) => {
    socket.on("close", (code) => {
      clearInterval(timer);
      // After a clean close, what is still being written may finish.
      if (code !== 1000 || !connection.writableEnded || !connection.readableEnded) connection.destroy();
      closed();
    });
  });
}
