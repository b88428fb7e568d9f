import { type IncomingMessage, type Server, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";

const upgrading = new WeakSet<object>();

/** Whether its handler may take its socket over. */
export const isUpgrade = (request: object): request is IncomingMessage => upgrading.has(request);

/** Sends a WebSocket's request down the ordinary routes, so that it is authenticated, and refused, like any other. */
export function routeUpgrades(server: Server): void {
  server.on("upgrade", (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    if (request.method !== "GET" || request.headers.upgrade?.toLowerCase() !== "websocket")
      return serveWithoutUpgrade(server, request, socket, head);
    socket.on("error", () => {}).unshift(head);
    upgrading.add(request);
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    response.assignSocket(request.socket);
    response.on("finish", () => request.socket.destroySoon());
    server.emit("request", request, response);
  });
}

/** Some clients, such as Java's, offer h2c with every request. Node would then leave the body unread. */
function serveWithoutUpgrade(server: Server, request: IncomingMessage, socket: Duplex, head: Buffer): void {
  const headers = request.rawHeaders.flatMap((name, at, all) =>
    at % 2 === 1 || name.toLowerCase() === "upgrade" ? [] : `${name}: ${all[at + 1]}\r\n`,
  );
  socket.unshift(
    Buffer.concat([
      Buffer.from(`${request.method} ${request.url} HTTP/${request.httpVersion}\r\n${headers.join("")}\r\n`, "latin1"),
      head,
    ]),
  );
  server.emit("connection", socket);
}
