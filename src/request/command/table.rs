//! Every command of Redis and Valkey: its arguments, its effect, what it acts on, and since when.

use Effect::{Controls, Reads, Stores, Writes};

use crate::model::Since;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Command {
    /// In lower case.
    pub name: &'static str,
    /// The fewest and the most arguments.
    pub arity: (usize, usize),
    pub effect: Effect,
    pub subject: Subject,
    pub since: Since,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    Writes,
    /// Writes, and is refused when memory is full.
    Stores,
    /// Runs at once, even inside MULTI.
    Controls,
}

/// What a command acts on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    /// It looks these keys up, and changes neither their deadlines nor, by much, their sizes.
    Lookup(Keys),
    /// Keys of any type, or whole databases.
    AnyKey,
    Strings,
    Hashes,
    Lists,
    Sets,
    SortedSets,
    Streams,
    /// It walks the keys of a database, and changes no live one.
    Keyspace,
    /// The server or the connection. What a script or a transaction does is a command of its own.
    Server,
    /// It writes what the simulator has no model of.
    Unmodelled,
}

/// Which arguments are keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keys {
    First,
    FirstTwo,
    /// The one after a subcommand.
    Second,
    All,
    /// As many as the first argument says, after it.
    Counted,
    /// The first half of those after `STREAMS`.
    Streams,
}

const ANY: usize = usize::MAX;
const ALWAYS: Since = Since::ALWAYS;
const V6_2: Since = Since::redis(6, 2);
const V7_0: Since = Since::redis(7, 0);
const FIELD_TTLS: Since = Since::redis(7, 4).and_valkey(9, 0);

/// Names, the fewest and the most arguments, the effect, and since when.
type Row = (&'static str, (usize, usize), Effect, Since);

const ANY_KEY: &[Row] = &[
    ("del unlink", (1, ANY), Writes, ALWAYS),
    ("expire pexpire expireat pexpireat", (2, ANY), Writes, V7_0),
    ("expire pexpire expireat pexpireat", (2, 2), Writes, ALWAYS),
    ("persist", (1, 1), Writes, ALWAYS),
    ("rename renamenx move swapdb", (2, 2), Writes, ALWAYS),
    ("copy", (2, ANY), Stores, V6_2),
    ("restore restore-asking", (3, ANY), Stores, ALWAYS),
    ("migrate", (5, ANY), Writes, ALWAYS),
    ("sort", (1, ANY), Stores, ALWAYS),
    ("flushdb flushall", (0, ANY), Writes, ALWAYS),
];

const STRINGS: &[Row] = &[
    ("set mset msetnx", (2, ANY), Stores, ALWAYS),
    ("setex psetex setrange setbit", (3, 3), Stores, ALWAYS),
    ("setnx getset append incrby decrby incrbyfloat", (2, 2), Stores, ALWAYS),
    ("incr decr", (1, 1), Stores, ALWAYS),
    ("increx", (1, ANY), Stores, Since::redis(8, 8)),
    ("msetex", (3, ANY), Stores, Since::redis(8, 4).and_valkey(9, 1)),
    ("getex", (1, ANY), Writes, V6_2),
    ("getdel", (1, 1), Writes, V6_2),
    ("delex", (1, ANY), Writes, Since::redis(8, 4)),
    ("delifeq", (2, 2), Writes, Since::valkey(9, 0)),
    ("bitfield pfadd pfmerge", (1, ANY), Stores, ALWAYS),
    ("bitop", (3, ANY), Stores, ALWAYS),
];

const HASHES: &[Row] = &[
    ("hset hmset", (3, ANY), Stores, ALWAYS),
    ("hsetnx hincrby hincrbyfloat", (3, 3), Stores, ALWAYS),
    ("hdel", (2, ANY), Writes, ALWAYS),
    ("hget hexists hstrlen", (2, 2), Reads, ALWAYS),
    ("hmget", (2, ANY), Reads, ALWAYS),
    ("hexpire hpexpire hexpireat hpexpireat", (5, ANY), Writes, FIELD_TTLS),
    ("hpersist", (4, ANY), Writes, FIELD_TTLS),
    ("hsetex", (5, ANY), Stores, Since::redis(8, 0).and_valkey(9, 0)),
    ("hgetex", (4, ANY), Writes, Since::redis(8, 0).and_valkey(9, 0)),
    ("hgetdel", (4, ANY), Writes, Since::redis(8, 0).and_valkey(9, 1)),
];

const LISTS: &[Row] = &[
    ("lpush rpush lpushx rpushx", (2, ANY), Stores, ALWAYS),
    ("linsert", (4, 4), Stores, ALWAYS),
    ("lset brpoplpush", (3, 3), Stores, ALWAYS),
    ("lpop rpop", (1, 2), Writes, ALWAYS),
    ("blpop brpop", (2, ANY), Writes, ALWAYS),
    ("lrem ltrim", (3, 3), Writes, ALWAYS),
    ("rpoplpush", (2, 2), Stores, ALWAYS),
    ("lmove", (4, 4), Stores, V6_2),
    ("blmove", (5, 5), Stores, V6_2),
    ("lmpop", (3, ANY), Writes, V7_0),
    ("blmpop", (4, ANY), Writes, V7_0),
];

const SETS: &[Row] = &[
    ("sadd sinterstore sunionstore sdiffstore", (2, ANY), Stores, ALWAYS),
    ("srem", (2, ANY), Writes, ALWAYS),
    ("spop", (1, 2), Writes, ALWAYS),
    ("smove", (3, 3), Writes, ALWAYS),
];

const SORTED_SETS: &[Row] = &[
    ("zadd zunionstore zinterstore", (3, ANY), Stores, ALWAYS),
    ("zdiffstore", (3, ANY), Stores, V6_2),
    ("zrangestore", (4, ANY), Stores, V6_2),
    ("zincrby", (3, 3), Stores, ALWAYS),
    ("zrem bzpopmin bzpopmax", (2, ANY), Writes, ALWAYS),
    ("zremrangebyscore zremrangebyrank zremrangebylex", (3, 3), Writes, ALWAYS),
    ("zpopmin zpopmax", (1, 2), Writes, ALWAYS),
    ("zmpop", (3, ANY), Writes, V7_0),
    ("bzmpop", (4, ANY), Writes, V7_0),
    ("geoadd georadiusbymember", (4, ANY), Stores, ALWAYS),
    ("georadius", (5, ANY), Stores, ALWAYS),
    ("geosearchstore", (7, ANY), Stores, V6_2),
];

const STREAMS: &[Row] = &[
    ("xadd", (4, ANY), Stores, ALWAYS),
    ("xgroup", (1, ANY), Stores, ALWAYS),
    ("xdel", (2, ANY), Writes, ALWAYS),
    ("xtrim xack", (3, ANY), Writes, ALWAYS),
    ("xreadgroup", (6, ANY), Writes, ALWAYS),
    ("xdelex", (4, ANY), Writes, Since::redis(8, 2)),
    ("xackdel", (5, ANY), Writes, Since::redis(8, 2)),
];

const FIRST_KEY: &[Row] = &[
    ("get strlen type ttl pttl dump hgetall hkeys hvals hlen llen smembers scard zcard xlen", (1, 1), Reads, ALWAYS),
    ("expiretime pexpiretime", (1, 1), Reads, V7_0),
    ("digest", (1, 1), Reads, Since::redis(8, 4)),
    ("getrange substr getbit bitcount bitpos hscan lrange lindex sismember srandmember sscan", (1, ANY), Reads, ALWAYS),
    ("zscore zcount zlexcount zrank zrevrank zscan zrange zrevrange", (2, ANY), Reads, ALWAYS),
    ("zrangebyscore zrevrangebyscore zrangebylex zrevrangebylex xrange xrevrange", (3, ANY), Reads, ALWAYS),
    ("xpending geopos geodist geohash georadius_ro georadiusbymember_ro", (1, ANY), Reads, ALWAYS),
    ("bitfield_ro lpos hrandfield smismember zmscore zrandmember geosearch", (1, ANY), Reads, V6_2),
    ("sort_ro", (1, ANY), Reads, V7_0),
    ("httl hpttl hexpiretime hpexpiretime", (4, ANY), Reads, FIELD_TTLS),
    ("vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vsim", (1, ANY), Reads, Since::redis(8, 0)),
    ("arcount arget argetrange argrep arinfo arlastitems arlen", (1, ANY), Reads, Since::redis(8, 8)),
    ("armget arnext arop arscan", (1, ANY), Reads, Since::redis(8, 8)),
    // These write a stream's bookkeeping in place.
    ("xclaim xsetid", (2, ANY), Writes, ALWAYS),
    ("xautoclaim", (5, ANY), Writes, V6_2),
    ("xcfgset", (1, ANY), Writes, Since::redis(8, 6)),
    ("xnack", (6, ANY), Writes, Since::redis(8, 8)),
];

const SERVER: &[Row] = &[
    ("select", (1, 1), Reads, ALWAYS),
    ("dbsize time unwatch failover", (0, 0), Reads, ALWAYS),
    ("watch", (1, ANY), Controls, ALWAYS),
    ("multi exec discard", (0, 0), Controls, ALWAYS),
    ("client config debug", (1, ANY), Reads, ALWAYS),
    ("ping echo info auth hello command quit reset role wait waitaof lolwut monitor", (0, ANY), Reads, ALWAYS),
    ("eval evalsha eval_ro evalsha_ro fcall fcall_ro script function", (0, ANY), Reads, ALWAYS),
    ("publish spublish pubsub subscribe psubscribe ssubscribe", (0, ANY), Reads, ALWAYS),
    ("unsubscribe punsubscribe sunsubscribe cluster readonly readwrite asking", (0, ANY), Reads, ALWAYS),
    ("slowlog commandlog latency hotkeys memory acl module pfselftest stralgo", (0, ANY), Reads, ALWAYS),
    ("save bgsave bgrewriteaof lastsave shutdown replconf sync psync replicaof slaveof", (0, ANY), Reads, ALWAYS),
];

const UNMODELLED: &[Row] = &[
    ("pfdebug", (2, ANY), Stores, ALWAYS),
    ("vadd vrem vsetattr", (2, ANY), Stores, Since::redis(8, 0)),
    ("trimslots", (4, ANY), Writes, Since::redis(8, 4)),
    ("xidmprecord", (4, 4), Stores, Since::redis(8, 6)),
    ("arset armset arinsert arring ardel ardelrange arseek", (2, ANY), Stores, Since::redis(8, 8)),
];

const TABLE: [(Subject, &[Row]); 16] = [
    (Subject::AnyKey, ANY_KEY),
    (Subject::Strings, STRINGS),
    (Subject::Hashes, HASHES),
    (Subject::Lists, LISTS),
    (Subject::Sets, SETS),
    (Subject::SortedSets, SORTED_SETS),
    (Subject::Streams, STREAMS),
    (Subject::Lookup(Keys::First), FIRST_KEY),
    (Subject::Lookup(Keys::FirstTwo), &[("lcs", (2, ANY), Reads, V7_0)]),
    (Subject::Lookup(Keys::Second), &[("object xinfo", (1, ANY), Reads, ALWAYS)]),
    (Subject::Lookup(Keys::All), &[("mget exists touch sinter sunion sdiff pfcount", (1, ANY), Reads, ALWAYS)]),
    (
        Subject::Lookup(Keys::Counted),
        &[("zunion zinter zdiff", (2, ANY), Reads, V6_2), ("sintercard zintercard", (2, ANY), Reads, V7_0)],
    ),
    (Subject::Lookup(Keys::Streams), &[("xread", (3, ANY), Reads, ALWAYS)]),
    (
        Subject::Keyspace,
        &[
            ("scan keys", (1, ANY), Reads, ALWAYS),
            ("randomkey", (0, 0), Reads, ALWAYS),
            ("clusterscan", (1, ANY), Reads, Since::valkey(9, 1)),
        ],
    ),
    (Subject::Server, SERVER),
    (Subject::Unmodelled, UNMODELLED),
];

pub(super) fn commands() -> impl Iterator<Item = Command> {
    TABLE.into_iter().flat_map(|(subject, rows)| {
        rows.iter().flat_map(move |&(names, arity, effect, since)| {
            names.split(' ').map(move |name| Command { name, arity, effect, subject, since })
        })
    })
}
