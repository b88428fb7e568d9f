-- Ends a live sandbox and frees what it held. Answers 0 if it had already ended, or wasn't in the expected state.

-- Unless the Idempotency-Key has since come to stand for other sandboxes.
local function forgetRepeat(repeatKey, id)
  local ids = repeatKey and redis.call('HGET', repeatKey, 'id')
  if ids and string.find(',' .. ids .. ',', ',' .. id .. ',', 1, true) then redis.call('DEL', repeatKey) end
end

local record = key('sandbox', args.id)
local known = redis.call('HMGET', record, 'state', 'node', 'spec', 'repeat', 'revision')
local state, node = known[1], known[2]
if not state or (args.ifState and args.ifState ~= state) or (args.ifNode and args.ifNode ~= node) then return 0 end
if state == 'killed' or state == 'failed' then
  -- The reconciler may notice that a sandbox is gone before word arrives of why.
  if redis.call('HDEL', record, 'presumed') == 1 then redis.call('HSET', record, 'state', args.state, 'reason', args.reason) end
  return 0
end
if args.presumed then redis.call('HSET', record, 'presumed', 1) end

local spec = cjson.decode(known[3])
updateChecksum(node, known[5])
charge(node, spec, false)
retally(record, spec.orgId, nil)
redis.call('SREM', key('node', node, 'sandboxes'), spec.id)
if args.orphaned then redis.call('SADD', key('node', node, 'orphans'), spec.id) end
redis.call('ZREM', key('org', spec.orgId, 'live'), position(spec))
local names = key('org', spec.orgId, 'names')
if spec.name and redis.call('HGET', names, spec.name) == spec.id then redis.call('HDEL', names, spec.name) end
if spec.name then redis.call('SET', key('org', spec.orgId, 'ended-name', spec.name), spec.id, 'PX', args.retentionMs) end
-- A create that failed may be tried again under the same Idempotency-Key.
if state == 'starting' and args.state == 'failed' then forgetRepeat(known[4], spec.id) end
redis.call('HSET', record, 'state', args.state, 'reason', args.reason)
redis.call('PEXPIRE', record, args.retentionMs)

local ended, expiry = key('org', spec.orgId, 'ended'), key('org', spec.orgId, 'expiry')
local nowMs = tonumber(redis.call('TIME')[1]) * 1000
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
redis.call('ZADD', ended, 0, position(spec))
redis.call('ZADD', expiry, nowMs + args.retentionMs + 1000, position(spec))
redis.call('PEXPIRE', ended, args.retentionMs)
redis.call('PEXPIRE', expiry, args.retentionMs)
return 1
