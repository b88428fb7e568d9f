-- What the directory counts for each node: the resources that are reserved, and the checksum.

-- A sandbox is charged to its node unless it is paused or has ended. Safe to repeat.
local function charge(node, spec, held)
  local record, shape, sign = key('sandbox', spec.id), spec.shape, held and 1 or -1
  if (held and redis.call('HSETNX', record, 'held', 1) or redis.call('HDEL', record, 'held')) == 0 then return end
  redis.call('HINCRBY', key('node', node), 'cpu', sign * math.floor(shape.cpu * 1000 + 0.5))
  redis.call('HINCRBY', key('node', node), 'memory', sign * shape.memoryMb)
  redis.call('HINCRBY', key('node', node), 'disk', sign * shape.diskGb)
end

-- Keeps a node's checksum, as one revision or mark gives way to another. Either may be none.
local function updateChecksum(node, old, new)
  local change = (tonumber(new) or 0) % MARK_MODULUS - (tonumber(old) or 0) % MARK_MODULUS
  if change ~= 0 then redis.call('HINCRBY', key('node', node), 'checksum', change) end
end

local function addSandbox(spec, text, node, isolation, acceleration)
  redis.call('HSET', key('sandbox', spec.id), 'spec', text, 'isolation', isolation, 'acceleration', acceleration, 'node', node,
    'state', 'starting')
  redis.call('ZADD', key('org', spec.orgId, 'live'), 0, position(spec))
  redis.call('SADD', key('node', node, 'sandboxes'), spec.id)
  if spec.name then redis.call('HSETNX', key('org', spec.orgId, 'names'), spec.name, spec.id) end
  charge(node, spec, true)
  retally(key('sandbox', spec.id), spec.orgId, tallyOf(spec, 1, 0))
end

local function freeName(spec)
  local names = key('org', spec.orgId, 'names')
  if spec.name and redis.call('HGET', names, spec.name) == spec.id then redis.call('HDEL', names, spec.name) end
end

-- The sandbox that has a name, or that is being given it.
local function holderOf(orgId, name)
  return redis.call('HGET', key('org', orgId, 'names'), name) or redis.call('GET', key('org', orgId, 'new-name', name))
end

-- Takes a failed sandbox off the lists of those that have ended. Its `failure` stays until it runs, in case it doesn't.
local function reviveSandbox(old, spec)
  local record = key('sandbox', spec.id)
  redis.call('ZREM', key('org', old.orgId, 'ended'), position(old))
  redis.call('ZREM', key('org', old.orgId, 'expiry'), position(old))
  redis.call('HDEL', record, 'reason', 'presumed', 'status', 'revision', 'start', 'repeat')
  redis.call('PERSIST', record)
end
