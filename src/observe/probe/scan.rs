//! One SCAN between two readings of INFO. A primary deletes the stale keys that SCAN meets, so the rise in
//! `expired_keys` counts them and the fall in `used_memory` weighs them.

use derive_more::{Add, AddAssign, Sum};

use super::link::{Answers, Link};
use super::query::{Change, Filter, Query, Window, number};
use crate::metrics::doubt::Stop;
use crate::units::{Db, Nanos};

/// No key takes less. A smaller fall means that something else took memory, such as a table that began to shrink.
const SMALLEST_KEY: f64 = 16.0;
/// A key's entries and headers count in `used_memory_overhead`. A larger change there is a whole table's.
const MOST_OVERHEAD_A_KEY: f64 = 512.0;
const OVERHEAD_NOISE: f64 = 4096.0;
/// Where the DELs for replicas and the AOF wait.
const PROPAGATION: [&str; 3] = ["mem_replication_backlog", "mem_clients_slaves", "mem_aof_buffer"];
/// The pauses before each look at whether the background thread has freed the values.
const PAUSES_FOR_LAZY_FREEING: [u64; 8] = [0, 200, 500, 2000, 8000, 30_000, 100_000, 300_000];

#[derive(Debug, Clone, Copy, Default, PartialEq, Add, AddAssign, Sum)]
pub(super) struct Weighed {
    pub keys: f64,
    pub bytes: f64,
}

/// Stale keys that were met, and so deleted. Those that were weighed are in one of the four groups.
#[derive(Debug, Clone, Copy, Default, PartialEq, Add, AddAssign, Sum)]
pub(super) struct Met {
    pub keys: f64,
    /// Freed within the call.
    pub at_once: Weighed,
    /// Freed in the background, while no other client did anything.
    pub lazily: Weighed,
    /// The same beside other clients' writes, which can make it too much, too little or less than nothing.
    pub roughly: Weighed,
    /// So much that a sample's weight must not multiply it.
    pub large: Weighed,
}

impl Met {
    pub(super) fn weighed(self) -> Weighed {
        self.at_once + self.lazily + self.roughly + self.large
    }
}

pub(super) struct Scanned {
    pub names: Vec<Vec<u8>>,
    pub next_cursor: u64,
    pub met: Met,
}

/// A SCAN with INFO memory on either side.
struct Weighing {
    scanned: Scanned,
    answers: Answers,
    memory: Change,
}

impl Weighing {
    fn fall(&self) -> f64 {
        self.propagated() - self.memory.rise("used_memory")
    }

    fn propagated(&self) -> f64 {
        PROPAGATION.iter().map(|name| self.memory.rise(name)).sum()
    }

    fn is_lazy(&self) -> bool {
        self.memory.rise("lazyfree_pending_objects") != 0.0 || self.memory.rise("lazyfreed_objects") != 0.0
    }
}

impl Link<'_> {
    /// Lists the live keys that pass the filter, and counts the stale ones.
    pub(super) fn count(&mut self, db: Db, window: Window, filter: Filter) -> Result<Scanned, Stop> {
        let scan = Query::Scan(window, filter);
        let mut answers = self.look(db, &[scan])?;
        let (next_cursor, names) = scan.read(answers.replies.remove(0))?;
        Ok(Scanned { names, next_cursor, met: Met { keys: answers.deleted, ..Met::default() } })
    }

    /// Weighs them too. That takes a second call, which is spared where memory fell by less than `least_fall`.
    pub(super) fn weigh(&mut self, db: Db, window: Window, filter: Filter, least_fall: f64) -> Result<Scanned, Stop> {
        if !self.sees_effects {
            return self.count(db, window, filter);
        }
        let first = self.between_readings(db, window, filter)?;
        let (mut met, deletion) = (first.scanned.met, self.series.deletions.len().saturating_sub(1));
        if met.keys == 0.0 || !(first.is_lazy() || first.fall() >= least_fall) {
            return Ok(first.scanned);
        }
        if first.is_lazy() {
            self.weigh_lazily_freed(db, &first, &mut met)?;
        } else {
            // Replies take memory too, in blocks of 20 KiB. The same call again has the same replies, and nothing left to delete.
            let again = self.between_readings(db, window.less(met.keys), filter)?;
            let bytes = first.fall() - again.fall();
            let overhead = first.memory.rise("used_memory_overhead") - first.propagated();
            let is_clean = first.answers.is_undisturbed
                && again.answers.is_undisturbed
                && again.scanned.met.keys == 0.0
                && bytes >= SMALLEST_KEY * met.keys
                && overhead.abs() <= MOST_OVERHEAD_A_KEY * met.keys + OVERHEAD_NOISE;
            met.at_once = if is_clean { Weighed { keys: met.keys, bytes } } else { Weighed::default() };
            met.keys += again.scanned.met.keys;
        }
        let exact = met.at_once + met.lazily;
        self.series.deletions[deletion].bytes = (exact.keys > 0.0).then_some(exact.bytes);
        Ok(Scanned { met, ..first.scanned })
    }

    /// Compares memory before the SCAN with memory once the background thread is done. A reading is never dropped for
    /// being low, since that would leave only those that other clients' deletions had raised.
    fn weigh_lazily_freed(&mut self, db: Db, first: &Weighing, met: &mut Met) -> Result<(), Stop> {
        const MEMORY: Query = Query::Info("memory");
        for (pause, looks) in PAUSES_FOR_LAZY_FREEING.into_iter().zip(0..) {
            self.transport.sleep_until(self.now() + Nanos::from_micros(pause));
            let Answers { mut replies, stats, .. } = self.look(db, &[MEMORY])?;
            let memory = Change { before: first.memory.before.clone(), after: MEMORY.read(replies.remove(0))? };
            if number(&memory.after, "lazyfree_pending_objects") > Some(0.0) {
                continue;
            }
            let weighed = Weighed { keys: met.keys, bytes: first.propagated() - memory.rise("used_memory") };
            let between = Change { before: first.answers.stats.after.clone(), after: stats.before };
            // The first call's last INFO, and three commands for each look before this one.
            let is_quiet = first.answers.is_undisturbed
                && between.rise("total_commands_processed") <= f64::from(1 + 3 * looks)
                && between.rise("expired_keys") + between.rise("evicted_keys") == 0.0;
            *(if is_quiet { &mut met.lazily } else { &mut met.roughly }) = weighed;
            break;
        }
        Ok(())
    }

    fn between_readings(&mut self, db: Db, window: Window, filter: Filter) -> Result<Weighing, Stop> {
        let (info, scan) = (Query::Info("memory"), Query::Scan(window, filter));
        let mut answers = self.look(db, &[info, scan, info])?;
        let before = info.read(answers.replies.remove(0))?;
        let (next_cursor, names) = scan.read(answers.replies.remove(0))?;
        let memory = Change { before, after: info.read(answers.replies.remove(0))? };
        let scanned = Scanned { names, next_cursor, met: Met { keys: answers.deleted, ..Met::default() } };
        Ok(Weighing { scanned, answers, memory })
    }
}
