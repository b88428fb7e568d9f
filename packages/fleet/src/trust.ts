import { type Credentials, issue, newAuthority } from "@kilnbox/certificates";
import { type Database, type Sealer, sharedKey } from "@kilnbox/database";
import { Membership } from "@kilnbox/model";
import { nodeHostName, type TlsIdentity } from "@kilnbox/transport";

const CERTIFICATE_DAYS = 3650;

/** The fleet's certificate authorities, which the first service to start makes, and SQL keeps sealed. */
export class Trust {
  readonly #authority: Credentials;
  readonly proxyAuthority: Credentials;

  private constructor(authority: Credentials, proxyAuthority: Credentials) {
    this.#authority = authority;
    this.proxyAuthority = proxyAuthority;
  }

  static async open(db: Database, sealer: Sealer): Promise<Trust> {
    const load = async (name: string, title: string): Promise<Credentials> => {
      const make = async (): Promise<string> => JSON.stringify(await newAuthority(title));
      const stored = await sharedKey(db, sealer, { name, what: "The fleet's certificate authority" }, make);
      return Membership.shape.proxyAuthority.parse(JSON.parse(stored));
    };
    return new Trust(await load("fleet", "Kilnbox fleet"), await load("proxy", "Kilnbox secrets proxy"));
  }

  get ca(): string {
    return this.#authority.cert;
  }

  async forService(): Promise<TlsIdentity> {
    return { ca: this.ca, ...(await issue(this.#authority, ["service.kilnbox.internal"], CERTIFICATE_DAYS, "client")) };
  }

  async forNode(nodeId: string): Promise<TlsIdentity> {
    return { ca: this.ca, ...(await issue(this.#authority, [nodeHostName(nodeId)], CERTIFICATE_DAYS)) };
  }
}
