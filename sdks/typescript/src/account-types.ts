import type { Answer, Body, Open, Query, Schema } from "./wire.ts";

/** A `Date`, or a time in RFC 3339. */
export type Instant = Date | string;

/** Null is no limit. */
export interface Quota extends Required<Body<"setLimit">> {
  /** A decimal, for each calendar month. */
  maxSpend: string | null;
}

export type OrganizationSettings = Required<Body<"patchOrganization">>;

export type Organization = Required<Schema<"Organization">>;

export interface LabelLimit extends Required<Schema<"Limit">> {
  /** Null is each value that has no limit of its own. */
  value: string | null;
}

export type QuotaStanding = Required<Schema<"Quota">>;

export type Scope = Open<NonNullable<Body<"createKey">["scopes"]>[number]>;

export interface KeySettings extends Omit<Body<"createKey">, "scopes" | "expiresAt"> {
  scopes?: Scope[];
  expiresAt?: Instant;
}

export interface KeyInfo extends Schema<"Key"> {
  /** Null is all of them. */
  scopes: Scope[] | null;
}

export interface NewKey extends KeyInfo, Omit<Answer<"createKey">, keyof KeyInfo> {}

/** Decimals. One that is left out is zero. */
export type Rates = Schema<"Plan">["rates"];

export type Plan = Schema<"Plan">;

export type Prices = Omit<Body<"createPlan">, "effectiveFrom">;

export type OrganizationDefaults = Schema<"OrganizationDefaults">;

export type Credit = Schema<"Credit">;

export type Credits = Schema<"Credits">;

export type Invoice = Schema<"Invoice">;

export type StoreEncryption = Schema<"StoreEncryption">;

export interface UsageFilter extends Omit<Query<"getUsage">, "from" | "to" | "complete" | "groupBy"> {
  from?: Instant;
  to?: Instant;
  /** Only what will never change. */
  complete?: boolean;
}

export type UsageDimension = "sandbox" | "key" | "hour" | "day" | `metadata.${string}`;
export type ExportFormat = NonNullable<Query<"exportUsage">["format"]>;

/** The fields that say which group an item is for. */
type UsageGroup = "sandboxId" | "snapshotId" | "volumeId" | "imageId" | "keyId" | "from" | "to" | "metadata";

export type UsageAmounts = Omit<UsageItem, UsageGroup>;

type WireUsageItem = Schema<"Usage">["items"][number];

export interface UsageItem extends WireUsageItem {
  /** A decimal. */
  cost: string;
}

export interface Usage extends Schema<"Usage"> {
  items: UsageItem[];
}

export interface LifecycleEvent {
  id: string;
  type: Open<NonNullable<Body<"createWebhook">["types"]>[number]>;
  at: string;
  orgId: string;
  sandboxId?: string;
  snapshotId?: string;
  name?: string | null;
  metadata: Record<string, string>;
  reason?: string;
}

export interface Webhook extends Schema<"Webhook"> {
  /** Null is all of them. */
  types: LifecycleEvent["type"][] | null;
}

export interface AuditFilter extends Omit<Query<"listAudit">, "from" | "to" | "limit" | "cursor"> {
  from?: Instant;
  to?: Instant;
}

export interface AuditEntry extends Schema<"AuditEntry"> {
  actor: Schema<"AuditEntry">["actor"] & { type: Open<"key" | "controlUrl" | "admin" | "node" | "person"> };
}

export interface LedgerStatus extends Answer<"getLedger"> {
  unsentToStripe: (Answer<"getLedger">["unsentToStripe"][number] & {
    state: Open<"pending" | "refused" | "unknown">;
  })[];
}

export type ConsoleLink = Schema<"ConsoleLink">;
export type ConsoleSession = Schema<"ConsoleSession">;
