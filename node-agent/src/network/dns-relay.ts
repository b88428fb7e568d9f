import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect, createServer, isIPv6, type Socket } from "node:net";
import { DNS_RELAY_PORT } from "./firewall.ts";

const MAX_IN_FLIGHT_PER_SANDBOX = 64;
const MAX_IN_FLIGHT = 4096;
const DNS_HEADER_BYTES = 12;
const UPSTREAM_TIMEOUT_MS = 2000;
const TCP_LIFETIME_MS = 10_000;

/** Decides on one query from this address. `relay` asks the host's resolvers. If it throws, there is no answer. */
export type DnsPolicy = (source: string, query: Buffer, relay: (query: Buffer) => Promise<Buffer>) => Promise<Buffer>;

/** Serves sandboxes' DNS, since the host's resolvers usually have addresses that sandboxes may not reach. */
export async function startDnsRelay(
  address: string,
  nameservers: string[],
  policy: DnsPolicy,
): Promise<{ close(): void }> {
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
      const answer = await policy(peer.address, query, (asked) =>
        firstOf(nameservers, (server) => askByUdp(server, asked)),
      );
      udp.send(answer, peer.port, peer.address, () => {});
    });
  });
  const tcp = createServer({ allowHalfOpen: true }, (client) => {
    client.on("error", () => {});
    const source = client.remoteAddress ?? "";
    const serve = async (): Promise<void> => {
      for await (const query of messagesOf(client)) {
        const answer = await policy(source, query, (asked) =>
          firstOf(nameservers, (server) => askByTcp(server, asked)),
        );
        await new Promise((sent) => client.write(framed(answer), sent));
      }
    };
    const timer = setTimeout(() => client.destroy(), TCP_LIFETIME_MS);
    void admit(source, serve).then(() => {
      clearTimeout(timer);
      client.destroy();
    });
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

/** Each message has its length before it. */
async function* messagesOf(socket: Socket): AsyncGenerator<Buffer> {
  let pending = Buffer.alloc(0);
  for await (const chunk of socket) {
    for (
      pending = Buffer.concat([pending, chunk]);
      pending.length >= 2 && pending.length >= 2 + pending.readUInt16BE();
    ) {
      const end = 2 + pending.readUInt16BE();
      yield pending.subarray(2, end);
      pending = pending.subarray(end);
    }
  }
}

const framed = (message: Buffer): Buffer =>
  Buffer.concat([Buffer.from([message.length >> 8, message.length & 255]), message]);

async function askByTcp(host: string, query: Buffer): Promise<Buffer> {
  const socket = connect({ host, port: 53, signal: AbortSignal.timeout(UPSTREAM_TIMEOUT_MS) }).on("error", () => {});
  socket.write(framed(query));
  for await (const answer of messagesOf(socket)) return answer;
  throw new Error("The nameserver gave no answer");
}
