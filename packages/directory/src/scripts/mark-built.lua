-- Marks the directory as complete, if this controller still leads. Otherwise Redis may have been emptied again.

if redis.call('GET', key('leader')) == args.leaderId then redis.call('SET', BUILT, 1) end
