-- Records what a node says of a sandbox, adding it if Redis has lost it. Answers 0 if the node should not have it.

local spec = cjson.decode(args.spec)
local record = key('sandbox', spec.id)
local status = cjson.decode(args.status)
local known = redis.call('HMGET', record, 'state', 'node', 'revision', 'epoch', 'spec')
local revision, epoch = tonumber(known[3]), tonumber(known[4]) or 0
-- A sandbox that is starting can't have been resized or renamed, which spares a create from decoding its spec twice.
local old = known[1] and known[1] ~= 'starting' and known[5] ~= args.spec and cjson.decode(known[5]) or spec
if redis.call('SISMEMBER', key('node', args.nodeId, 'orphans'), spec.id) == 1 then return 0
elseif not known[1] then addSandbox(spec, args.spec, args.nodeId, spec.shape.isolation, status.acceleration)
elseif known[1] == 'failed' and (spec.recoveries or 0) > (old.recoveries or 0) then
  reviveSandbox(old, spec)
  addSandbox(spec, args.spec, args.nodeId, spec.shape.isolation, status.acceleration)
  revision, old = nil, spec
elseif known[1] == 'killed' or known[1] == 'failed' or status.epoch < epoch then return 0
elseif status.epoch > epoch then
  charge(known[2], old, false)
  redis.call('SMOVE', key('node', known[2], 'sandboxes'), key('node', args.nodeId, 'sandboxes'), spec.id)
  redis.call('HSET', record, 'node', args.nodeId, 'isolation', spec.shape.isolation)
  updateChecksum(known[2], revision)
  revision = nil
elseif known[2] ~= args.nodeId then return 0 end
if revision and revision >= status.revision and revision ~= args.replaces then return 1 end
redis.call('HSET', record, 'spec', args.spec, 'state', status.state, 'status', args.status, 'start', status.start,
  'acceleration', status.acceleration, 'revision', string.format('%.0f', status.revision), 'epoch', status.epoch)
updateChecksum(args.nodeId, revision, status.revision)
if spec.recoveries then redis.call('HDEL', record, 'failure') end
if old.name ~= spec.name then
  freeName(old)
  if spec.name then redis.call('HSETNX', key('org', spec.orgId, 'names'), spec.name, spec.id) end
end
if old ~= spec then charge(args.nodeId, old, false) end
charge(args.nodeId, spec, args.resident)
retally(record, spec.orgId, tallyOf(spec, 1, 0))
return 1
