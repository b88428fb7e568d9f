export const CONSOLE = [
  `create table console_sessions (
    id text primary key, token_hash text not null unique, cookie_hash text, owner text not null, identity text not null,
    address text not null, created_ms bigint not null, expires_ms bigint not null)`,
  "create index console_sessions_by_owner on console_sessions (owner, created_ms)",
];
