import { ServiceError } from "@kilnbox/errors";
import { isUpgrade } from "@kilnbox/http";
import { LIMITS } from "@kilnbox/model";
import { type WebSocket, WebSocketServer } from "ws";
import type { HttpContext } from "./context.ts";

export function requireUpgrade({ env }: HttpContext): void {
  if (!isUpgrade(env.incoming))
    throw new ServiceError("invalid_request", "This route is a WebSocket. Open it with a ws:// or wss:// URL.");
}

/** Gives nothing if the handshake was malformed, which `ws` has then answered. */
export function acceptWebSocket(
  { env: { incoming } }: HttpContext,
  maxPayload = LIMITS.maxStdinBytes,
): WebSocket | undefined {
  const sockets = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload });
  let accepted: WebSocket | undefined;
  sockets.handleUpgrade(incoming, incoming.socket, Buffer.alloc(0), (socket) => {
    accepted = socket.on("error", () => {});
  });
  return accepted;
}
