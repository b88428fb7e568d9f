export const TRUST = [
  "alter table organizations add column suspended bigint not null default 0",
  "alter table organizations add column zero_retention bigint not null default 0",
  "alter table organizations add column deleted_at text",
  "alter table organizations add column erased_at text",
  "create table erasures (node_id text not null, org_id text not null, done bigint not null, primary key (node_id, org_id))",
  "alter table api_keys add column parent_id text",
  "alter table ssh_keys add column parent_id text",
  "alter table nodes add column revoked_ms bigint",
  "alter table images add column parts text",
  "alter table images add column shared bigint not null default 0",
  `update images set shared = 1
    where exists (select 1 from image_names where image_id = images.id and image_names.org_id != images.org_id)`,
  "create table org_keys (id text primary key, org_id text not null, sealed text not null, created_ms bigint not null)",
  "create index org_keys_by_org on org_keys (org_id, created_ms)",
  `create table data_keys (
    id text primary key, org_id text not null, org_key_id text not null references org_keys (id), sealed text not null)`,
  "create index data_keys_by_org_key on data_keys (org_key_id)",
];
