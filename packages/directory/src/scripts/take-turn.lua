-- Orders the gateways that have creates waiting in one queue, by when the first of each arrived. Answers 1 if it is this one's turn.
-- With no `sinceMs`, the gateway has none left. One that stops asking loses its place.

local queue = key('org', args.orgId, 'waiting', args.queue)
local seen, nowMs = queue .. ':seen', tonumber(redis.call('TIME')[1]) * 1000
if args.sinceMs then
  redis.call('ZADD', queue, args.sinceMs, args.gatewayId)
  redis.call('ZADD', seen, nowMs, args.gatewayId)
else
  redis.call('ZADD', seen, 0, args.gatewayId)
end
for _, gone in ipairs(redis.call('ZRANGEBYSCORE', seen, '-inf', nowMs - args.forMs)) do
  redis.call('ZREM', queue, gone)
  redis.call('ZREM', seen, gone)
end
for _, each in ipairs({queue, seen}) do redis.call('PEXPIRE', each, args.forMs) end
return redis.call('ZRANK', queue, args.gatewayId) == 0 and 1 or 0
