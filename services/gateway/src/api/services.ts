import type { Duplex } from "node:stream";
import type { Accounts } from "@kilnbox/core/accounts";
import type { BufferLimits } from "@kilnbox/core/buffer-limits";
import type { CreateQueues } from "@kilnbox/core/create-queues";
import type { RecentEntries } from "@kilnbox/core/recent";
import type { Keys, PortRange, SecretStore, TcpAddresses } from "@kilnbox/database";
import type { Fleet, FleetConfig } from "@kilnbox/fleet";
import type { Isolation } from "@kilnbox/model";
import type { ObjectStore } from "@kilnbox/object-store";
import type { AuditTrail } from "../auth/audit-trail.ts";
import type { Authenticator } from "../auth/authenticator.ts";
import type { Authorizer } from "../auth/authorizer.ts";
import type { Actor } from "../auth/call.ts";
import type { E2bTokens } from "../auth/e2b-tokens.ts";
import type { KeylessLimits } from "../auth/keyless-limits.ts";
import type { GroupRule } from "../auth/roles.ts";
import type { SignedUrls } from "../auth/signed-urls.ts";
import type { SshKeyring } from "../auth/ssh-keys.ts";
import type { Origins } from "../http/origins.ts";

export interface OidcSettings {
  issuer: string;
  clientId: string;
  clientSecret: string;
  scopes: string;
  groupsClaim: string;
  groups: GroupRule[];
}

export interface Settings extends Pick<FleetConfig, "secretKey" | "natsUrls"> {
  /** Who issues the invoices, in a FOCUS export. */
  operatorName: string;
  /** What nodes are told when they join. */
  storeUrl: string;
  /** The least that a sandbox made in the E2B compatibility API gets. */
  e2bIsolation: Isolation;
  /** Whether its ports are public if its caller doesn't say. */
  e2bPorts: "public" | "private";
  /** Without one, SSH is served by WebSocket alone. */
  sshPort?: number | undefined;
  /** The address that SSH's port is on, if not the API's. */
  sshListen?: string | undefined;
  tcpPorts?: PortRange | undefined;
  /** Where clients reach those ports, if not at the API's host. */
  tcpHost?: string | undefined;
  /** The folder with the built console. */
  consoleDir?: string | undefined;
  oidc?: OidcSettings | undefined;
}

/** What an SSH connection may reach, and on whose authority. */
export interface SshAccess {
  actor: Actor & { orgId: string; sandboxId: string };
  /** Who commands run as, if not the sandbox's usual user. */
  user?: string | undefined;
  watch?(ended: (error: unknown) => void): Disposable;
}

export interface SshEndpoint {
  readonly publicKey: string;
  /** With `known`, the client has been admitted already, by the request that its socket came with. */
  accept(socket: Duplex, address: string, known?: (username: string) => SshAccess): void;
}

/** The names and types of what a front end can depend on. Each module picks the few that it needs. */
export interface Services extends Fleet {
  settings: Settings;
  accounts: Accounts;
  keys: Keys;
  authenticator: Authenticator;
  authorizer: Authorizer;
  audit: AuditTrail;
  recent: RecentEntries;
  signedUrls: SignedUrls;
  origins: Origins;
  secrets: SecretStore;
  store: ObjectStore;
  keyless: KeylessLimits;
  buffers: BufferLimits;
  createQueues: CreateQueues;
  e2bTokens: E2bTokens;
  sshKeys: SshKeyring;
  tcpAddresses: TcpAddresses;
  /** It is set up when first needed, so that a gateway starts on a disk too full for its host key. */
  ssh(): Promise<SshEndpoint>;
  announceBuild(buildId: string): void;
}
