import { resolve } from "node:path";
import type { Isolation } from "@kilnbox/sdk";
import { InvalidArgumentError, type Option } from "commander";
import { commaSeparated, domain, httpOrigin, ipRange, portNumber, setting, TIERS } from "./flags.ts";
import { type OidcFlags, oidcOptions } from "./oidc-flags.ts";

/** The flags that `up` hands on to its gateway. */
export interface GatewayFlags extends OidcFlags {
  publicUrl?: string;
  previewDomain?: string;
  tlsCert?: string;
  tlsKey?: string;
  trustedProxy?: string[];
  proxyProtocol?: boolean;
  sshPort?: number;
  tcpPorts?: { first: number; last: number };
  tcpHost?: string;
  operatorName?: string;
  e2bIsolation?: Isolation;
  e2bPorts?: "public" | "private";
}

const MAX_TCP_PORTS = 4096;

function portRange(text: string): { first: number; last: number } {
  const [, from = "", to = from] = /^(\d+)(?:-(\d+))?$/.exec(text) ?? [];
  const [first, last] = [Number(from), Number(to)];
  if (first >= 1 && last >= first && last <= 65_535 && last - first < MAX_TCP_PORTS) return { first, last };
  throw new InvalidArgumentError(`Give a range of up to ${MAX_TCP_PORTS} ports, such as 20000-20999.`);
}

function hostName(text: string): string {
  if (/^[\w.:][\w.:-]{0,252}$/.test(text)) return text;
  throw new InvalidArgumentError("Give a host's name or address, such as tcp.example.com.");
}

export function requireProxies({ proxyProtocol, trustedProxy }: GatewayFlags): void {
  if (proxyProtocol && !trustedProxy?.length)
    throw new Error("--proxy-protocol needs to know who the proxies are. Name them with --trusted-proxy.");
}

export function gatewayOptions(): Option[] {
  return [
    setting(
      "--public-url <url>",
      "the start of signed URLs (default: the address that each request came to)",
    ).argParser(httpOrigin),
    setting("--preview-domain <domain>", "previews are at PORT-ID under this (default: localhost)").argParser(domain),
    setting("--tls-cert <file>", "serve HTTPS with this certificate chain, reloaded when it changes").argParser(
      (file) => resolve(file),
    ),
    setting("--tls-key <file>", "its key").argParser((file) => resolve(file)),
    setting("--trusted-proxy <cidr>", "a reverse proxy whose X-Forwarded headers are believed").argParser(
      commaSeparated(ipRange),
    ),
    setting("--proxy-protocol", "those proxies start each SSH or raw TCP connection with a PROXY header"),
    setting("--ssh-port <n>", "serve SSH on this port, at the API's address").argParser(portNumber),
    setting("--tcp-ports <first-last>", "the ports that sandboxes can be given for raw TCP").argParser(portRange),
    setting("--tcp-host <host>", "where clients reach the SSH and raw TCP ports (default: the API's host)").argParser(
      hostName,
    ),
    setting("--operator-name <name>", "who issues the invoices (default: Kilnbox)"),
    setting(
      "--e2b-isolation <tier>",
      "the least tier of sandboxes that E2B's clients make (default: dedicated)",
    ).choices(TIERS),
    setting("--e2b-ports <default>", "what their ports are if the caller doesn't say (default: public)").choices([
      "public",
      "private",
    ]),
    ...oidcOptions(),
  ];
}

export function tlsFiles({
  tlsCert: certFile,
  tlsKey: keyFile,
}: GatewayFlags): { certFile: string; keyFile: string } | undefined {
  if (certFile && keyFile) return { certFile, keyFile };
  if (certFile || keyFile) throw new Error("Give --tls-cert and --tls-key together.");
  return undefined;
}

export function gatewayArguments({
  publicUrl,
  previewDomain,
  tlsCert,
  tlsKey,
  trustedProxy,
  proxyProtocol,
  sshPort,
  tcpPorts,
  tcpHost,
  operatorName,
  e2bIsolation,
  e2bPorts,
}: GatewayFlags): string[] {
  const values = {
    "public-url": publicUrl,
    "preview-domain": previewDomain,
    "tls-cert": tlsCert,
    "tls-key": tlsKey,
    "operator-name": operatorName,
    "e2b-isolation": e2bIsolation,
    "e2b-ports": e2bPorts,
    "trusted-proxy": trustedProxy?.join(","),
    "ssh-port": sshPort,
    "tcp-ports": tcpPorts && `${tcpPorts.first}-${tcpPorts.last}`,
    "tcp-host": tcpHost,
  };
  const valued = Object.entries(values).flatMap(([name, value]) => (value ? `--${name}=${value}` : []));
  return proxyProtocol ? [...valued, "--proxy-protocol"] : valued;
}
