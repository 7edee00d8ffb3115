//! What a server counts as it runs.

use crate::expiry::{Outcome, Sampled, Turn};
use crate::metrics::TimeHistogram;
use crate::units::{Bytes, FamilyId, Nanos};

/// How much each cycle's stale share moves the server's estimate.
const ESTIMATE_WEIGHT: f64 = 0.05;

/// Counted since the warm-up.
#[derive(Debug, Default)]
pub(in crate::server) struct Tally {
    pub reads: u64,
    pub found: u64,
    pub stale_reads: u64,
    pub expired_lazy: u64,
    pub expired_active: u64,
    pub expired_early: u64,
    pub sampled: u64,
    pub slow: TimeHistogram,
    pub fast: TimeHistogram,
    pub slow_timeouts: u64,
    pub fast_timeouts: u64,
    pub cycle_time: Nanos,
    pub index_time: Nanos,
    pub asleep: Nanos,
    pub propagated: Bytes,
    pub lazyfree_peak: Bytes,
    /// By family.
    pub evicted: Vec<u64>,
    pub evicted_stale: u64,
    pub evicted_live_while_stale: u64,
    pub writes_refused: u64,
    pub writes_refused_while_stale: u64,
}

/// Counted since time zero, as INFO does.
#[derive(Debug, Default)]
pub(in crate::server) struct Totals {
    pub expired_keys: u64,
    pub evicted_keys: u64,
    pub time_limit_hits: u64,
    pub cycle_time: Nanos,
    /// Since the last sample.
    pub longest_cycle: Nanos,
    /// `expired_stale_perc` as a fraction.
    pub stale_estimate: f64,
}

impl Tally {
    pub(in crate::server) fn count_eviction(&mut self, family: FamilyId) {
        self.evicted.resize(self.evicted.len().max(family.index() + 1), 0);
        self.evicted[family.index()] += 1;
    }
}

impl super::Store {
    pub(in crate::server) fn count_cycle(&mut self, turn: Turn, outcome: Outcome, took: Nanos, sampled: Sampled) {
        let (tally, totals) = (&mut self.tally, &mut self.totals);
        let (durations, timeouts) = match turn {
            Turn::Cron => (&mut tally.slow, &mut tally.slow_timeouts),
            Turn::BeforeSleep => (&mut tally.fast, &mut tally.fast_timeouts),
        };
        durations.record(took);
        *timeouts += u64::from(outcome == Outcome::TimedOut);
        tally.cycle_time += took;
        tally.sampled += sampled.keys;
        totals.time_limit_hits += u64::from(outcome == Outcome::TimedOut);
        totals.cycle_time += took;
        totals.longest_cycle = totals.longest_cycle.max(took);
        let share = sampled.expired as f64 / sampled.keys.max(1) as f64;
        let estimate = ESTIMATE_WEIGHT * share + (1.0 - ESTIMATE_WEIGHT) * totals.stale_estimate;
        // Left to decay it would turn subnormal, and each idle tick would take far longer to simulate.
        totals.stale_estimate = if estimate < 1e-12 { 0.0 } else { estimate };
    }
}
