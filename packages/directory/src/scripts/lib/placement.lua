-- Chooses a node for each of several sandboxes of one size. Gives each one's node, tier and runtime, or nothing and a refusal.

local SAMPLE = 4

local function poolOf(tier, shape) return 'pool:' .. tier .. string.sub(args.shapeKey, #shape.isolation + 1) end

local function contains(list, wanted)
  for _, item in ipairs(list) do if item == wanted then return true end end
  return false
end

local function meets(demands, report)
  if demands.region and report.region ~= demands.region then return false end
  for name, value in pairs(demands.labels or {}) do
    if report.labels[name] ~= value then return false end
  end
  return true
end

-- As canRestore in packages/model.
local function canRestore(node, saved)
  if node == saved then return true end
  local nodeKind, offered = string.match(node, '^([^+]*)%+?(.*)$')
  local savedKind, needed = string.match(saved, '^([^+]*)%+?(.*)$')
  offered = ',' .. offered .. ','
  for feature in string.gmatch(needed, '[^,]+') do
    if not string.find(offered, ',' .. feature .. ',', 1, true) then return false end
  end
  return nodeKind == savedKind
end

-- As runtimesOf in packages/model.
local function runtimesOf(report)
  if report.runtimes and #report.runtimes > 0 then return report.runtimes end
  local microvm = {name = FIRST_RELEASE.microvm, acceleration = report.acceleration, compatibility = report.machine}
  return {microvm, report.orgId and {name = FIRST_RELEASE.container, acceleration = 'native'}}
end

-- The runtime that a node would run a sandbox on in a tier, if it has one that will do. `withNeeds` counts what only a microVM has.
local function runtimeOn(report, spec, tier, withNeeds)
  local allowed, needed = TIERS[tier].runtimes, args.source and args.source.machine
  local required = (spec.runtimeDemanded or contains(allowed, spec.runtime)) and spec.runtime
  local needsMicrovm = withNeeds and args.microvmNeed and TIERS[tier].ownKernel
  for _, runtime in ipairs(runtimesOf(report)) do
    if contains(allowed, runtime.name) and runtime.name == (required or runtime.name)
      and (not needsMicrovm or contains(MICROVMS, runtime.name))
      and (runtime.acceleration == 'kvm' or not (spec.placement and spec.placement.requireKvm))
      and (runtime.nestedVirtualization or not spec.shape.nestedVirtualization)
      and (not needed or runtime.compatibility and canRestore(runtime.compatibility, needed)) then
      return runtime
    end
  end
end

local function canRun(report, spec, withNeeds)
  local tier = spec.shape.isolation
  return runtimeOn(report, spec, tier, withNeeds) or runtimeOn(report, spec, TIERS[tier].withOwnKernel, withNeeds)
end

local function placeAmong(ids, specs)
  local spec, source = specs[1], args.source or {}
  local shape, demands = spec.shape, spec.placement or {}
  -- Any node can fetch an organization's image.
  local fetched = string.match(shape.image, '@.*')
  local size = args.needsNoRoom and {0, 0, 0} or {shape.cpu, shape.memoryMb, shape.diskGb}

  -- The refusal names the furthest test that any node passed.
  local refusals = {'no_nodes', 'not_served', 'image_not_found', 'placement_unmet', 'needs_microvm', 'too_large', 'no_capacity'}
  local furthest, candidates, capable = 1, {}, {}
  for _, id in ipairs(ids) do
    local node = redis.call('HMGET', key('node', id), 'report', 'silent', 'cpu', 'memory', 'disk', 'draining', 'elsewhere')
    local report = node[1] and cjson.decode(node[1])
    local isSource, reached = id == source.nodeId, 7
    if not report then reached = 1
    elseif report.orgId and report.orgId ~= spec.orgId then reached = 2
    elseif not args.source and not fetched and not contains(report.images, shape.image) then reached = 3
    elseif not meets(demands, report) or not canRun(report, spec, false) then reached = 4
    elseif args.microvmNeed and not canRun(report, spec, true) then reached = 5
    else
      local capacity = {report.capacity.cpu, report.capacity.memoryMb, report.capacity.diskGb}
      if size[1] > capacity[1] or size[2] > capacity[2] or size[3] > capacity[3] then reached = 6
      else
        table.insert(capable, report)
        if node[2] ~= '1' and node[6] ~= '1' and not contains(args.excluded, id) then
          local used = node[7] and cjson.decode(node[7]) or {0, 0, 0}
          for at = 1, 3 do used[at] = used[at] + (tonumber(node[2 + at]) or 0) end
          used[1] = used[1] / 1000
          table.insert(candidates, {id = id, report = report, capacity = capacity, used = used, isSource = isSource})
        end
      end
    end
    furthest = math.max(furthest, reached)
  end

  -- A node shares its kernel only if it serves this organization alone. Where no node does, the tier is strengthened.
  local tiers = {}
  for index, each in ipairs(specs) do
    local asked = each.shape.isolation
    tiers[index] = TIERS[asked].withOwnKernel
    for _, report in ipairs(TIERS[asked].ownKernel and {} or capable) do
      if runtimeOn(report, each, asked, true) then tiers[index] = asked break end
    end
  end
  local pool = poolOf(tiers[1], shape)

  -- Costs are in parts of a full node. Memory counts once most of it is in use, and then outweighs a warm pool.
  for _, node in ipairs(candidates) do
    node.warm = not args.source and (tonumber(redis.call('HGET', key('node', node.id), pool)) or 0) > 0 and pool
    local cached = contains(node.report.cached, source.id or fetched or shape.image)
    node.bias = 5 * math.max(0, node.report.memoryPressure - 0.7) - (node.warm and 1 or 0)
      - (node.isSource and source.affinity or cached and 0.25 or 0)
  end
  local chosen = {}
  for index, each in ipairs(specs) do
    local best, least
    for _, node in ipairs(candidates) do
      local load = 0
      for at = 1, 3 do load = math.max(load, (node.used[at] + size[at]) / node.capacity[at]) end
      local fits = (load <= 1 + 1e-9 or args.needsNoRoom) and runtimeOn(node.report, each, tiers[index], true)
      if fits and (not best or load + node.bias < least) then best, least = node, load + node.bias end
    end
    if not best then return nil, refusals[furthest] end
    for at = 1, 3 do best.used[at] = best.used[at] + size[at] end
    chosen[index] = {node = best, tier = tiers[index], runtime = runtimeOn(best.report, each, tiers[index], true)}
  end
  return chosen
end

-- Looks at a few nodes of each kind that could win, so that a create costs the same in a fleet of any size. Only if none of
-- those will do are all looked at, which also makes a refusal exact.
local function place(specs)
  local spec, source = specs[1], args.source or {}
  if source.pinned then return placeAmong({source.nodeId}, specs) end
  local demands, ids, seen = spec.placement or {}, {source.nodeId}, {[source.nodeId or ''] = true}
  local function sample(group)
    local found = redis.call('SRANDMEMBER', key('group', group), SAMPLE + #specs - 1)
    for _, id in ipairs(found) do
      if not seen[id] then table.insert(ids, id) end
      seen[id] = true
    end
    return #found > 0
  end
  if redis.call('SCARD', key('nodes')) > 2 * SAMPLE then
    local hasOwn = sample('org:' .. spec.orgId)
    local tier = hasOwn and spec.shape.isolation or TIERS[spec.shape.isolation].withOwnKernel
    if not (not args.source and sample(poolOf(tier, spec.shape))) then
      sample('cached:' .. (source.id or string.match(spec.shape.image, '@.*') or spec.shape.image))
    end
    if demands.region then sample('region:' .. demands.region) end
    for name, value in pairs(demands.labels or {}) do sample('label:' .. name .. '=' .. value) end
    sample('open')
    local chosen = placeAmong(ids, specs)
    if chosen and (chosen[1].tier == tier or demands.requireKvm) then return chosen end
  end
  return placeAmong(redis.call('SMEMBERS', key('nodes')), specs)
end
