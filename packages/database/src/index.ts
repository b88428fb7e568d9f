export { Accounts, type Organization } from "./accounts.ts";
export { type Database, openDatabase } from "./database.ts";
export { type SecretInfo, SecretStore } from "./secret-store.ts";
export { type SigningKey, UrlRecords } from "./url-records.ts";
