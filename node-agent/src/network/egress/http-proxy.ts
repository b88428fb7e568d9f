import { Agent, createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { messageOf } from "@kilnbox/errors";
import { endToEnd, forward, hasBody, routeUpgrades } from "@kilnbox/http";
import { type Conversation, dial, MAX_HEADER_BYTES, nameIn, refusalOf } from "./conversation.ts";

const MAX_PIPELINED = 32;

/** Lets a connection be made asynchronously. */
class OneServer extends Agent {
  readonly #open: () => Promise<Duplex>;

  constructor(open: () => Promise<Duplex>) {
    super({ keepAlive: true, maxSockets: 1 });
    this.#open = open;
  }

  override createConnection(_options: unknown, done?: (error: Error | null, socket: Duplex) => void): undefined {
    // Node ignores the socket when there is an error.
    this.#open().then(
      (socket) => done?.(null, socket),
      (error) => done?.(error, error),
    );
  }
}

/** Reads each request, so that a later one on a connection can't name another host than the first did. */
export class HttpProxy {
  readonly #conversations = new WeakMap<object, Conversation & { agent: Agent; pending: number }>();
  readonly #server = createServer(
    { requestTimeout: 0, keepAliveTimeout: 0, maxHeaderSize: MAX_HEADER_BYTES },
    (request, response) => {
      this.#handle(request, response).catch((error: unknown) => {
        if (response.headersSent) response.destroy();
        else answer(response, 502, `Kilnbox couldn't pass the request on: ${messageOf(error)}`);
      });
    },
  );

  constructor() {
    routeUpgrades(this.#server);
  }

  serve(client: Duplex, conversation: Conversation): void {
    const agent = new OneServer(() => dial(conversation, "http/1.1"));
    this.#conversations.set(
      client.on("close", () => agent.destroy()),
      { ...conversation, agent, pending: 0 },
    );
    this.#server.emit("connection", client);
    client.resume();
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const conversation = this.#conversations.get(request.socket);
    if (!conversation) throw new Error("The connection is unknown");
    // Requests that wait their turn are in our memory, and Node would read them without end.
    if (++conversation.pending > MAX_PIPELINED) return void request.socket.destroy();
    response.once("close", () => conversation.pending--);
    const { policy, names, port, secure, agent } = conversation;
    const refusal = refusalOf(conversation, {
      host: request.headers.host,
      target: request.url,
      method: request.method,
    });
    if (refusal) return answer(response, ...refusal);
    const name = nameIn(request.headers.host);
    if (!names.includes(name)) names.splice(Math.min(names.length, 1), 1, name);
    const headers = endToEnd(request);
    for (const { header, value } of secure ? await policy.secretsFor(name, port) : [])
      headers[header.toLowerCase()] = value;
    const send = (): Promise<void> => forward(request, response, { agent, path: request.url, headers });
    await send().catch((error) => {
      if (!error.stale || hasBody(request) || !["GET", "HEAD"].includes(request.method ?? "")) throw error;
      return send();
    });
  }
}

function answer(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { "content-type": "text/plain", connection: "close" }).end(`${text}\n`);
}
