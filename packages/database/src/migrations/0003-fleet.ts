export const FLEET = [
  "create table authorities (name text primary key, sealed text not null)",
  `create table nodes (
    id text primary key, state text not null, renewals bigint not null default 0, report text, inventory text)`,
  "create table pools (shape text primary key, setting text not null)",
  `create table saved (
    id text primary key, kind text not null, org_id text not null, node_id text not null, state text not null,
    epoch bigint not null, version bigint not null, arrived bigint not null, recovered bigint not null,
    wake bigint not null, machine text, report text, sealed text, files text, changed_ms bigint not null)`,
  "create index saved_by_node on saved (node_id)",
  "create index saved_moving on saved (node_id) where arrived = 0",
  "create index saved_gone on saved (changed_ms) where state = 'gone'",
  `create table fences (
    node_id text not null, id text not null, below_epoch bigint not null, primary key (node_id, id))`,
  `create table blobs (
    id text primary key, org_id text not null, digest text not null, parts text, touched_ms bigint not null)`,
  "create index blobs_by_digest on blobs (org_id, digest)",
  `create table blob_uses (
    saved_id text not null, blob_id text not null references blobs (id), primary key (saved_id, blob_id))`,
  "create index blob_uses_by_blob on blob_uses (blob_id)",
];
