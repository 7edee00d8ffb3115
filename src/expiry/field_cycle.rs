//! The real cycle's work on hash fields: Redis's ordered pass (`activeExpireHashFieldCycle`), and Valkey's second
//! sampling job (`activeExpireCycleJob`).

use super::{Context, Outcome, Turn};
use crate::model::Reclaim;
use crate::units::{Db, Nanos};

/// One call of the ordered pass takes this many, divided by `hz`.
const FIELDS_PER_SECOND: u64 = 10_000;
/// Each time that an unbroken run of full calls has taken this many, a slow cycle's quota grows by its first size.
const RAMP_FIELDS: u64 = 1_000_000;
const MOST_RAMP: u64 = 32;
const DATABASES_PER_CALL: u16 = 16;
/// A sampled hash gives up this many fields for each key of a loop.
const FIELDS_PER_KEY: u64 = 4;

#[derive(Debug, Default)]
pub(crate) struct FieldCycle {
    /// It has a database pointer of its own.
    next_db: u16,
    /// What the ordered pass has taken since its last call that was not full.
    unbroken_run: u64,
    /// The sampling job ran out of time when it last ran.
    pub(super) timed_out: bool,
}

impl FieldCycle {
    /// A slow cycle of fields alone, beside a strategy that sees only to keys.
    pub(crate) fn run_alone(&mut self, server: &mut Context<'_>) -> Outcome {
        match server.fields().map(|fields| fields.reclaim()) {
            None => return Outcome::Skipped,
            Some(Reclaim::Sampled) => self.run_job(server.now() + server.limits().slow_budget, server),
            Some(_) => self.call_in_order(server.databases().into(), Turn::Cron, server),
        }
        if self.timed_out { Outcome::TimedOut } else { Outcome::Finished }
    }

    /// The key cycle makes one call for each turn of its loop over databases. The pass never reads the clock.
    #[inline(never)]
    pub(super) fn call_in_order(&mut self, calls: u32, turn: Turn, server: &mut Context<'_>) {
        let (databases, hz) = (server.databases(), server.hz());
        let Some(fields) = server.fields() else { return };
        let first_quota = (FIELDS_PER_SECOND / hz).max(1);
        let ramp = fields.scale().small_count(RAMP_FIELDS).max(1);
        for _ in 0..calls {
            let is_ramped = turn == Turn::Cron && self.unbroken_run > ramp;
            let quota = first_quota * if is_ramped { (self.unbroken_run / ramp).min(MOST_RAMP) } else { 1 };
            let done = fields.expire_in_order(Db(self.next_db), quota);
            self.unbroken_run = if done.expired == quota { self.unbroken_run + quota } else { 0 };
            if done.finished_pass {
                self.next_db = (self.next_db + 1) % databases;
            }
        }
    }

    /// As the job for keys, but a hash counts as stale if it gave up a field, and the clock is read after every loop.
    pub(super) fn run_job(&mut self, until: Nanos, server: &mut Context<'_>) {
        let databases = server.databases();
        let mut quota = if std::mem::take(&mut self.timed_out) { databases } else { databases.min(DATABASES_PER_CALL) };
        for _ in 0..databases {
            let db = Db(self.next_db);
            self.next_db = (self.next_db + 1) % databases;
            if server.fields().is_some_and(|fields| fields.listed_hashes(db) > 0) {
                quota -= 1;
                self.timed_out = visit(db, until, server);
            }
            if self.timed_out || quota == 0 {
                return;
            }
        }
    }
}

/// Says whether the time ran out.
fn visit(db: Db, until: Nanos, server: &mut Context<'_>) -> bool {
    let limits = server.limits();
    while let Some(fields) = server.fields().filter(|fields| fields.listed_hashes(db) > 0) {
        let sample = fields.sample_hashes(db, limits.keys_per_loop, FIELDS_PER_KEY * limits.keys_per_loop);
        if server.now() > until {
            return true;
        }
        if sample.finished_pass || sample.expired * 100 < (limits.stale_percent + 1) * sample.keys {
            break;
        }
    }
    false
}
