import { MARK_MODULUS } from "@kilnbox/model";
import { PREFIX } from "../keys.ts";
import { TALLIES } from "./tallies.ts";

// Each script takes one argument, a JSON object. A check and the write that follows from it are always in one script.

export const COMMON = `
local args = cjson.decode(ARGV[1])
local function key(...) return '${PREFIX}' .. table.concat({...}, ':') end
local function position(spec) return string.format('%013.0f:%s', spec.createdAtMs, spec.id) end

${TALLIES}
-- A sandbox is charged to its node unless it is paused or has ended. Safe to repeat.
local function hold(node, spec, held)
  local record, shape, sign = key('sandbox', spec.id), spec.shape, held and 1 or -1
  if (held and redis.call('HSETNX', record, 'held', 1) or redis.call('HDEL', record, 'held')) == 0 then return end
  redis.call('HINCRBY', key('node', node), 'cpu', sign * math.floor(shape.cpu * 1000 + 0.5))
  redis.call('HINCRBY', key('node', node), 'memory', sign * shape.memoryMb)
  redis.call('HINCRBY', key('node', node), 'disk', sign * shape.diskGb)
end

-- Keeps a node's checksum, as one revision or mark gives way to another. Either may be none.
local function remark(node, old, new)
  local change = (tonumber(new) or 0) % ${MARK_MODULUS} - (tonumber(old) or 0) % ${MARK_MODULUS}
  if change ~= 0 then redis.call('HINCRBY', key('node', node), 'checksum', change) end
end

local function add(spec, text, node, isolation, acceleration)
  redis.call('HSET', key('sandbox', spec.id), 'spec', text, 'isolation', isolation, 'acceleration', acceleration, 'node', node,
    'state', 'starting')
  redis.call('ZADD', key('org', spec.orgId, 'live'), 0, position(spec))
  redis.call('SADD', key('node', node, 'sandboxes'), spec.id)
  if spec.name then redis.call('HSETNX', key('org', spec.orgId, 'names'), spec.name, spec.id) end
  hold(node, spec, true)
  retally(key('sandbox', spec.id), spec.orgId, tallyOf(spec, 1, 0))
end
`;
