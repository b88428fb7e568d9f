import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";

/** The API again, on loopback, for what the gateway builds on the SDK. It listens only once it is wanted. */
export class OwnApi {
  readonly #listener: () => RequestListener;
  #server: Server | undefined;
  #url: Promise<string> | undefined;

  constructor(listener: () => RequestListener) {
    this.#listener = listener;
  }

  url(): Promise<string> {
    this.#url ??= this.#listen();
    return this.#url;
  }

  close(): void {
    this.#server?.close().closeAllConnections();
  }

  async #listen(): Promise<string> {
    this.#server = createServer(this.#listener());
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }
}
