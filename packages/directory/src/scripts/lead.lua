-- Makes a controller the leader for a while, unless another is. Answers 0 if another is, 1 if it already was, and 2 if it is new.

local leader = redis.call('GET', key('leader'))
if leader and leader ~= args.id and not args.force then return 0 end
redis.call('SET', key('leader'), args.id, 'PX', args.forMs)
return leader == args.id and 1 or 2
