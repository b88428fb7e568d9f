export const IMAGES = [
  `create table images (
    id text primary key, org_id text not null, config text not null, digest text not null, size_bytes bigint not null,
    keep_until_ms bigint not null)`,
  `create table image_names (
    org_id text not null, name text not null, image_id text not null references images (id), created_ms bigint not null,
    primary key (org_id, name))`,
  "create index image_names_by_image on image_names (image_id)",
  `create table builds (
    id text primary key, org_id text not null, name text not null, state text not null, fingerprint text not null, sealed text,
    image_id text, error text, line bigint, upload_bytes bigint not null, created_ms bigint not null, touched_ms bigint not null)`,
  "create index builds_by_org on builds (org_id, created_ms)",
  `create table build_logs (
    build_id text not null references builds (id) on delete cascade, position bigint not null, at_ms bigint not null,
    text text not null, primary key (build_id, position))`,
  `create table volumes (
    id text primary key, org_id text not null, name text not null, size_gb bigint not null, files text not null, node_id text,
    saved_ms bigint, created_ms bigint not null, unique (org_id, name))`,
  `create table volume_uses (
    volume_id text not null references volumes (id), sandbox_id text not null, slot bigint not null, writes bigint not null,
    node_id text not null, epoch bigint not null, primary key (volume_id, sandbox_id))`,
  "create index volume_uses_by_sandbox on volume_uses (sandbox_id)",
];
