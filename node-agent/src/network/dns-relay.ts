import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect, createServer, isIPv6, type Socket } from "node:net";
import { DNS_RELAY_PORT } from "./firewall.ts";

const MAX_IN_FLIGHT_PER_SANDBOX = 64;
const MAX_IN_FLIGHT = 4096;
const DNS_HEADER_BYTES = 12;
const UPSTREAM_TIMEOUT_MS = 2000;
const TCP_LIFETIME_MS = 10_000;

/**
 * Passes sandboxes' DNS queries to the host's resolvers, which usually have addresses that sandboxes may not reach.
 * It carries bytes and parses none.
 */
export async function startDnsRelay(address: string, nameservers: string[]): Promise<{ close(): void }> {
  const inFlight = new Map<string, number>();
  let total = 0;

  /** Runs the work unless that sandbox, or the node, has too much under way. A resolver asks again when unanswered. */
  async function admit(source: string, work: () => Promise<void>): Promise<void> {
    const count = inFlight.get(source) ?? 0;
    if (count >= MAX_IN_FLIGHT_PER_SANDBOX || total >= MAX_IN_FLIGHT) return;
    inFlight.set(source, count + 1);
    total++;
    await work().catch(() => {});
    inFlight.set(source, (inFlight.get(source) ?? 1) - 1);
    total--;
  }

  const udp = createSocket("udp4", (query, peer) => {
    if (query.length < DNS_HEADER_BYTES) return;
    void admit(peer.address, async () => {
      const answer = await firstOf(nameservers, (server) => askByUdp(server, query));
      udp.send(answer, peer.port, peer.address, () => {});
    });
  });
  const tcp = createServer({ allowHalfOpen: true }, (client) => {
    client.on("error", () => {});
    void admit(client.remoteAddress ?? "", () => relayTcp(client, nameservers)).then(() => client.destroy());
  });
  await Promise.all([
    once(udp.bind(DNS_RELAY_PORT, address), "listening"),
    once(tcp.listen(DNS_RELAY_PORT, address), "listening"),
  ]);
  udp.on("error", () => {});
  return {
    close() {
      udp.close();
      tcp.close();
    },
  };
}

async function firstOf<T>(nameservers: string[], ask: (server: string) => Promise<T>): Promise<T> {
  for (const server of nameservers) {
    const answer = await ask(server).catch(() => undefined);
    if (answer) return answer;
  }
  throw new Error("No nameserver answered");
}

/** A socket for each query, so that each has a source port of its own, and only the server's answer is heard. */
async function askByUdp(server: string, query: Buffer): Promise<Buffer> {
  const socket = createSocket(isIPv6(server) ? "udp6" : "udp4");
  try {
    socket.connect(53, server);
    socket.once("connect", () => socket.send(query, () => {}));
    const [answer] = await once(socket, "message", { signal: AbortSignal.timeout(UPSTREAM_TIMEOUT_MS) });
    return answer;
  } finally {
    socket.close();
  }
}

async function relayTcp(client: Socket, nameservers: string[]): Promise<void> {
  const upstream = await firstOf(nameservers, async (host) => {
    const socket = connect({ host, port: 53, allowHalfOpen: true });
    try {
      await once(socket, "connect", { signal: AbortSignal.timeout(UPSTREAM_TIMEOUT_MS) });
      return socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  });
  try {
    upstream.on("error", () => client.destroy());
    client.pipe(upstream).pipe(client);
    await once(client, "close", { signal: AbortSignal.timeout(TCP_LIFETIME_MS) });
  } finally {
    upstream.destroy();
  }
}
