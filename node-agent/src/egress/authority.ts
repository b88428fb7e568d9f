import { join } from "node:path";
import { createSecureContext, type SecureContext } from "node:tls";
import { z } from "zod";
import type { Guest } from "../channel/guest.ts";
import { readJson, writeJson } from "../host/json-file.ts";

const Stored = z.object({ format: z.literal(1), cert: z.string(), key: z.string() });
const LEAF_DAYS = 30;
const REISSUE_MS = 86_400_000;
const MAX_LEAVES = 1024;

const OWN = "/usr/local/share/ca-certificates/kilnbox.crt";
const BUNDLE = "/etc/ssl/certs/ca-certificates.crt";
/** For the programs that don't look at the system's bundle unless they are told to. */
export const TRUST_VARIABLES = { NODE_EXTRA_CA_CERTS: OWN, SSL_CERT_FILE: BUNDLE, REQUESTS_CA_BUNDLE: BUNDLE };

/** The node's CA, which only sandboxes with secrets trust. It and its library are loaded on first use. */
export class Authority {
  readonly #file: string;
  readonly #leaves = new Map<string, { atMs: number; context: Promise<SecureContext> }>();
  #own: Promise<z.infer<typeof Stored>> | undefined;

  constructor(nodeDir: string) {
    this.#file = join(nodeDir, "proxy-ca.json");
  }

  async installIn(guest: Guest): Promise<void> {
    await guest.trust({ certificate: (await this.#load()).cert, own: OWN, bundle: BUNDLE });
  }

  async contextFor(name: string): Promise<SecureContext> {
    const known = this.#leaves.get(name);
    if (known && Date.now() - known.atMs < REISSUE_MS) return known.context;
    const [own, { issue }] = await Promise.all([this.#load(), import("@kilnbox/certificates")]);
    if (this.#leaves.size >= MAX_LEAVES) this.#leaves.clear();
    const context = issue(own, [name], LEAF_DAYS).then(createSecureContext);
    this.#leaves.set(name, { atMs: Date.now(), context });
    return context;
  }

  #load(): Promise<z.infer<typeof Stored>> {
    const load = async (): Promise<z.infer<typeof Stored>> => {
      const stored = await readJson(this.#file, Stored);
      if (stored) return stored;
      const made = {
        format: 1 as const,
        ...(await (await import("@kilnbox/certificates")).newAuthority("Kilnbox secrets proxy")),
      };
      await writeJson(this.#file, made, { durable: true });
      return made;
    };
    this.#own ??= load().catch((error: unknown) => {
      this.#own = undefined;
      throw error;
    });
    return this.#own;
  }
}
