-- Records a node's report, and gives the checksum of what this shard has on it, and what is reserved here and elsewhere.
-- With no report, removes the node.

local id, record = args.id, key('node', args.id)
local known = redis.call('HMGET', record, 'groups', 'silent', 'checksum', 'cpu', 'memory', 'disk', 'elsewhere')
if args.ifReachable and (not known[1] or known[2] == '1') then return false end
local groups = cjson.encode(args.groups)
if known[1] and known[1] ~= groups then
  for _, group in ipairs(cjson.decode(known[1])) do redis.call('SREM', key('group', group), id) end
end
redis.call(args.unreachable and 'SADD' or 'SREM', key('silent'), id)
if not args.unreachable then redis.call('SREM', key('unlisted'), id) end
redis.call(args.fields and 'SADD' or 'SREM', key('nodes'), id)
if not args.fields then return redis.call('DEL', record) end
for _, group in ipairs(args.groups) do redis.call('SADD', key('group', group), id) end
redis.call('HSET', record, 'groups', groups, 'silent', args.unreachable and 1 or 0, unpack(args.fields))
-- A controller may not have heard yet of a drain that has just been begun or ended.
local asked = redis.call('GET', record .. ':draining')
if asked then redis.call('HSET', record, 'draining', asked) end
local listed = redis.call('SCARD', record .. ':sandboxes') + redis.call('SCARD', record .. ':snapshots')
return {(tonumber(known[3]) or 0) + listed, {tonumber(known[4]) or 0, tonumber(known[5]) or 0, tonumber(known[6]) or 0}, known[7]}
