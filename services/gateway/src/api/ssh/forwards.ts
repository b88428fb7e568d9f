import { addAbortListener } from "node:events";
import { isIPv6 } from "node:net";
import type { Duplex } from "node:stream";
import { dial } from "@kilnbox/core/session/dial";
import type { ServerChannel, TcpipRequestInfo } from "ssh2";
import { inputOf, type Link, onClientClose } from "./link.ts";
import { perform, type Visit } from "./visit.ts";

const OWN_HOSTS = ["localhost", "127.0.0.1", "::1"];
const MAX_HOST_LENGTH = 255;

async function carry(link: Link, channel: ServerChannel, connection: Duplex, signal: AbortSignal): Promise<void> {
  using _held = link.hold(channel);
  using _cut = addAbortListener(signal, () => connection.destroy(signal.reason));
  const upload = async (): Promise<void> => {
    for await (const data of inputOf(channel))
      await new Promise<void>((sent, fail) => connection.write(data, (error) => (error ? fail(error) : sent())));
    await new Promise((ended) => connection.end(ended));
  };
  const download = async (): Promise<void> => {
    for await (const data of connection.iterator({ destroyOnReturn: false }))
      await link.send(channel, channel, data, signal);
    channel.eof();
  };
  const broken = new Promise<never>((_, fail) => connection.once("error", fail));
  await Promise.race([Promise.all([upload(), download()]), broken]).finally(() => connection.destroy());
}

/** One connection of `-L`, `-D` or `-W`. It is made from inside the sandbox, so the sandbox's egress rules hold for it. */
export async function forward(
  visit: Visit,
  link: Link,
  { destIP: host, destPort: port }: TcpipRequestInfo,
  { accept, reject }: { accept(): ServerChannel; reject(): void },
): Promise<void> {
  if (port > 65_535 || host.length > MAX_HOST_LENGTH || !/^[\w.:-]+$/.test(host)) return reject();
  const address = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const where = OWN_HOSTS.includes(host) ? { port } : { address };
  const connection = await perform(visit, "sshForward", { signal: visit.signal, target: address }, (session) =>
    dial(session, { ...where, passive: false }),
  ).catch(() => undefined);
  if (!connection) return reject();

  const [channel, closed] = [accept(), new AbortController()];
  using _untilLeft = addAbortListener(visit.signal, () => closed.abort());
  const clientClosed = new Promise<void>((done) => onClientClose(channel, done));
  // A client that has had all the answer may close at once, and what it sent last must still arrive.
  clientClosed.then(() => connection.readableEnded || closed.abort());
  await carry(link, channel, connection, closed.signal).catch(() => {});
  // ssh2 keeps the channel until then, so it still counts as open.
  await clientClosed;
}
