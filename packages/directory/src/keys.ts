/**
 * The 1 is the version of this layout, which the scripts spell out too:
 *
 *   shard               this primary's place in the list, as in 2/3. Each has all the nodes, and some of the organizations
 *   built               there once all that nodes and SQL know is in; until then, nothing is said not to exist.
 *                       With several primaries, it is built:PLACE
 *   leader              the id of the controller that keeps the directory, for a few seconds
 *   audit               stream of copies of the audit entries that aren't in SQL yet
 *   nodes               set of node ids
 *   launching:ID        a gateway is still starting this sandbox; it expires unless the gateway renews it
 *   silent              set of those that are unreachable
 *   unlisted            set of the unreachable nodes whose sandboxes and snapshots Redis has lost; it expires
 *   group:NAME          set of the nodes that placement samples for one reason: open, org:ID, region:NAME, label:KEY=VALUE,
 *                       pool:SHAPE while they have a warm instance, and cached:ID
 *   node:ID             hash: report, address, silent (1 if unreachable), draining, groups, checksum; cpu (thousandths), memory and disk reserved; pool:SHAPE ready;
 *                       elsewhere, a JSON array of those three amounts as the other primaries had them a moment ago
 *   node:ID:draining    string: 1 or 0, for a few seconds after an operator has changed it
 *   node:ID:sandboxes   set of the live ones
 *   node:ID:orphans     set of those that ended while the node couldn't be told, kept until it has been
 *   node:ID:snapshots   set of those that it has, or is taking
 *   sandbox:ID          hash: spec, isolation, acceleration, node, state, and what that state needs; held, if it is charged
 *   snapshot:ID         hash: org, node, position, name, and snapshot once it is taken; or org and deleted
 *   org:ID:live         sorted set of "CREATED_AT:ID", all with score 0, so that it pages by name
 *   org:ID:ended        the same, for those that are killed or failed
 *   org:ID:expiry       the members of org:ID:ended, scored by when their records go
 *   org:ID:names        hash of name to id, for live sandboxes
 *   org:ID:new-name:NAME  the id of the sandbox that is being renamed so; it expires
 *   org:ID:ended-name:NAME  the id of the last that ended with this name
 *   org:ID:snapshots    sorted set, as org:ID:live is
 *   org:ID:snapshot-names  hash of name to id
 *   org:ID:sums         hash of "" or LABEL=VALUE to the sum of the `tally` fields of its sandboxes and snapshots
 *   org:ID:pending      sorted set of the records with a `pending` field, which is quota reserved for a change, by its expiry
 *   org:ID:waiting:HASH  sorted set of the gateways that have creates waiting, by when the first arrived; :seen has when each last asked
 *   org:ID:rate:NAME    hash: how much of a minute's allowance was used, and when
 *   org:ID:repeat:HASH  hash: the ids and request fingerprint that an Idempotency-Key stands for
 */
export const PREFIX = "kb1:";

export const keys = {
  shard: `${PREFIX}shard`,
  built: `${PREFIX}built`,
  leader: `${PREFIX}leader`,
  audit: `${PREFIX}audit`,
  nodes: `${PREFIX}nodes`,
  launching: (id: string): string => `${PREFIX}launching:${id}`,
  unreachable: `${PREFIX}silent`,
  unlisted: `${PREFIX}unlisted`,
  node: (id: string): string => `${PREFIX}node:${id}`,
  nodeDraining: (id: string): string => `${PREFIX}node:${id}:draining`,
  nodeSandboxes: (id: string): string => `${PREFIX}node:${id}:sandboxes`,
  nodeOrphans: (id: string): string => `${PREFIX}node:${id}:orphans`,
  nodeSnapshots: (id: string): string => `${PREFIX}node:${id}:snapshots`,
  sandbox: (id: string): string => `${PREFIX}sandbox:${id}`,
  allOf: (orgId: string): string => `${PREFIX}org:${orgId}:*`,
  snapshot: (id: string): string => `${PREFIX}snapshot:${id}`,
  names: (orgId: string): string => `${PREFIX}org:${orgId}:names`,
  endedName: (orgId: string, name: string): string => `${PREFIX}org:${orgId}:ended-name:${name}`,
  snapshotNames: (orgId: string): string => `${PREFIX}org:${orgId}:snapshot-names`,
  index: (orgId: string, which: "live" | "ended" | "snapshots"): string => `${PREFIX}org:${orgId}:${which}`,
};
