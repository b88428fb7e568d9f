import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { json } from "node:stream/consumers";
import { messageOf } from "@kilnbox/errors";
import { joinWebSocket } from "@kilnbox/http";
import type { Sandbox } from "@kilnbox/sdk";
import { createWebSocketStream, WebSocket } from "ws";
import { z } from "zod";
import { print, say } from "./terminal.ts";

const Problem = z.object({ detail: z.string() });

type SocketAddress = ReturnType<Sandbox["sshSocket"]>;

function connect({ url, headers }: SocketAddress, fail: (why: string) => void): WebSocket {
  const socket = new WebSocket(url, { headers });
  socket.on("error", (error) => fail(`A connection failed: ${error.message}`));
  return socket.on("unexpected-response", async (request, response) => {
    const problem = Problem.safeParse(await json(response).catch(() => undefined)).data;
    fail(
      problem?.detail ??
        `The gateway answered ${response.statusCode}. Check that any proxy in between passes WebSockets on.`,
    );
    request.destroy();
  });
}

function carry(box: Sandbox, port: number, connection: Socket): void {
  connection.on("error", () => {});
  const socket = connect(box.ports.socket(port), (why) => {
    if (!connection.destroyed) say(why);
    connection.destroy();
  });
  socket.on("open", () => void joinWebSocket(socket, connection));
}

/** Until the WebSocket closes. */
export function carryStdio(address: SocketAddress): Promise<void> {
  return new Promise((closed, fail) => {
    const stream = createWebSocketStream(connect(address, (why) => fail(new Error(why))));
    process.stdin.pipe(stream.on("error", fail).on("end", closed).on("close", closed)).pipe(process.stdout);
  });
}

/** Prints the local address, and serves until a signal ends the process. A connection that fails ends no other. */
export async function tunnel(
  box: Sandbox,
  { host, local, remote }: { host: string; local: number; remote: number },
): Promise<void> {
  const server = createServer({ allowHalfOpen: true, pauseOnConnect: true, noDelay: true }, (connection) =>
    carry(box, remote, connection),
  );
  await once(server.listen(local, host), "listening").catch((error: unknown) => {
    throw new Error(
      `The tunnel can't listen there (${messageOf(error)}). Give another local port, as LOCAL:${remote}.`,
    );
  });
  const address = server.address();
  print(`${host}:${typeof address === "object" && address ? address.port : local}`);
  say(`Forwarding to port ${remote} of ${box.id}. Stop with Ctrl-C.`);
  await once(server, "close");
}
