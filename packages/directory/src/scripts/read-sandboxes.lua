-- Reads sandboxes together with how their nodes stand.

local rows = {}
for _, id in ipairs(args.ids) do
  local row = redis.call('HMGET', key('sandbox', id), 'spec', 'isolation', 'node', 'state', 'start', 'acceleration', 'reason',
    'status', 'runtime', 'failure')
  if row[1] then
    local node = redis.call('HMGET', key('node', row[3]), 'address', 'silent')
    row[11], row[12] = node[1], node[2]
    table.insert(rows, row)
  end
end
if #rows == 0 and args.certain and redis.call('EXISTS', BUILT) == 0 then return 'rebuilding' end
return rows
