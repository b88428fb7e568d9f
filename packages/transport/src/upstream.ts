import { Resolver } from "node:dns/promises";
import { once } from "node:events";
import { BlockList, connect, isIPv4, type Socket } from "node:net";
import { networkInterfaces } from "node:os";
import { LRUCache } from "lru-cache";

const CONNECT_TIMEOUT_MS = 10_000;
const MAX_ADDRESSES = 3;

/** What no tenant reaches, unless the operator has made an exception. */
export const CLOSED = [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  // Azure's host services, which answer at a public address.
  "168.63.129.16",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "224.0.0.0/3",
];

export class PrivateAddress extends Error {}

function rangesOf(cidrs: string[]): BlockList {
  const list = new BlockList();
  for (const [address = "", bits = "32"] of cidrs.map((cidr) => cidr.split("/"))) list.addSubnet(address, Number(bits));
  return list;
}

/** The way out for what a host connects to on a tenant's word. It keeps to all that the firewall holds a sandbox to. */
export class Upstream {
  readonly #resolver = new Resolver({ timeout: 2000, tries: 2 });
  readonly #closed = rangesOf(CLOSED);
  readonly #never = rangesOf(["0.0.0.0/8", "127.0.0.0/8", "198.18.0.0/15"]);
  readonly #exceptions: BlockList;
  /** Kept for a second, since listing the host's addresses takes as long as it has links. */
  readonly #cache = new LRUCache<"own", Set<string>>({
    max: 1,
    ttl: 1000,
    memoMethod: () =>
      new Set(Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address))),
  });

  constructor(nameservers: string[], allowPrivate: string[]) {
    this.#resolver.setServers(nameservers);
    this.#exceptions = rangesOf(allowPrivate);
  }

  /** Those of a name's addresses that a sandbox may reach. */
  async resolve(name: string): Promise<string[]> {
    const all = isIPv4(name) ? [name] : await this.#resolver.resolve4(`${name}.`);
    const own = this.#cache.memo("own");
    const open = all.filter(
      (address) =>
        !own.has(address) &&
        !this.#never.check(address) &&
        (!this.#closed.check(address) || this.#exceptions.check(address)),
    );
    if (open.length === 0) throw new PrivateAddress(`${name} has only private addresses`);
    return open;
  }

  /** To the very address that was checked, so that a name can't change its answer in between. `check` may throw. */
  async connect(name: string, port: number, check?: (address: string) => void): Promise<Socket> {
    let failure: unknown;
    for (const host of (await this.resolve(name)).slice(0, MAX_ADDRESSES)) {
      check?.(host);
      const socket = connect({
        host,
        port,
        allowHalfOpen: true,
        noDelay: true,
        keepAlive: true,
        keepAliveInitialDelay: 30_000,
      }).on("error", () => {});
      try {
        await once(socket, "connect", { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
        // The host also answers at the addresses of links that are down, which aren't listed.
        if (socket.localAddress === host) throw new PrivateAddress(`${name} is this host`);
        return socket;
      } catch (error) {
        socket.destroy();
        failure = error;
      }
    }
    throw failure;
  }
}
