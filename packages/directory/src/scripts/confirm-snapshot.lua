-- Records what a node says of a snapshot, adding it if Redis has lost it, unless it has since been deleted.

local snapshot = cjson.decode(args.snapshot)
local orgId, record = snapshot.source.orgId, key('snapshot', snapshot.id)
local known = redis.call('HMGET', record, 'deleted', 'position', 'node', 'epoch', 'mark', 'snapshot')
if known[1] or snapshot.epoch < (tonumber(known[4]) or 0) then return 0 end
local last = known[6] and cjson.decode(known[6])
-- A late report changes nothing, but the snapshot is still that node's.
if last and snapshot.epoch == last.epoch and (snapshot.revision or 0) < (last.revision or 0) then return 1 end
if known[3] then redis.call('SREM', key('node', known[3], 'snapshots'), snapshot.id) end
updateChecksum(known[3], known[5])
updateChecksum(args.nodeId, nil, args.mark)
if known[2] then redis.call('ZREM', key('org', orgId, 'snapshots'), known[2]) end
redis.call('HSET', record, 'org', orgId, 'node', args.nodeId, 'position', position(snapshot), 'name', snapshot.name or '',
  'snapshot', args.snapshot, 'epoch', snapshot.epoch, 'mark', args.mark)
redis.call('ZADD', key('org', orgId, 'snapshots'), 0, position(snapshot))
redis.call('SADD', key('node', args.nodeId, 'snapshots'), snapshot.id)
if snapshot.name then
  -- While a name is being moved, two snapshots have it. It is the newer one's.
  local names = key('org', orgId, 'snapshot-names')
  local holder = redis.call('HGET', names, snapshot.name)
  local since = holder and redis.call('HGET', key('snapshot', holder), 'position')
  if not since or since < position(snapshot) then redis.call('HSET', names, snapshot.name, snapshot.id) end
end
local tally = tallyOf(snapshot.source, snapshot.poolSize, snapshot.sizeBytes)
-- A failed sandbox's kept disk goes on counting as that sandbox's disk did.
if snapshot.kind == 'recovery' then tally[2] = {0, 0, 0, snapshot.source.shape.diskGb, 0} end
retally(record, orgId, tally)
return 1
