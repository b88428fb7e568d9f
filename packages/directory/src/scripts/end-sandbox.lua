-- Ends a live sandbox and frees what it held. Answers 0 if it had already ended, or wasn't in the expected state.

-- Unless the Idempotency-Key has since come to stand for other sandboxes.
local function forgetRepeat(repeatKey, id)
  local ids = repeatKey and redis.call('HGET', repeatKey, 'id')
  if ids and string.find(',' .. ids .. ',', ',' .. id .. ',', 1, true) then redis.call('DEL', repeatKey) end
end

local record = key('sandbox', args.id)
local nowMs = tonumber(redis.call('TIME')[1]) * 1000

-- A failed sandbox's record lasts as long as its kept disk.
local function keepRecord(spec)
  local failure = redis.call('HGET', record, 'failure')
  local forMs = math.max(args.retentionMs, (failure and cjson.decode(failure).keptUntilMs or 0) - nowMs)
  local ended, expiry = key('org', spec.orgId, 'ended'), key('org', spec.orgId, 'expiry')
  redis.call('ZADD', ended, 0, position(spec))
  redis.call('ZADD', expiry, nowMs + forMs + 1000, position(spec))
  redis.call('PEXPIRE', record, forMs)
  for _, index in ipairs({ended, expiry}) do
    if redis.call('PTTL', index) < forMs then redis.call('PEXPIRE', index, forMs) end
  end
  return forMs
end

local function keepName(spec, forMs)
  if spec.name then redis.call('SET', key('org', spec.orgId, 'ended-name', spec.name), spec.id, 'PX', forMs) end
end

if args.addIfLost and redis.call('EXISTS', record) == 0 then
  local lost = cjson.decode(args.addIfLost.spec)
  addSandbox(lost, args.addIfLost.spec, args.ifNode, lost.shape.isolation, args.addIfLost.acceleration)
end
local known = redis.call('HMGET', record, 'state', 'node', 'spec', 'repeat', 'revision')
local state, node = known[1], known[2]
if not state or (args.ifState and args.ifState ~= state) or (args.ifNode and args.ifNode ~= node) then return 0 end
local spec = cjson.decode(known[3])
if args.ifRecoveries and args.ifRecoveries ~= (spec.recoveries or 0) then return 0 end
if args.failure and state ~= 'killed' then redis.call('HSET', record, 'failure', args.failure) end
if state == 'killed' or state == 'failed' then
  -- The reconciler may notice that a sandbox is gone before word arrives of why.
  if redis.call('HDEL', record, 'presumed') == 1 then redis.call('HSET', record, 'state', args.state, 'reason', args.reason) end
  if args.failure and state == 'failed' then keepName(spec, keepRecord(spec)) end
  return 0
end
if args.presumed then redis.call('HSET', record, 'presumed', 1) end

updateChecksum(node, known[5])
charge(node, spec, false)
retally(record, spec.orgId, nil)
redis.call('SREM', key('node', node, 'sandboxes'), spec.id)
if args.orphaned then redis.call('SADD', key('node', node, 'orphans'), spec.id) end
redis.call('ZREM', key('org', spec.orgId, 'live'), position(spec))
freeName(spec)
-- A create that failed may be tried again under the same Idempotency-Key.
if state == 'starting' and args.state == 'failed' then forgetRepeat(known[4], spec.id) end
redis.call('HSET', record, 'state', args.state, 'reason', args.reason)

local ended, expiry = key('org', spec.orgId, 'ended'), key('org', spec.orgId, 'expiry')
for _, gone in ipairs(redis.call('ZRANGEBYSCORE', expiry, '-inf', nowMs, 'LIMIT', 0, 16)) do
  redis.call('ZREM', ended, gone)
  redis.call('ZREM', expiry, gone)
end
if redis.call('ZCARD', expiry) >= args.maxEnded then
  local oldest = redis.call('ZPOPMIN', expiry)[1]
  local id = string.match(oldest, ':(.*)')
  redis.call('ZREM', ended, oldest)
  forgetRepeat(redis.call('HGET', key('sandbox', id), 'repeat'), id)
  local name = cjson.decode(redis.call('HGET', key('sandbox', id), 'spec') or '{}').name
  local named = name and key('org', spec.orgId, 'ended-name', name)
  if named and redis.call('GET', named) == id then redis.call('DEL', named) end
  redis.call('DEL', key('sandbox', id))
end
keepName(spec, keepRecord(spec))
return 1
