export const LAYERS = [
  "alter table images add column parent_id text",
  "create index images_by_parent on images (parent_id)",
];
