-- Joins a repeat, or checks names and the quota, picks nodes and charges them. Several are a fork's, all of one size.

if redis.call('EXISTS', BUILT) == 0 then return {'rebuilding'} end
local specs, ids, tallies = {}, {}, {}
for index, text in ipairs(args.specs) do
  specs[index] = cjson.decode(text)
  ids[index] = specs[index].id
  tallies[index] = tallyOf(specs[index], 1, 0)
end
local spec = specs[1]

local repeatKey = args.repeatKey and key('org', spec.orgId, 'repeat', args.repeatKey)
if repeatKey then
  local first = redis.call('HMGET', repeatKey, 'id', 'fingerprint')
  if first[1] then return {first[2] == args.fingerprint and 'joined' or 'idempotency_mismatch', first[1]} end
end
-- A recovery takes over its failed sandbox's record, and the quota that its kept disk holds.
local failed, kept
if args.recovery then
  local known = redis.call('HMGET', key('sandbox', spec.id), 'state', 'spec')
  if known[1] and known[1] ~= 'failed' then return {'joined', spec.id} end
  failed, kept = known[2] and cjson.decode(known[2]), tallyIn(key('snapshot', args.source.id))
  if failed and (failed.recoveries or 0) >= spec.recoveries then return {'joined', spec.id} end
end
for _, each in ipairs(specs) do
  local holder = each.name and holderOf(spec.orgId, each.name)
  if holder then return {args.joinName and 'joined' or 'name_taken', holder, each.name} end
end
local refusal = overQuota(spec.orgId, kept, tallies)
if refusal and expirePending(spec.orgId) then refusal = overQuota(spec.orgId, kept, tallies) end
if refusal then return refusal end

local chosen, unmet = place(specs)
if not chosen then return {unmet} end

if failed then reviveSandbox(failed, spec) end
if args.recovery then
  redis.call('HSET', key('sandbox', spec.id), 'epoch', args.recovery.epoch)
  redis.call('SET', key('launching', spec.id), 1, 'PX', args.recovery.launchingMs)
  redis.call('SREM', key('node', chosen[1].node.id, 'orphans'), spec.id)
end

local answer = {'reserved'}
for index, each in ipairs(specs) do
  local node, tier, runtime = chosen[index].node, chosen[index].tier, chosen[index].runtime
  addSandbox(each, args.specs[index], node.id, tier, runtime.acceleration)
  redis.call('HSET', key('sandbox', each.id), 'runtime', runtime.name)
  if node.warm and redis.call('HINCRBY', key('node', node.id), node.warm, -1) <= 0 then
    redis.call('SREM', key('group', node.warm), node.id)
  end
  for _, word in ipairs({node.id, node.report.address, tier, runtime.name}) do table.insert(answer, word) end
end
if repeatKey then
  redis.call('HSET', repeatKey, 'id', table.concat(ids, ','), 'fingerprint', args.fingerprint)
  redis.call('PEXPIRE', repeatKey, args.retentionMs)
  for _, id in ipairs(ids) do redis.call('HSET', key('sandbox', id), 'repeat', repeatKey) end
end
return answer
