-- Checks the name and the quotas for a new snapshot, and again once its size is known. Safe to repeat.

if redis.call('EXISTS', BUILT) == 0 then return {'rebuilding'} end
local orgId = args.source.orgId
local record, names = key('snapshot', args.id), key('org', orgId, 'snapshot-names')
local known = redis.call('HMGET', record, 'org', 'deleted', 'fingerprint', 'unsized')
if known[2] then return {'deleted'} end
if known[3] and args.fingerprint and known[3] ~= args.fingerprint then return {'idempotency_mismatch'} end
if known[1] and not (known[4] and args.sizeBytes) then return {'reserved'} end
expirePending(orgId)
local old = tallyIn(record)
-- One whose size isn't known yet counts for a byte, so that it isn't even taken if there is no room at all.
local tally = tallyOf(args.source, args.poolSize, args.sizeBytes or 1)
-- Its node's report may have put its size in the sums already. That size must fit all the same.
local refusal = overQuota(orgId, old, {tally}, 'maxStorageGb')
if refusal then return refusal end
if not known[1] then
  local index = key('org', orgId, 'snapshots')
  if redis.call('ZCARD', index) >= args.maxSnapshots then return {'snapshot_quota'} end
  if args.name and redis.call('HSETNX', names, args.name, args.id) == 0 and not args.moveName then return {'name_taken'} end
  redis.call('HSET', record, 'org', orgId, 'node', args.nodeId, 'position', position(args), 'name', args.name or '',
    'fingerprint', args.fingerprint or '')
  redis.call('ZADD', index, 0, position(args))
  redis.call('SADD', key('node', args.nodeId, 'snapshots'), args.id)
end
if args.sizeBytes then redis.call('HDEL', record, 'unsized') else redis.call('HSET', record, 'unsized', 1) end
retally(record, orgId, tally)
return {'reserved'}
