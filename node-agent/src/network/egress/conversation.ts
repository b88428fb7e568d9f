import { once } from "node:events";
import type { Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { PrivateAddress, type Upstream } from "@kilnbox/transport";
import type { EgressPolicy } from "./policy.ts";

export const TLS_TIMEOUT_MS = 10_000;
/** In each direction. */
export const MAX_HEADER_BYTES = 65_536;

/** A connection of a sandbox's that speaks HTTP: in the clear, or inside TLS that was opened to add secrets. */
export interface Conversation {
  policy: EgressPolicy;
  upstream: Upstream;
  /** The names that it rests on, of which the first is where it goes. Without one, its first request's Host decides. */
  names: string[];
  port: number;
  secure: boolean;
}

export const nameIn = (host = ""): string => host.toLowerCase().replace(/\.?(:\d+)?$/, "");

/** The status and the words with which a request is refused, if it is. */
export function refusalOf(
  { policy, names, port, secure }: Conversation,
  { host, target = "", method }: { host?: string; target?: string; method?: string },
): [number, string] | undefined {
  const name = nameIn(host);
  // A whole URL in the request line would take the place of Host. And inside TLS, a secret must go to its own host alone.
  const plain = /^(\/|\*$)/.test(target);
  if (!plain || !name || !policy.allows(name, port) || (secure && name !== names[0])) {
    const reason = name ? "name_not_allowed" : "name_missing";
    policy.refusals.add({ protocol: "http", target: plain ? name : target, port, reason });
    return [403, "Kilnbox's egress rules don't allow this host on this connection."];
  }
  // Its answer is the request, secrets and all.
  return secure && method === "TRACE" ? [405, "Kilnbox doesn't pass TRACE to a host that has secrets."] : undefined;
}

/** Connects to a name for a sandbox, at an address that it may reach. */
export async function connectFor(
  policy: EgressPolicy,
  upstream: Upstream,
  name: string,
  port: number,
): Promise<Socket> {
  try {
    return policy.track(await upstream.connect(name, port, (address) => policy.requireNotDenied(address, port)));
  } catch (error) {
    if (error instanceof PrivateAddress)
      policy.refusals.add({ protocol: "tcp", target: name, port, reason: "private_address" });
    throw error;
  }
}

export async function dial(
  { policy, upstream, names: [name = ""], port, secure }: Conversation,
  protocol: "http/1.1" | "h2",
): Promise<Socket> {
  const socket = await connectFor(policy, upstream, name, port);
  socket.allowHalfOpen = false;
  if (!secure) return socket;
  // Said outright, so that no variable of the operator's can switch the check off.
  const tls = connectTls({ socket, servername: name, rejectUnauthorized: true, ALPNProtocols: [protocol] });
  try {
    await once(
      tls.on("error", () => {}),
      "secureConnect",
      { signal: AbortSignal.timeout(TLS_TIMEOUT_MS) },
    );
    return tls;
  } catch (error) {
    if (tls.authorizationError) policy.refusals.add({ protocol: "tls", target: name, port, reason: "bad_certificate" });
    tls.destroy();
    throw error;
  }
}
