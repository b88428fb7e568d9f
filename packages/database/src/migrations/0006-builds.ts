export const BUILDS = ["alter table builds add column output text"];
