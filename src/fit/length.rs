//! How long a fitted run is.

use std::collections::BTreeMap;

use super::Fit;
use super::family::{Family, Role};
use super::rate::Rate;
use super::settled::{NO_HORIZON, Settled};
use crate::observe::Observation;
use crate::units::{Db, Nanos};
use crate::workload::Preload;

/// Stale keys take a few passes of the cycle's cursor to reach their level.
const PASSES: u64 = 4;
const SHORTEST: Nanos = Nanos::from_secs(60);
const LONGEST: Nanos = Nanos::from_secs(15 * 86_400);

impl Fit {
    /// It warms up until its keys have settled, in whole periods of any rate that repeats, and is measured for as long
    /// again. A storm's run has no warm-up, and ends a minute after it.
    pub(super) fn set_length(&mut self, observation: &Observation) {
        if let Some(storm) = self.families.iter().find(|family| family.role == Role::Storm) {
            self.duration = (storm.ttl.longest() + SHORTEST).rounded_up();
            return;
        }
        let rate = |of| observation.readings.as_ref().and_then(|readings| readings.rate(of));
        let evicts = rate(|it: &crate::import::Reading| it.evicted) > Some(0.0);
        // Keys that are evicted never reach the number, or the deadline, that their TTL would give them.
        let most_expiries = observation.expiry_rate.filter(|_| evicts).map_or(f64::INFINITY, |it| it.keys_a_second);
        let most_keys = observation.keys().filter(|_| evicts).unwrap_or(f64::INFINITY);
        let (mut databases, mut turning) = (BTreeMap::<Db, (f64, f64)>::new(), (0.0, 0.0));
        for family in self.families.iter().filter(|family| !family.ttl.is_none()) {
            let Settled { keys: settled, births, .. } = family.settled(NO_HORIZON);
            let is_turning = matches!(family.preload, Preload::Aged(_)) && births > 0.0;
            let keys = if is_turning && !evicts { settled } else { family.keys_at_start().min(most_keys) };
            let (all, expiries) = databases.entry(family.db).or_default();
            (*all, *expiries) = (*all + keys, *expiries + births);
            if is_turning {
                turning = (turning.0 + keys, turning.1 + births);
            }
        }
        let pass = |&(keys, expiries): &(f64, f64)| observation.server.pass_time(keys, expiries.min(most_expiries));
        let passes = databases.values().map(pass).max().unwrap_or_default().min(LONGEST) * PASSES;
        // Keys that start with guessed ages must first give way to written ones.
        let turnover = Nanos::from_secs_f64((turning.0 / f64::max(turning.1, 1e-9)).min(LONGEST.as_secs_f64()));
        let settling =
            passes.max(turnover).max(self.time_to_sort_keys(observation)).clamp(SHORTEST, LONGEST).rounded_up();
        let period = self.families.iter().flat_map(Family::rates).filter_map(Rate::period).max();
        self.warm_up = period.map_or(settling, |period| period * settling.0.div_ceil(period.0));
        self.duration = self.warm_up * 2;
    }

    /// Under a limit, which keys stay depends on their use, which a preload does not know. Any question may set one.
    fn time_to_sort_keys(&self, observation: &Observation) -> Nanos {
        /// In the times that misses take to write as many keys as there are, within a run of so many requests.
        const TURNOVERS: f64 = 4.0;
        const MOST_REQUESTS: f64 = 5e6;
        /// LFU counters take minutes to settle.
        const LEAST_SECS: f64 = 300.0;
        let misses =
            observation.readings.as_ref().and_then(|it| it.rate(|it| it.misses)).filter(|_| self.reads_keep_keys());
        let Some((misses, keys)) = misses.zip(observation.keys()) else { return Nanos::ZERO };
        let requests: f64 = self.families.iter().map(Family::requests_a_second).sum();
        let seconds = (TURNOVERS * keys / misses.max(1.0)).max(LEAST_SECS);
        let is_limited = observation.server.server().settings.maxmemory.is_some();
        Nanos::from_secs_f64(if is_limited { seconds } else { seconds.min(MOST_REQUESTS / requests) })
    }
}
