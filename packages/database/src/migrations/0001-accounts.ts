export const ACCOUNTS = [
  `create table organizations (
    id text primary key, name text not null unique, currency text not null, limits text not null,
    stripe_customer_id text, stripe_customer_label text, stripe_through_ms bigint,
    revision bigint not null default 0, created_at text not null)`,
  `create table api_keys (
    id text primary key, org_id text not null references organizations (id), name text not null,
    secret_hash text not null unique, scopes text, expires_at text, revoked_at text, last_used_at text,
    created_at text not null)`,
  "create index api_keys_by_org on api_keys (org_id, id)",
  `create table label_limits (
    org_id text not null references organizations (id), share text not null, limits text not null,
    primary key (org_id, share))`,
  `create table overspent (
    org_id text not null references organizations (id), share text not null, spent text not null,
    primary key (org_id, share))`,
  "create table signing_keys (id text primary key, secret text not null, created_at text not null)",
  `create table revoked_urls (
    sandbox_id text not null, url_id text not null, revoked_at text not null, primary key (sandbox_id, url_id))`,
  `create table secrets (
    org_id text not null references organizations (id), name text not null, hosts text not null,
    header text not null, sealed text not null, updated_at text not null, primary key (org_id, name))`,
];
