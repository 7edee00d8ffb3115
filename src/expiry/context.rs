//! What a strategy may see of the server, and do to it.

use crate::model::{Cost, CycleLimits, CycleRules, Reclaim};
use crate::units::{Bytes, Db, Key, Nanos, Scale};

/// The server's side of a [`Context`].
pub(crate) trait Host {
    fn now(&self) -> Nanos;
    fn rules(&self) -> &CycleRules;
    fn limits(&self) -> &CycleLimits;
    fn hz(&self) -> u64;
    fn databases(&self) -> u16;
    /// Those that have ever held a key, in order.
    fn databases_in_use(&self) -> &[Db];
    fn expires_table(&self, db: Db) -> ExpiresTable;
    fn keys(&self, db: Db) -> u64;
    fn used_memory(&self) -> Bytes;
    fn stale_estimate(&self) -> f64;
    fn sample(&mut self, db: Db, keys: u64) -> Sampled;
    fn sample_at_random(&mut self, db: Db, keys: u64) -> Sampled;
    fn walk(&mut self, db: Db, keys: u64) -> Sampled;
    fn walk_on_thread(&mut self, db: Db, keys: u64) -> (Sampled, Nanos);
    fn expire(&mut self, key: Key) -> bool;
    fn charge(&mut self, cost: Cost, steps: u64);
    fn random_below(&mut self, bound: u64) -> u64;
    /// `None` while the run has had no hash field.
    fn fields(&mut self) -> Option<&mut dyn FieldHost>;
}

/// The server's side of the cycle's work on hash fields. In each [`Sampled`], `keys` are hashes.
pub(crate) trait FieldHost {
    fn reclaim(&self) -> Reclaim;
    fn scale(&self) -> Scale;
    fn listed_hashes(&self, db: Db) -> u64;
    /// Takes up to `quota` fields from one slot's hashes. The pass is finished once the last slot has no more.
    fn expire_in_order(&mut self, db: Db, quota: u64) -> Sampled;
    /// Meets about `hashes` at the cursor, and counts those that gave up a field.
    fn sample_hashes(&mut self, db: Db, hashes: u64, most_each: u64) -> Sampled;
}

/// A strategy's view of the simulated server. Every action advances the clock by its cost.
///
/// Methods that take a database panic if the server has no such one.
pub struct Context<'a>(&'a mut dyn Host);

impl<'a> Context<'a> {
    pub(crate) fn new(host: &'a mut dyn Host) -> Self {
        Self(host)
    }

    pub(crate) fn fields(&mut self) -> Option<&mut dyn FieldHost> {
        self.0.fields()
    }

    /// The virtual time.
    pub fn now(&self) -> Nanos {
        self.0.now()
    }

    /// The cycle's constants under the settings in force.
    pub fn limits(&self) -> CycleLimits {
        *self.0.limits()
    }

    /// How many times a second cron runs, after `dynamic-hz`.
    pub fn hz(&self) -> u64 {
        self.0.hz()
    }

    /// The rules of the simulated version's own cycle.
    pub fn rules(&self) -> CycleRules {
        *self.0.rules()
    }

    /// The databases that have ever held a key, in order.
    pub fn databases_in_use(&self) -> &[Db] {
        self.0.databases_in_use()
    }

    /// A random number from 0 up to, but not including, `bound`. It follows the run's seed, takes no time, and
    /// disturbs no other draw.
    pub fn random_below(&mut self, bound: u64) -> u64 {
        self.0.random_below(bound)
    }

    /// How many databases the server has.
    pub fn databases(&self) -> u16 {
        self.0.databases()
    }

    /// The size of a database's table of deadlines.
    pub fn expires_table(&self, db: Db) -> ExpiresTable {
        self.0.expires_table(db)
    }

    /// All of a database's keys, with a deadline or without: DBSIZE.
    pub fn keys(&self, db: Db) -> u64 {
        self.0.keys(db)
    }

    /// The server's `used_memory`, less an empty server's. What it falls by during a sample is what that freed.
    pub fn used_memory(&self) -> Bytes {
        self.0.used_memory()
    }

    /// The server's running estimate of the stale share, from 0 to 1: `expired_stale_perc` as a fraction.
    pub fn stale_estimate(&self) -> f64 {
        self.0.stale_estimate()
    }

    /// Looks at about `keys` keys with deadlines, picked as the model picks them, and expires the stale ones.
    pub fn sample(&mut self, db: Db, keys: u64) -> Sampled {
        self.0.sample(db, keys)
    }

    /// The same, with keys picked at random whatever the model.
    pub fn sample_at_random(&mut self, db: Db, keys: u64) -> Sampled {
        self.0.sample_at_random(db, keys)
    }

    /// The same, in the order of SCAN whatever the model, and no further than the end of the table.
    pub fn walk(&mut self, db: Db, keys: u64) -> Sampled {
        self.0.walk(db, keys)
    }

    /// A walk by another thread, which also passes the keys with no deadline that lie between. It counts as CPU but
    /// holds up no client, so the clock stays where it is. Returns the time that the thread took.
    pub fn walk_on_thread(&mut self, db: Db, keys: u64) -> (Sampled, Nanos) {
        self.0.walk_on_thread(db, keys)
    }

    /// Removes a key as expired, and says whether it was there. A live one counts in `expired_early`.
    pub fn expire(&mut self, key: Key) -> bool {
        self.0.expire(key)
    }

    /// Spends time on the strategy's own structures.
    pub fn charge(&mut self, step: Step, count: u64) {
        let cost = match step {
            Step::Index => Cost::IndexStep,
            Step::TimerNode => Cost::TimerNode,
        };
        self.0.charge(cost, count);
    }
}

/// The size of a table of deadlines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExpiresTable {
    /// Keys with a deadline, stale ones included.
    pub keys: u64,
    /// Buckets, of both arrays during a rehash.
    pub buckets: u64,
}

impl ExpiresTable {
    /// Under 1% full, which the real cycle finds too costly to sample until it has shrunk.
    pub fn is_sparse(&self) -> bool {
        self.buckets > 4 && self.keys * 100 < self.buckets
    }
}

/// What one sample met.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sampled {
    /// Keys looked at. Whole buckets are taken, so it may be more than was asked for.
    pub keys: u64,
    /// Those that were stale, and are now gone.
    pub expired: u64,
    /// The cursor reached the end of the table, in a model that stops there.
    pub finished_pass: bool,
}

/// Work on a strategy's own structures, priced by the run's costs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Following a pointer to memory that is probably not in the cache.
    Index,
    /// Passing one node in a walk of a linked list.
    TimerNode,
}
