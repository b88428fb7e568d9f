import { COMMON } from "./common.ts";

/** Joins a repeat, or checks names and the quota, picks a node and charges it. Several are a fork's, all of one size. */
export const reserve = `${COMMON}
local specs, ids, tallies = {}, {}, {}
for index, text in ipairs(args.specs) do
  specs[index] = cjson.decode(text)
  ids[index] = specs[index].id
  tallies[index] = tallyOf(specs[index], 1, 0)
end
local spec, count = specs[1], #specs
local shape, demands = spec.shape, args.demands

local repeatKey = args.repeatKey and key('org', spec.orgId, 'repeat', args.repeatKey)
if repeatKey then
  local first = redis.call('HMGET', repeatKey, 'id', 'fingerprint')
  if first[1] then return {first[2] == args.fingerprint and 'joined' or 'idempotency_mismatch', first[1]} end
end
for _, each in ipairs(specs) do
  local holder = each.name and redis.call('HGET', key('org', spec.orgId, 'names'), each.name)
  if holder then return {args.joinName and 'joined' or 'name_taken', holder, each.name} end
end
local refusal = overQuota(spec.orgId, nil, tallies)
if refusal then return refusal end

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
  if args.onlyNode and args.onlyNode ~= id then reached = 1
  elseif report.orgId and report.orgId ~= spec.orgId then reached = 2
  elseif not contains(report.images, shape.image) then reached = 3
  elseif not meetsDemands(report) then reached = 4
  elseif shape.cpu > capacity.cpu or shape.memoryMb > capacity.memoryMb or shape.diskGb > capacity.diskGb then reached = 5
  else
    ownNode = ownNode or report.orgId ~= nil
    local load = math.max(
      ((tonumber(node[3]) or 0) / 1000 + count * shape.cpu) / capacity.cpu,
      ((tonumber(node[4]) or 0) + count * shape.memoryMb) / capacity.memoryMb,
      ((tonumber(node[5]) or 0) + count * shape.diskGb) / capacity.diskGb)
    if load <= 1 + 1e-9 and node[2] ~= '1' and not contains(args.excluded, id) then
      table.insert(candidates, {id = id, report = report, load = load})
    end
  end
  furthest = math.max(furthest, reached)
end

-- Only a node that serves this organization alone may run a container. Otherwise the tier is strengthened.
local function granted(tier)
  return tier == 'shared' and (demands.requireKvm or not ownNode) and 'dedicated' or tier
end
local isolation = granted(shape.isolation)
local pool = 'pool:' .. isolation .. string.sub(args.shapeKey, #shape.isolation + 1)

local best
for _, node in ipairs(candidates) do
  if isolation ~= 'shared' or node.report.orgId then
    node.warm = not args.onlyNode and (tonumber(redis.call('HGET', key('node', node.id), pool)) or 0) > 0
    node.cost = node.load - (node.warm and 1 or 0)
    if not best or node.cost < best.cost then best = node end
  end
end
if not best then return {refusals[furthest]} end

local answer = {'reserved', best.id, best.report.address}
for index, each in ipairs(specs) do
  local tier = granted(each.shape.isolation)
  add(each, args.specs[index], best.id, tier, tier == 'shared' and 'native' or best.report.acceleration)
  table.insert(answer, tier)
end
if best.warm then redis.call('HINCRBY', key('node', best.id), pool, -1) end
if repeatKey then
  redis.call('HSET', repeatKey, 'id', table.concat(ids, ','), 'fingerprint', args.fingerprint)
  redis.call('PEXPIRE', repeatKey, args.retentionMs)
  redis.call('HSET', key('sandbox', spec.id), 'repeat', repeatKey)
end
return answer
`;
