export { Account, type LabelLimit } from "./account.ts";
export { sharedKey } from "./authorities.ts";
export { type ConsoleSession, ConsoleSessions, type Identity, Role } from "./console-sessions.ts";
export { type Database, openDatabase, refillReserve, requireHealthy } from "./database.ts";
export { holdLock, selectRows } from "./dialect.ts";
export { E2bTokenVersions } from "./e2b-token-versions.ts";
export { syncAllHoldings, syncHoldings } from "./holdings.ts";
export { type ApiKey, BOOTSTRAP_KEY, Keys } from "./keys.ts";
export { LabelLimits } from "./label-limits.ts";
export {
  lockOrganization,
  type Organization,
  type OrganizationChanges,
  Organizations,
  revising,
  withOrganizationLock,
} from "./organizations.ts";
export { resealAll } from "./reseal.ts";
export { Sealer } from "./sealer.ts";
export { type SecretInfo, SecretStore } from "./secret-store.ts";
export { type SshKey, SshKeys } from "./ssh-keys.ts";
export type { Tables } from "./tables.ts";
export { type PortRange, type TcpAddress, TcpAddresses } from "./tcp-addresses.ts";
export { inTransaction } from "./transaction.ts";
export { type SigningKey, UrlRecords } from "./url-records.ts";
