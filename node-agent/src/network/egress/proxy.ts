import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { type SecureContext, TLSSocket } from "node:tls";
import { splice } from "@kilnbox/http";
import { isHostName } from "@kilnbox/model";
import type { Upstream } from "@kilnbox/transport";
import type { Launcher } from "../../host/launcher.ts";
import { PROXY_PORT } from "../firewall.ts";
import type { Authority } from "./authority.ts";
import { type Conversation, connectFor } from "./conversation.ts";
import { HttpProxy } from "./http-proxy.ts";
import { serveHttp2 } from "./http2-proxy.ts";
import type { EgressPolicies } from "./policies.ts";
import type { EgressPolicy } from "./policy.ts";
import type { Refusal } from "./refusals.ts";
import { type Opening, sniff } from "./sniff.ts";

/** Here one address serves many names, so nothing passes that doesn't say which it wants. */
const WEB_PORTS = [80, 443];
const OPENING_TIMEOUT_MS = 60_000;
/** On another port the server may be the one to speak first, so it is dialled if the client is silent for this long. */
const CLIENT_FIRST_MS = 50;

export interface ProxyOptions {
  egress: EgressPolicies;
  upstream: Upstream;
  authority: Authority;
  launcher: Launcher;
}

/** Takes sandboxes' connections to synthetic addresses. If it is down, those are refused. */
export async function startProxy(address: string, options: ProxyOptions): Promise<{ close(): void }> {
  const http = new HttpProxy();
  const clients = new Set<Socket>();
  const settings = { allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 };
  const server = createServer(settings, (client) => {
    clients.add(client.on("error", () => {}).on("close", () => clients.delete(client)));
    const policy = options.egress.at(client.remoteAddress);
    const served = policy ? serve(client, policy, http, options) : Promise.resolve(false);
    void served.catch(() => false).then((passed) => passed || client.destroyed || client.resetAndDestroy());
  });
  await once(server.listen(PROXY_PORT, address), "listening");
  return {
    close() {
      server.close();
      for (const client of clients) client.destroy();
    },
  };
}

async function serve(
  client: Socket,
  policy: EgressPolicy,
  http: HttpProxy,
  { upstream, authority, launcher }: ProxyOptions,
): Promise<boolean> {
  const { address, port } = await launcher.destinationOf(client);
  const names = policy.admit(client, port);
  if (!names) return false;
  const refuse = (protocol: string, target: string, reason: Refusal["reason"]): false => {
    policy.refusals.add({ protocol, target, port, reason });
    return false;
  };
  const dial = async (name: string): Promise<Socket> => {
    const socket = await connectFor(policy, upstream, name, port);
    if (client.destroyed) socket.destroy();
    client.on("close", () => client.readableEnded || socket.destroy());
    return socket;
  };

  const known = policy.nameAt(address);
  if (known && !policy.allows(known, port))
    return refuse("tcp", known, policy.allows(known) ? "port_not_allowed" : "name_not_allowed");
  if (known) names.push(known);
  const web = WEB_PORTS.includes(port);
  const { opening, early } = await listen(client, known && !web ? () => dial(known) : undefined);
  const server = await early;

  if (opening.protocol === "tls") {
    const name = opening.name?.toLowerCase().replace(/\.$/, "") ?? "";
    // Before the wait, so that a change of rules meanwhile ends it.
    names.unshift(name);
    const secrets = isHostName(name) && policy.allows(name, port) ? await policy.secretsFor(name, port) : undefined;
    if (!secrets || secrets.length > 0 || name !== known) server?.destroy();
    if (!secrets) return refuse("tls", name || (known ?? address), name ? "name_not_allowed" : "name_missing");
    if (secrets.length === 0) splice(client, server && !server.destroyed ? server : await dial(name));
    else serveTls(client, await authority.contextFor(name), http, { policy, upstream, names, port, secure: true });
  } else if (opening.protocol === "http" || web) {
    server?.destroy();
    http.serve(client, { policy, upstream, names, port, secure: false });
  } else if (known) splice(client, server ?? (await dial(known)));
  else return refuse("tcp", address, "name_missing");
  return true;
}

/** HTTP/2 is for a client that offers nothing else, as gRPC's do, since it is chosen before we know that the host speaks it. */
function serveTls(client: Socket, secureContext: SecureContext, http: HttpProxy, conversation: Conversation): void {
  const inside = new TLSSocket(client, { isServer: true, secureContext, ALPNProtocols: ["http/1.1", "h2"] });
  const timer = setTimeout(() => inside.destroy(), OPENING_TIMEOUT_MS);
  inside.on("error", () => inside.destroy()).once("close", () => clearTimeout(timer));
  // Node reports a failed handshake under this name until a TLS server has taken the socket.
  inside.on("_tlsError", () => inside.destroy());
  inside.once("secure", () => {
    clearTimeout(timer);
    if (inside.alpnProtocol !== "h2") return http.serve(inside, conversation);
    // A TLS server would have done this. Without it, HTTP/2 waits for the handshake for ever.
    Reflect.set(inside, "secureConnecting", false);
    serveHttp2(inside, conversation);
  });
}

/** Waits for whichever side speaks first. `early` is the server's connection, if it had to be made to find that out. */
async function listen(
  client: Socket,
  dial: (() => Promise<Socket>) | undefined,
): Promise<{ opening: Opening; early: Promise<Socket> | undefined }> {
  const spoke = new AbortController();
  let early: Promise<Socket> | undefined;
  const timer = setTimeout(
    () => {
      early = dial?.();
      if (!early) client.destroy();
      // A client that was only slow must not get past the checks by being so, which is why this waits for the server's bytes.
      const heard = early?.then((server) =>
        server.destroyed ? undefined : Promise.race([once(server, "readable"), once(server, "close")]),
      );
      void Promise.allSettled([heard]).then(() => spoke.abort());
    },
    dial ? CLIENT_FIRST_MS : OPENING_TIMEOUT_MS,
  );
  const onClose = (): void => spoke.abort();
  client.once("close", onClose);
  const opening = await sniff(client, spoke.signal, OPENING_TIMEOUT_MS);
  client.off("close", onClose);
  clearTimeout(timer);
  // While something listens for this, a stream doesn't flow.
  (await early)?.removeAllListeners("readable");
  return { opening, early };
}
