import { PREFIX } from "./keys.ts";

// Each script takes one argument, a JSON object. A check and the write that follows from it are always in one script.

const COMMON = `
local args = cjson.decode(ARGV[1])
local function key(...) return '${PREFIX}' .. table.concat({...}, ':') end
local function position(spec) return string.format('%013.0f:%s', spec.createdAtMs, spec.id) end

local function charge(node, shape, sign)
  redis.call('HINCRBY', key('node', node), 'cpu', sign * math.floor(shape.cpu * 1000 + 0.5))
  redis.call('HINCRBY', key('node', node), 'memory', sign * shape.memoryMb)
  redis.call('HINCRBY', key('node', node), 'disk', sign * shape.diskGb)
end

local function add(spec, text, node, isolation, acceleration)
  redis.call('HSET', key('sandbox', spec.id), 'spec', text, 'isolation', isolation, 'acceleration', acceleration, 'node', node,
    'state', 'starting')
  redis.call('ZADD', key('org', spec.orgId, 'live'), 0, position(spec))
  redis.call('SADD', key('node', node, 'sandboxes'), spec.id)
  if spec.name then redis.call('HSETNX', key('org', spec.orgId, 'names'), spec.name, spec.id) end
  charge(node, spec.shape, 1)
end
`;

/** Joins a repeat, or checks the name and the quota, picks a node and charges it. */
const reserve = `${COMMON}
local spec = cjson.decode(args.spec)
local shape, demands = spec.shape, args.demands

local repeatKey = args.repeatKey and key('org', spec.orgId, 'repeat', args.repeatKey)
if repeatKey then
  local first = redis.call('HMGET', repeatKey, 'id', 'fingerprint')
  if first[1] then return {first[2] == args.fingerprint and 'joined' or 'idempotency_mismatch', first[1]} end
end
local holder = spec.name and redis.call('HGET', key('org', spec.orgId, 'names'), spec.name)
if holder then return {'name_taken', holder} end
if args.maxSandboxes and redis.call('ZCARD', key('org', spec.orgId, 'live')) >= args.maxSandboxes then
  return {'quota_exceeded'}
end

local function contains(list, wanted)
  for _, item in ipairs(list) do if item == wanted then return true end end
  return false
end

local function meetsDemands(report)
  if demands.region and report.region ~= demands.region then return false end
  if demands.requireKvm and report.acceleration ~= 'kvm' then return false end
  for name, value in pairs(demands.labels or {}) do
    if report.labels[name] ~= value then return false end
  end
  return true
end

-- The refusal names the furthest test that any node passed.
local refusals = {'no_nodes', 'not_served', 'image_not_found', 'placement_unmet', 'too_large', 'no_capacity'}
local furthest, candidates, ownNode = 1, {}, false
for _, id in ipairs(redis.call('SMEMBERS', key('nodes'))) do
  local node = redis.call('HMGET', key('node', id), 'report', 'silent', 'cpu', 'memory', 'disk')
  local report = cjson.decode(node[1])
  local capacity, reached = report.capacity, 6
  if report.orgId and report.orgId ~= spec.orgId then reached = 2
  elseif not contains(report.images, shape.image) then reached = 3
  elseif not meetsDemands(report) then reached = 4
  elseif shape.cpu > capacity.cpu or shape.memoryMb > capacity.memoryMb or shape.diskGb > capacity.diskGb then reached = 5
  else
    ownNode = ownNode or report.orgId ~= nil
    local load = math.max(
      ((tonumber(node[3]) or 0) / 1000 + shape.cpu) / capacity.cpu,
      ((tonumber(node[4]) or 0) + shape.memoryMb) / capacity.memoryMb,
      ((tonumber(node[5]) or 0) + shape.diskGb) / capacity.diskGb)
    if load <= 1 + 1e-9 and node[2] ~= '1' and not contains(args.excluded, id) then
      table.insert(candidates, {id = id, report = report, load = load})
    end
  end
  furthest = math.max(furthest, reached)
end

-- Only a node that serves this organization alone may run a container. Otherwise the tier is strengthened.
local isolation = shape.isolation
if isolation == 'shared' and (demands.requireKvm or not ownNode) then isolation = 'dedicated' end
local pool = 'pool:' .. isolation .. string.sub(args.shapeKey, #shape.isolation + 1)

local best
for _, node in ipairs(candidates) do
  if isolation ~= 'shared' or node.report.orgId then
    node.warm = (tonumber(redis.call('HGET', key('node', node.id), pool)) or 0) > 0
    node.cost = node.load - (node.warm and 1 or 0)
    if not best or node.cost < best.cost then best = node end
  end
end
if not best then return {refusals[furthest]} end

add(spec, args.spec, best.id, isolation, isolation == 'shared' and 'native' or best.report.acceleration)
if best.warm then redis.call('HINCRBY', key('node', best.id), pool, -1) end
if repeatKey then
  redis.call('HSET', repeatKey, 'id', spec.id, 'fingerprint', args.fingerprint)
  redis.call('PEXPIRE', repeatKey, args.retentionMs)
  redis.call('HSET', key('sandbox', spec.id), 'repeat', repeatKey)
end
return {'reserved', best.id, best.report.address, isolation}
`;

/** Records that a node runs a sandbox, adding it if Redis has lost it. Answers 0 if the node should not be running it. */
const confirm = `${COMMON}
local spec = cjson.decode(args.spec)
local record = key('sandbox', spec.id)
local known = redis.call('HMGET', record, 'state', 'node')
if redis.call('SISMEMBER', key('node', args.nodeId, 'orphans'), spec.id) == 1 then return 0
elseif not known[1] then add(spec, args.spec, args.nodeId, spec.shape.isolation, args.acceleration)
elseif known[1] == 'killed' or known[1] == 'failed' or known[2] ~= args.nodeId then return 0 end
redis.call('HSET', record, 'state', 'running', 'start', args.start, 'acceleration', args.acceleration)
return 1
`;

/** Ends a live sandbox and frees what it held. Answers 0 if it had already ended, or wasn't in the expected state. */
const end = `${COMMON}
local record = key('sandbox', args.id)
local known = redis.call('HMGET', record, 'state', 'node', 'spec', 'repeat')
local state, node = known[1], known[2]
if not state or (args.ifState and args.ifState ~= state) or (args.ifNode and args.ifNode ~= node) then return 0 end
if state == 'killed' or state == 'failed' then
  -- The reconciler may notice that a sandbox is gone before word arrives of why.
  if redis.call('HDEL', record, 'presumed') == 1 then redis.call('HSET', record, 'state', args.state, 'reason', args.reason) end
  return 0
end
if args.presumed then redis.call('HSET', record, 'presumed', 1) end

local spec = cjson.decode(known[3])
charge(node, spec.shape, -1)
redis.call('SREM', key('node', node, 'sandboxes'), spec.id)
if args.orphaned then redis.call('SADD', key('node', node, 'orphans'), spec.id) end
redis.call('ZREM', key('org', spec.orgId, 'live'), position(spec))
local names = key('org', spec.orgId, 'names')
if spec.name and redis.call('HGET', names, spec.name) == spec.id then redis.call('HDEL', names, spec.name) end
-- A create that failed may be tried again under the same Idempotency-Key.
if state == 'starting' and args.state == 'failed' and known[4] then redis.call('DEL', known[4]) end
redis.call('HSET', record, 'state', args.state, 'reason', args.reason)
redis.call('PEXPIRE', record, args.retentionMs)

local ended, expiry = key('org', spec.orgId, 'ended'), key('org', spec.orgId, 'expiry')
local nowMs = tonumber(redis.call('TIME')[1]) * 1000
for _, gone in ipairs(redis.call('ZRANGEBYSCORE', expiry, '-inf', nowMs, 'LIMIT', 0, 16)) do
  redis.call('ZREM', ended, gone)
  redis.call('ZREM', expiry, gone)
end
redis.call('ZADD', ended, 0, position(spec))
redis.call('ZADD', expiry, nowMs + args.retentionMs + 1000, position(spec))
redis.call('PEXPIRE', ended, args.retentionMs)
redis.call('PEXPIRE', expiry, args.retentionMs)
return 1
`;

/** Reads sandboxes together with how their nodes stand. */
const read = `${COMMON}
local rows = {}
for _, id in ipairs(args.ids) do
  local row = redis.call('HMGET', key('sandbox', id), 'spec', 'isolation', 'node', 'state', 'start', 'acceleration', 'reason')
  if row[1] then
    local node = redis.call('HMGET', key('node', row[3]), 'address', 'silent')
    row[8], row[9] = node[1], node[2]
    table.insert(rows, row)
  end
end
return rows
`;

export const SCRIPTS = { reserve, confirm, end, read };
export type RunScript = (name: keyof typeof SCRIPTS, args: object) => Promise<unknown>;
