export const LEDGER = [
  "create table ledger (counter bigint not null, complete_through_ms bigint not null)",
  "insert into ledger values (0, 0)",
  "create table ledger_nodes (node_id text primary key, through_ms bigint not null)",
  `create table usage (
    id text primary key, org_id text not null, node_id text not null, kind text not null, resource_id text not null,
    key_id text, name text, labels text not null,
    milli_cpu bigint not null, memory_mb bigint not null, disk_gb bigint not null, stored_bytes bigint not null,
    start_ms bigint not null, duration_ms bigint not null, cpu_us bigint not null, egress_bytes bigint not null,
    carry text not null, closed_in bigint not null)`,
  // No index has a column that grows each second, so a reading rewrites its row alone.
  "create index usage_by_time on usage (org_id, start_ms, id)",
  "create index usage_by_resource on usage (resource_id, start_ms, id)",
  "create index usage_by_closing on usage (org_id, closed_in)",
  "create index usage_open on usage (node_id) where closed_in = 0",
  `create table price_plans (
    id text primary key, org_id text not null references organizations (id), name text not null,
    effective_ms bigint not null, rates text not null, unique (org_id, effective_ms))`,
  `create table events (
    number bigint primary key, id text not null unique, org_id text not null, at_ms bigint not null, body text not null)`,
  "create index events_by_org on events (org_id, number)",
  "create index events_by_time on events (at_ms)",
  `create table audit (
    id text primary key, org_id text, at_ms bigint not null, actor_type text not null, actor_id text,
    address text not null, action text not null, targets text not null, outcome text not null, trace_id text not null)`,
  "create index audit_by_org on audit (org_id, at_ms, id)",
  "create index audit_by_time on audit (at_ms, id)",
  `create table webhooks (
    id text primary key, org_id text not null references organizations (id), url text not null, types text,
    last_attempt_ms bigint, last_error text, created_at text not null)`,
  "create index webhooks_by_org on webhooks (org_id)",
  `create table deliveries (
    webhook_id text not null references webhooks (id) on delete cascade,
    event_number bigint not null references events (number) on delete cascade,
    attempts bigint not null, due_ms bigint not null, primary key (event_number, webhook_id))`,
  "create index deliveries_due on deliveries (webhook_id, due_ms, event_number)",
  `create table stripe_periods (
    id text primary key, org_id text not null, customer text not null, from_ms bigint not null, to_ms bigint not null,
    cost text not null, state text not null, in_doubt_ms bigint, due_ms bigint not null, error text)`,
  "create index stripe_periods_by_state on stripe_periods (state, due_ms)",
];
