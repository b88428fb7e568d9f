import type { ConnectionOptions } from "@kilnbox/sdk";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { newServer } from "./server.ts";

export function serveMcpOnStdio(connection: ConnectionOptions): void {
  serveStdio(() => newServer(connection));
}

/** One request of streamable HTTP, whose body has been read. */
export function answerMcp(connection: ConnectionOptions, request: Request, parsedBody: unknown): Promise<Response> {
  return createMcpHandler(() => newServer(connection)).fetch(request, { parsedBody });
}
