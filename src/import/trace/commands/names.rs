//! Commands that need no more than their name to be understood.

/// A script's own calls follow it in the log, as `lua` lines, and a transaction's follow its MULTI.
#[rustfmt::skip]
pub(super) fn is_keyless(name: &[u8]) -> bool {
    matches!(
        name,
        b"ping" | b"echo" | b"select" | b"auth" | b"hello" | b"client" | b"command" | b"config" | b"info" | b"dbsize"
            | b"time" | b"quit" | b"reset" | b"multi" | b"exec" | b"discard" | b"watch" | b"unwatch" | b"eval"
            | b"evalsha" | b"eval_ro" | b"evalsha_ro" | b"fcall" | b"fcall_ro" | b"script" | b"function" | b"publish"
            | b"spublish" | b"subscribe" | b"psubscribe" | b"ssubscribe" | b"unsubscribe" | b"punsubscribe"
            | b"sunsubscribe" | b"pubsub" | b"cluster" | b"readonly" | b"readwrite" | b"asking" | b"role" | b"wait"
            | b"replconf" | b"slowlog" | b"latency" | b"memory" | b"lastsave" | b"acl"
    )
}

/// Each looks up its first argument, and changes neither its deadline nor, by much, its size.
#[rustfmt::skip]
pub(super) fn reads_one_key(name: &[u8]) -> bool {
    matches!(
        name,
        b"get" | b"strlen" | b"getrange" | b"substr" | b"getbit" | b"bitcount" | b"bitpos" | b"bitfield_ro" | b"type"
            | b"ttl" | b"pttl" | b"expiretime" | b"pexpiretime" | b"dump" | b"sort_ro" | b"hget" | b"hmget" | b"hgetall"
            | b"hkeys" | b"hvals" | b"hlen" | b"hexists" | b"hstrlen" | b"hscan" | b"hrandfield" | b"httl" | b"hpttl"
            | b"lrange" | b"lindex" | b"llen" | b"lpos" | b"lset" | b"smembers" | b"sismember" | b"smismember"
            | b"scard" | b"srandmember" | b"sscan" | b"zscore" | b"zmscore" | b"zcard" | b"zcount" | b"zlexcount"
            | b"zrange" | b"zrevrange" | b"zrangebyscore" | b"zrevrangebyscore" | b"zrangebylex" | b"zrevrangebylex"
            | b"zrank" | b"zrevrank" | b"zscan" | b"zrandmember" | b"xlen" | b"xrange" | b"xrevrange" | b"xack"
            | b"xpending" | b"geopos" | b"geodist" | b"geohash" | b"geosearch"
    )
}

pub(super) fn reads_all_keys(name: &[u8]) -> bool {
    matches!(name, b"mget" | b"exists" | b"touch" | b"sinter" | b"sunion" | b"sdiff" | b"pfcount")
}
