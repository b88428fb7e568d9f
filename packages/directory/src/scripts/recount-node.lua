-- Works out a node's charges and checksum again from its lists, after records have moved between shards.

local node = key('node', args.id)
redis.call('HDEL', node, 'cpu', 'memory', 'disk', 'checksum', 'elsewhere')
for _, id in ipairs(redis.call('SMEMBERS', node .. ':sandboxes')) do
  local spec, revision = unpack(redis.call('HMGET', key('sandbox', id), 'spec', 'revision'))
  if not spec then redis.call('SREM', node .. ':sandboxes', id) end
  updateChecksum(args.id, nil, revision)
  if redis.call('HDEL', key('sandbox', id), 'held') == 1 then charge(args.id, cjson.decode(spec), true) end
end
for _, id in ipairs(redis.call('SMEMBERS', node .. ':snapshots')) do
  if redis.call('EXISTS', key('snapshot', id)) == 0 then redis.call('SREM', node .. ':snapshots', id) end
  updateChecksum(args.id, nil, redis.call('HGET', key('snapshot', id), 'mark'))
end
