/**
 * What counts against quotas: sandboxes, paused ones too, and snapshots with their pools. Each is added to the sums of its
 * organization and of every label that it has, so that a new limit on a label holds at once.
 */
export const TALLIES = `
local QUOTAS = {'maxSandboxes', 'maxCpu', 'maxMemoryMb', 'maxDiskGb', 'maxStorageGb'}
local UNITS = {1, 1000, 1, 1, 2 ^ 30}

local function tallyOf(spec, count, bytes)
  local shape, shares = spec.shape, {''}
  for label, value in pairs(spec.metadata) do table.insert(shares, label .. '=' .. value) end
  table.sort(shares)
  return {shares, {count, count * math.floor(shape.cpu * 1000 + 0.5), count * shape.memoryMb, count * shape.diskGb, bytes}}
end

local function tallyIn(record)
  local packed = redis.call('HGET', record, 'tally')
  return packed and cmsgpack.unpack(packed)
end

local function sumsOf(orgId, share)
  local packed = redis.call('HGET', key('org', orgId, 'sums'), share)
  return packed and cmsgpack.unpack(packed) or {0, 0, 0, 0, 0}
end

local function changesFrom(old, tallies)
  local changes = {}
  local function count(tally, sign)
    for _, share in ipairs(tally[1]) do
      changes[share] = changes[share] or {0, 0, 0, 0, 0}
      for index, amount in ipairs(tally[2]) do changes[share][index] = changes[share][index] + sign * amount end
    end
  end
  if old then count(old, -1) end
  for _, tally in ipairs(tallies) do count(tally, 1) end
  return changes
end

-- The refusal, if these tallies in place of the old one would take a sum that grows past its quota.
local function overQuota(orgId, old, tallies)
  for share, change in pairs(changesFrom(old, tallies)) do
    local quota = args.quotas[share]
    local sums = quota and next(quota) and sumsOf(orgId, share)
    for index, name in ipairs(sums and QUOTAS or {}) do
      if quota[name] and change[index] > 0 and sums[index] + change[index] > math.floor(quota[name] * UNITS[index] + 0.5) then
        return {'quota_exceeded', share, name}
      end
    end
  end
end

-- Safe to repeat. With no tally, the record counts for nothing.
local function retally(record, orgId, tally)
  local old, packed = redis.call('HGET', record, 'tally'), tally and cmsgpack.pack(tally) or false
  if old == packed then return end
  for share, change in pairs(changesFrom(old and cmsgpack.unpack(old), {tally})) do
    local sums, any = sumsOf(orgId, share), false
    for index, amount in ipairs(change) do
      sums[index] = sums[index] + amount
      any = any or sums[index] ~= 0
    end
    if any then redis.call('HSET', key('org', orgId, 'sums'), share, cmsgpack.pack(sums))
    else redis.call('HDEL', key('org', orgId, 'sums'), share) end
  end
  if packed then redis.call('HSET', record, 'tally', packed) else redis.call('HDEL', record, 'tally') end
end
`;
