import { createSecureContext, type SecureContext } from "node:tls";
import type { Credentials } from "@kilnbox/certificates";
import { LRUCache } from "lru-cache";
import pMemoize from "p-memoize";
import type { Guest } from "../../guest-client/guest.ts";

const LEAF_DAYS = 30;
const REISSUE_MS = 86_400_000;
const MAX_LEAVES = 1024;

export const CERTIFICATE_FILE = "/usr/local/share/ca-certificates/kilnbox.crt";
const BUNDLE = "/etc/ssl/certs/ca-certificates.crt";
/** For the programs that don't look at the system's bundle unless they are told to. */
export const TRUST_VARIABLES = {
  NODE_EXTRA_CA_CERTS: CERTIFICATE_FILE,
  SSL_CERT_FILE: BUNDLE,
  REQUESTS_CA_BUNDLE: BUNDLE,
};

/** The CA that only sandboxes with secrets trust. Its library is loaded on first use. */
export class Authority {
  readonly #own: Credentials;
  readonly contextFor = pMemoize((name: string) => this.#issue(name), {
    cache: new LRUCache<string, SecureContext>({ max: MAX_LEAVES, ttl: REISSUE_MS }),
  });

  constructor(own: Credentials) {
    this.#own = own;
  }

  async installIn(guest: Guest): Promise<void> {
    await guest.trust({ certificate: this.#own.cert, own: CERTIFICATE_FILE, bundle: BUNDLE });
  }

  async #issue(name: string): Promise<SecureContext> {
    const { issue } = await import("@kilnbox/certificates");
    return createSecureContext(await issue(this.#own, [name], LEAF_DAYS));
  }
}
