import type { Generated } from "kysely";
import type { BillingTables } from "./billing-tables.ts";

// What is called limits, labels, scopes, rates, types, terms, value, warn_at, targets, body, setting, report, inventory, config, files or parts is JSON.
export interface Tables extends BillingTables {
  organizations: {
    id: string;
    name: string;
    currency: string;
    limits: string;
    stripe_customer_id: string | null;
    stripe_customer_label: string | null;
    /** Its usage before this has been put in `stripe_periods`, or was before it had a customer. */
    stripe_through_ms: number | null;
    /** Rises with every change to it, to its `label_limits` and to its `overspent`, so that those can be cached. */
    revision: Generated<number>;
    created_at: string;
    prepaid: number;
    /** It is prepaid, and has no credit left. */
    exhausted: number;
    warn_at: string | null;
    suspended: number;
    zero_retention: number;
    /** From then on its name ends in ~ID, which frees the name. */
    deleted_at: string | null;
    erased_at: string | null;
  };
  settings: { name: string; value: string };
  /** With no `cookie_hash`, it is a link that hasn't been used. `identity` is JSON. */
  console_sessions: {
    id: string;
    token_hash: string;
    cookie_hash: string | null;
    owner: string;
    identity: string;
    address: string;
    created_ms: number;
    expires_ms: number;
  };
  /** The nodes that have been told to remove all that they have of a deleted organization. */
  erasures: { node_id: string; org_id: string; done: number };
  api_keys: {
    id: string;
    /** The key that made it. */
    parent_id: string | null;
    org_id: string;
    name: string;
    secret_hash: string;
    scopes: string | null;
    expires_at: string | null;
    revoked_at: string | null;
    last_used_at: string | null;
    created_at: string;
  };
  /** `share` is KEY=VALUE, or KEY alone for each of its values. */
  label_limits: { org_id: string; share: string; limits: string };
  /** The shares that have reached a spend limit this month, with what they had spent by then. */
  overspent: { org_id: string; share: string; spent: string };
  signing_keys: { id: string; secret: string; created_at: string };
  /** With an empty `sandbox_id`, `url_id` is a key, and all the URLs that it made are revoked. */
  revoked_urls: { sandbox_id: string; url_id: string; revoked_at: string };
  /** The sandboxes whose E2B tokens have been revoked, and how many times. Each was last seen to exist at `checked_ms`. */
  e2b_tokens: { sandbox_id: string; org_id: string; version: number; checked_ms: number };
  ssh_keys: {
    id: string;
    parent_id: string | null;
    org_id: string;
    name: string;
    fingerprint: string;
    public_key: string;
    allow_from: string | null;
    expires_at: string | null;
    created_at: string;
  };
  /** A row stays when it has expired, to say how long its port has been free. */
  tcp_addresses: {
    port: number;
    id: string;
    org_id: string;
    sandbox_id: string;
    target_port: number;
    allow_from: string | null;
    expires_ms: number;
  };
  secrets: { org_id: string; name: string; hosts: string; header: string; sealed: string; updated_at: string };

  authorities: { name: string; sealed: string };
  /** An organization's newest key seals its `data_keys`. An older one stays only until they have been sealed again. */
  org_keys: { id: string; org_id: string; sealed: string; created_ms: number };
  /** What a blob, an image or a build's uploads are encrypted with, by its id. One that has no row isn't encrypted. */
  data_keys: { id: string; org_id: string; org_key_id: string; sealed: string };
  nodes: {
    id: string;
    state: "active" | "draining" | "dead";
    /** Rises with each lease that it is given. */
    renewals: Generated<number>;
    /** Its last heartbeat, and what the directory had on it, from when it became unreachable. */
    report: string | null;
    inventory: string | null;
    revoked_ms: number | null;
  };
  pools: { shape: string; setting: string };
  /** The catalogue of what is in the store, and of whose it is. Flags are 0 or 1. */
  saved: {
    id: string;
    kind: string;
    org_id: string;
    node_id: string;
    /** `asleep`: the store has it as it is. `awake`: it has run on since. `gone` is kept a while, for news that comes late. */
    state: "asleep" | "awake" | "gone";
    epoch: number;
    version: number;
    /** Its node has it, and wasn't merely given it. */
    arrived: number;
    recovered: number;
    wake: number;
    machine: string | null;
    report: string | null;
    sealed: string | null;
    files: string | null;
    changed_ms: number;
  };
  /** Copies that a node may still have, and must not use. Each stays until the node is seen without it. */
  fences: { node_id: string; id: string; below_epoch: number };
  blobs: { id: string; org_id: string; digest: string; parts: string | null; touched_ms: number };
  /** `saved_id` may also be a volume's. */
  blob_uses: { saved_id: string; blob_id: string };

  /** One that has no name can be collected after `keep_until_ms`, if nothing rests on it. */
  images: {
    id: string;
    org_id: string;
    config: string;
    digest: string;
    size_bytes: number;
    keep_until_ms: number;
    /** The image whose layers it shares, unless that is a built-in one. */
    parent_id: string | null;
    /** Of its encrypted bundle. One that was stored unencrypted has an index in the store instead. */
    parts: string | null;
    /** Another organization has been able to use it. */
    shared: Generated<number>;
  };
  /** With an empty `org_id`, the name is published to all. */
  image_names: { org_id: string; name: string; image_id: string; created_ms: number };
  builds: {
    id: string;
    org_id: string;
    name: string;
    state: "waiting" | "building" | "succeeded" | "failed";
    fingerprint: string;
    /** Its request while it waits for an upload, and then its job. Both may have credentials. */
    sealed: string | null;
    image_id: string | null;
    error: string | null;
    line: number | null;
    /** The end of the log, if a step failed. The first release doesn't write it. */
    output: string | null;
    upload_bytes: number;
    created_ms: number;
    /** The worker that runs it keeps raising this. */
    touched_ms: number;
  };
  /** Pieces of a log, numbered from 0. */
  build_logs: { build_id: string; position: number; at_ms: number; text: string };
  /** `node_id` last wrote to it, and may still have a copy. */
  volumes: {
    id: string;
    org_id: string;
    name: string;
    size_gb: number;
    files: string;
    node_id: string | null;
    saved_ms: number | null;
    created_ms: number;
  };
  /** Only the copy of the sandbox that is on this node, in this epoch, may change the volume. */
  volume_uses: { volume_id: string; sandbox_id: string; slot: number; writes: number; node_id: string; epoch: number };

  /** One row. Whatever changes the ledger raises `counter` first, so the numbers that it takes are in the order of commits. */
  ledger: { counter: number; complete_through_ms: number };
  ledger_nodes: { node_id: string; through_ms: number };
  usage: {
    id: string;
    org_id: string;
    node_id: string;
    kind: string;
    resource_id: string;
    key_id: string | null;
    name: string | null;
    labels: string;
    milli_cpu: number;
    memory_mb: number;
    disk_gb: number;
    stored_bytes: number;
    /** Of a volume or an image. The first release would price `stored_bytes` as a snapshot's. */
    held_bytes: number;
    runtime: string | null;
    image: string | null;
    region: string | null;
    start_ms: number;
    duration_ms: number;
    cpu_us: number;
    egress_bytes: number;
    /** What its resource's earlier rows cost beyond whole billionths, so that no query need read those. */
    carry: string;
    /** The ledger's counter when it was closed, and 0 while it grows. A closed row never changes. */
    closed_in: number;
  };
  price_plans: { id: string; org_id: string; name: string; effective_ms: number; rates: string; terms: string | null };
  events: { number: number; id: string; org_id: string; at_ms: number; body: string };
  audit: {
    id: string;
    org_id: string | null;
    at_ms: number;
    actor_type: string;
    actor_id: string | null;
    address: string;
    action: string;
    targets: string;
    outcome: string;
    trace_id: string;
  };
  webhooks: {
    id: string;
    org_id: string;
    url: string;
    types: string | null;
    last_attempt_ms: number | null;
    last_error: string | null;
    created_at: string;
  };
  deliveries: { webhook_id: string; event_number: number; attempts: number; due_ms: number };
}
