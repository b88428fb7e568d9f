import { type ClientHttp2Session, type ClientHttp2Stream, connect, type OutgoingHttpHeaders } from "node:http2";
import { createSecureContext, type SecureContext } from "node:tls";
import { Call, type CallOptions } from "./call.ts";
import { Link } from "./link.ts";
import { type Caller, type Definitions, METHODS, nodeHostName, SESSION_OPTIONS, type TlsIdentity } from "./wire.ts";

/** A host that drops packets would keep a call waiting for minutes. */
const CONNECT_TIMEOUT_MS = 10_000;

export type NodeClient = { [Key in keyof Definitions]: Caller<Definitions[Key], CallOptions> };

/** Made when a call needs it, and again whenever it has ended. */
class Connection {
  readonly address: string;
  readonly client: NodeClient;
  readonly #tls: { secureContext: SecureContext; servername: string };
  #link: Link<ClientHttp2Session> | undefined;

  constructor(nodeId: string, address: string, secureContext: SecureContext) {
    this.address = address;
    this.#tls = { secureContext, servername: nodeHostName(nodeId) };
    const open = this.#open.bind(this);
    const callers = METHODS.map((method) => [
      method.key,
      method.responseStream
        ? async function* (request: unknown, options: CallOptions) {
            yield* new Call(open, method, options).many(request);
          }
        : async (request: unknown, options: CallOptions) => new Call(open, method, options).one(request),
    ]);
    this.client = Object.fromEntries(callers);
  }

  /** Calls under way carry on. */
  close(): void {
    this.#link?.retire();
    this.#link = undefined;
  }

  #open(headers: OutgoingHttpHeaders): ClientHttp2Stream {
    if (!this.#link?.hasRoom) {
      this.#link?.retire();
      const session = connect(`https://${this.address}`, { ...SESSION_OPTIONS, ...this.#tls });
      const timer = setTimeout(
        () => session.destroy(new Error("The connection timed out")),
        CONNECT_TIMEOUT_MS,
      ).unref();
      session.once("remoteSettings", () => clearTimeout(timer));
      this.#link = new Link(session);
    }
    const stream = this.#link.session.request(headers);
    this.#link.count(stream);
    return stream;
  }
}

/** One connection to each node, by mutual TLS, replaced when the node's address changes. */
export class NodeClients {
  readonly #secureContext: SecureContext;
  readonly #open = new Map<string, Connection>();

  constructor(identity: TlsIdentity) {
    this.#secureContext = createSecureContext(identity);
  }

  get(nodeId: string, address: string): NodeClient {
    const known = this.#open.get(nodeId);
    if (known?.address === address) return known.client;
    known?.close();
    const connection = new Connection(nodeId, address, this.#secureContext);
    this.#open.set(nodeId, connection);
    return connection.client;
  }

  close(): void {
    for (const connection of this.#open.values()) connection.close();
    this.#open.clear();
  }
}
