export const ACCESS = [
  `create table ssh_keys (
    id text primary key, org_id text not null references organizations (id), name text not null,
    fingerprint text not null unique, public_key text not null, allow_from text, expires_at text, created_at text not null)`,
  "create index ssh_keys_by_org on ssh_keys (org_id, id)",
  `create table tcp_addresses (
    port bigint primary key, id text not null, org_id text not null, sandbox_id text not null, target_port bigint not null,
    allow_from text, expires_ms bigint not null)`,
];
