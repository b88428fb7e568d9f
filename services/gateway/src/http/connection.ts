import type { IncomingMessage, ServerResponse } from "node:http";
import { Http2ServerRequest, Http2ServerResponse } from "node:http2";

// HTTP/2's requests and responses stand in for HTTP/1's everywhere but in these.

export const hasLeft = (response: ServerResponse): boolean =>
  response instanceof Http2ServerResponse
    ? response.stream.destroyed
    : response.destroyed || response.socket?.destroyed === true;

/** Ends a request so that its client can't take what it got for the whole answer. */
export function cut(request: IncomingMessage): void {
  if (request instanceof Http2ServerRequest) request.stream.destroy(new Error("The answer was cut short"));
  else request.socket.destroy();
}
