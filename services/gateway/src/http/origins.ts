import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { TLSSocket } from "node:tls";
import { inRanges } from "../auth/address-ranges.ts";

export interface Origin {
  scheme: "http" | "https";
  /** With its port, if the client named one. */
  host: string;
}

export interface OriginSettings {
  /** Where clients reach the gateway, if the operator said. */
  publicUrl: string | undefined;
  previewDomain: string;
  /** The addresses and ranges whose X-Forwarded headers are believed. */
  trustedProxies: string[];
}

const MAX_PROXIES = 16;

/** Which address a request was for, and which addresses to hand out. */
export class Origins {
  readonly previewDomain: string;
  readonly #publicUrl: string | undefined;
  readonly #isProxy: (address: string) => boolean;

  constructor({ publicUrl, previewDomain, trustedProxies }: OriginSettings) {
    this.previewDomain = previewDomain;
    this.#publicUrl = publicUrl;
    this.#isProxy = inRanges(trustedProxies);
  }

  of(request: IncomingMessage): Origin & { client: string } {
    const { headers, socket } = request;
    const peer = socket.remoteAddress ?? "";
    const own = {
      scheme: socket instanceof TLSSocket ? "https" : "http",
      host: String(headers[":authority"] ?? headers.host ?? ""),
      client: peer,
    } as const;
    if (!this.#isProxy(peer)) return own;
    // The last is our own proxy's word. Those before it are whatever the client sent.
    const said = (name: string): string | undefined =>
      headers[`x-forwarded-${name}`]?.toString().split(",").at(-1)?.trim();
    return {
      scheme: (said("proto") ?? own.scheme) === "https" ? "https" : "http",
      host: said("host") ?? own.host,
      client: this.#clientIn(headers["x-forwarded-for"]?.toString()) ?? peer,
    };
  }

  /** Each proxy appends its own peer. So the last address that isn't a trusted proxy's is the client's. */
  #clientIn(forwardedFor: string | undefined): string | undefined {
    let client: string | undefined;
    for (const item of forwardedFor?.split(",").slice(-MAX_PROXIES).reverse() ?? []) {
      // Some proxies add the client's port.
      const address = item.trim().replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2");
      if (!isIP(address)) break;
      client = address;
      if (!this.#isProxy(address)) break;
    }
    return client;
  }

  api(request: IncomingMessage): string {
    const { scheme, host } = this.of(request);
    return this.#publicUrl ?? `${scheme}://${host}`;
  }

  /**
   * Whether a browser's Origin is the gateway's own. A Host that matches proves that only if its name can't be another site's
   * which has been pointed at this address: so it must be an address or localhost, or have come by TLS.
   */
  isOwnOrigin(request: IncomingMessage, origin: string): boolean {
    if (this.#publicUrl && origin === new URL(this.#publicUrl).origin) return true;
    const { scheme, host } = this.of(request);
    if (origin !== `${scheme}://${host}`.toLowerCase()) return false;
    return scheme === "https" || /^(localhost|[\d.]+|\[[\da-f:.]+\])(:\d+)?$/i.test(host);
  }

  /** A preview's host is one label and a dot before this one. */
  previewsAt(request: IncomingMessage): { protocol: string; host: string } {
    const { protocol, port } = new URL(this.api(request));
    return { protocol, host: `${this.previewDomain}${port && `:${port}`}` };
  }

  preview(request: IncomingMessage, sandboxId: string, port: number): string {
    const { protocol, host } = this.previewsAt(request);
    return `${protocol}//${port}-${sandboxId}.${host}`;
  }

  /** Gives nothing for a host that is the API's. */
  previewAt(host: string): { sandboxId: string; port: number } | undefined {
    const [, port, sandboxId, domain] =
      /^([1-9]\d{0,4})-([a-z0-9]{1,40})\.(.+?)\.?(?::\d+)?$/.exec(host.toLowerCase()) ?? [];
    return sandboxId && domain === this.previewDomain && Number(port) <= 65_535
      ? { sandboxId, port: Number(port) }
      : undefined;
  }
}
