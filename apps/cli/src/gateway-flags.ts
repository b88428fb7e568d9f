import { resolve } from "node:path";
import type { Isolation } from "@kilnbox/sdk";
import type { Option } from "commander";
import { commaSeparated, domain, httpOrigin, ipRange, setting, TIERS } from "./flags.ts";

/** The flags that `up` hands on to its gateway. */
export interface GatewayFlags {
  publicUrl?: string;
  previewDomain?: string;
  tlsCert?: string;
  tlsKey?: string;
  trustedProxy?: string[];
  operatorName?: string;
  e2bIsolation?: Isolation;
  e2bPorts?: "public" | "private";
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
    setting("--operator-name <name>", "who issues the invoices, in a FOCUS export (default: Kilnbox)"),
    setting(
      "--e2b-isolation <tier>",
      "the least tier of sandboxes that E2B's clients make (default: dedicated)",
    ).choices(TIERS),
    setting("--e2b-ports <default>", "what their ports are if the caller doesn't say (default: public)").choices([
      "public",
      "private",
    ]),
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
  };
  return Object.entries(values).flatMap(([name, value]) => (value ? `--${name}=${value}` : []));
}
