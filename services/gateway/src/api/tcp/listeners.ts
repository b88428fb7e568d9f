import { once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import { messageOf } from "@kilnbox/errors";
import { inRanges } from "../../auth/address-ranges.ts";
import { TCP } from "../../http/servers.ts";
import { parseProxyHeader } from "./proxy-header.ts";

const HEADER_TIMEOUT_MS = 5000;

/** Leaves the socket paused, with all that followed the header still to be read. */
function readClient(socket: Socket): Promise<string | undefined> {
  return new Promise((found, fail) => {
    let bytes = Buffer.alloc(0);
    const timer = setTimeout(() => fail(new Error("No PROXY header came")), HEADER_TIMEOUT_MS);
    const take = (data: Buffer): void => {
      bytes = Buffer.concat([bytes, data]);
      try {
        const header = parseProxyHeader(bytes);
        if (!header) return;
        clearTimeout(timer);
        socket.off("data", take).pause().unshift(bytes.subarray(header.length));
        found(header.client);
      } catch (error) {
        fail(error);
      }
    };
    socket.on("data", take).resume();
  });
}

/** The gateway's ports that don't speak HTTP. Each connection is handed on paused, with its client's true address. */
export class Listeners {
  readonly #isProxy: (address: string) => boolean;
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Socket>();

  /** `proxies` must start each connection with a PROXY header. From anyone else, such a header is only data. */
  constructor(proxies: string[]) {
    this.#isProxy = inRanges(proxies);
  }

  /** `flag` is the setting that chose the port. */
  async add(
    { host, port, flag }: { host: string; port: number; flag: string },
    take: (socket: Socket, client: string) => void | Promise<void>,
  ): Promise<void> {
    const serve = async (socket: Socket): Promise<void> => {
      const peer = socket.remoteAddress ?? "";
      const client = (this.#isProxy(peer) && (await readClient(socket))) || peer;
      if (!socket.destroyed) await take(socket, client);
    };
    const server = createServer({ ...TCP, allowHalfOpen: true, pauseOnConnect: true }, (socket) => {
      this.#sockets.add(socket.on("error", () => {}).on("close", () => this.#sockets.delete(socket)));
      serve(socket).catch(() => socket.destroy());
    });
    this.#servers.push(server);
    await once(server.listen(port, host), "listening").catch((error: unknown) => {
      throw new Error(`The gateway can't listen on port ${port} (${messageOf(error)}). Change ${flag}.`);
    });
  }

  close(): void {
    for (const server of this.#servers) server.close();
    for (const socket of this.#sockets) socket.destroy();
  }
}
