export { Account, type LabelLimit } from "./account.ts";
export { sharedKey } from "./authorities.ts";
export { type Database, openDatabase, refillReserve, requireHealthy } from "./database.ts";
export { E2bTokenVersions } from "./e2b-token-versions.ts";
export { type ApiKey, BOOTSTRAP_KEY, Keys } from "./keys.ts";
export { LabelLimits } from "./label-limits.ts";
export {
  lockOrganization,
  type Organization,
  type OrganizationChanges,
  Organizations,
  withOrganizationLock,
} from "./organizations.ts";
export { Sealer } from "./sealer.ts";
export { type SecretInfo, SecretStore } from "./secret-store.ts";
export { type SshKey, SshKeys } from "./ssh-keys.ts";
export type { Tables } from "./tables.ts";
export { type PortRange, type TcpAddress, TcpAddresses } from "./tcp-addresses.ts";
export { type SigningKey, UrlRecords } from "./url-records.ts";
