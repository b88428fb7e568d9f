-- Sets a name aside for a sandbox that is about to be given it. Answers with the sandbox that stands in the way, if one does.

local held = key('org', args.orgId, 'new-name', args.name)
if args.release then
  if redis.call('GET', held) == args.id then redis.call('DEL', held) end
  return {'released'}
end
if redis.call('EXISTS', BUILT) == 0 then return {'rebuilding'} end
local holder = holderOf(args.orgId, args.name)
if holder and holder ~= args.id then return {'name_taken', holder, args.name} end
redis.call('SET', held, args.id, 'PX', args.forMs)
return {'reserved'}
