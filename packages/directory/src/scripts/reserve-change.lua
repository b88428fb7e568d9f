-- Reserves quota for a sandbox's new labels or size, or for a snapshot's new size of pool, before its node is asked for them.

expirePending(args.orgId)
local record = key(args.kind, args.id)
local old = tallyIn(record)
if not old then return {'gone'} end
local pending = pendingIn(record) or {reported = old, changes = {}}
local untilMs, count = clockMs() + args.forMs, 0
for _, change in pairs(pending.changes) do
  if args.pool and change.calls > 0 then return {'busy'} end
end
for _, name in ipairs(args.names) do
  local tally = args.pool and tallyOf(args.pool.source, args.pool.size, 0) or {{name}, {}}
  local change = pending.changes[name] or {tally = tally, calls = 0}
  change.calls, change.untilMs = change.calls + 1, untilMs
  pending.changes[name] = change
end
-- The sandbox has got a label since the caller read it, and that label's quota isn't among those given.
if args.pool and #withPending(pending)[1] > #tallyOf(args.pool.source, 0, 0)[1] then return {'busy'} end
for _ in pairs(pending.changes) do count = count + 1 end
if count > args.maxChanges then return {'busy'} end
local refusal = overQuota(args.orgId, old, {withPending(pending)})
if refusal then return refusal end
savePending(record, args.orgId, pending)
return {'reserved'}
