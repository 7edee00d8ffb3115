//! What a server counts as it runs.

use derive_more::{Add, Sum};

use crate::expiry::{Outcome, Sampled, Turn};
use crate::keyspace::Entry;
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
    pub expired_fields: u64,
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
    pub time_at_limit: Nanos,
    /// As far as the last family that has something to count.
    pub families: Vec<FamilyTally>,
    pub evicted_stale: u64,
    pub evicted_live_while_stale: u64,
    pub writes_refused: u64,
    pub writes_refused_while_stale: u64,
}

#[derive(Debug, Clone, Copy, Default, Add, Sum)]
pub(in crate::server) struct FamilyTally {
    pub evicted: u64,
    pub evicted_live: u64,
    /// Of those, the keys with a deadline, and the TTL that they had left.
    pub evicted_before_deadline: u64,
    pub evicted_millis_left: u128,
    pub expired_at_limit: u64,
    pub longest_free: Longest,
}

/// Adds up to the longer of two.
#[derive(Debug, Clone, Copy, Default)]
pub(in crate::server) struct Longest(pub Nanos);

impl std::ops::Add for Longest {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

impl std::iter::Sum for Longest {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        times.fold(Self::default(), std::ops::Add::add)
    }
}

/// Counted since time zero, as INFO does.
#[derive(Debug, Default)]
pub(in crate::server) struct Totals {
    pub expired_keys: u64,
    pub expired_fields: u64,
    pub evicted_keys: u64,
    pub time_limit_hits: u64,
    pub cycle_time: Nanos,
    /// Since the last sample.
    pub longest_cycle: Nanos,
    /// `expired_stale_perc` as a fraction.
    pub stale_estimate: f64,
    /// When the last cycle ended, if it ran out of time.
    timed_out_at: Option<Nanos>,
}

impl Tally {
    #[inline]
    pub(super) fn family(&mut self, family: FamilyId) -> &mut FamilyTally {
        if self.families.len() <= family.index() {
            self.families.resize(family.index() + 1, FamilyTally::default());
        }
        &mut self.families[family.index()]
    }
}

impl super::Store {
    /// Comes just before the key's removal.
    #[inline]
    pub(in crate::server) fn count_eviction(&mut self, entry: Entry) {
        let (now, is_live) = (self.clock.now, !entry.is_stale(self.clock.now));
        self.tally.evicted_stale += u64::from(!is_live);
        self.tally.evicted_live_while_stale += u64::from(is_live && self.holds_stale_key());
        let family = self.tally.family(self.keyspace.price(entry.shape).family);
        family.evicted += 1;
        family.evicted_live += u64::from(is_live);
        if let Some(deadline) = entry.deadline.filter(|_| is_live) {
            family.evicted_before_deadline += 1;
            family.evicted_millis_left += u128::from((deadline.stale_from() - now).whole_millis().0);
        }
    }

    /// `freed` has the family of each key that the cycle removed.
    pub(in crate::server) fn count_cycle(
        &mut self,
        turn: Turn,
        outcome: Outcome,
        took: Nanos,
        sampled: Sampled,
        freed: &[FamilyId],
    ) {
        let (tally, totals, now) = (&mut self.tally, &mut self.totals, self.clock.now);
        if outcome == Outcome::TimedOut || totals.timed_out_at.is_some() {
            tally.time_at_limit += totals.timed_out_at.map_or(took, |since| now - since);
            totals.timed_out_at = (outcome == Outcome::TimedOut).then_some(now);
            freed.iter().for_each(|&family| tally.family(family).expired_at_limit += 1);
        }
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
