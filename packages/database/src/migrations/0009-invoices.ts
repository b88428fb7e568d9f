export const INVOICES = [
  "alter table organizations add column prepaid bigint not null default 0",
  "alter table organizations add column exhausted bigint not null default 0",
  "alter table organizations add column warn_at text",
  "alter table price_plans add column terms text",
  "alter table usage add column runtime text",
  "alter table usage add column image text",
  "alter table usage add column region text",
  "alter table usage add column held_bytes bigint not null default 0",
  `create table holdings (
    id text primary key, org_id text not null, kind text not null, resource_id text not null, name text not null,
    bytes bigint not null, since_ms bigint not null, until_ms bigint, metered_ms bigint not null)`,
  "create index holdings_by_org on holdings (org_id)",
  "create index holdings_by_metering on holdings (metered_ms)",
  `create table credits (
    id text primary key, org_id text not null references organizations (id), amount text not null, note text not null,
    granted_ms bigint not null, expires_ms bigint, withdrawn_ms bigint)`,
  "create index credits_by_org on credits (org_id)",
  `create table credit_uses (
    org_id text not null, credit_id text not null, at_ms bigint not null, used text not null,
    primary key (org_id, credit_id, at_ms))`,
  "create table books (org_id text primary key, settled_ms bigint not null, invoiced_ms bigint not null)",
  "create table invoices (org_id text not null, month text not null, body text not null, primary key (org_id, month))",
  "create table settings (name text primary key, value text not null)",
];
