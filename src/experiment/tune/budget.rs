//! How many runs a search can afford. Only a limit on time looks at a clock.

use std::time::{Duration, Instant};

use crate::simulation::{SECONDS_A_REQUEST, scale_of, work_of};
use crate::workload::Workload;

/// What ends a search early.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Limit {
    None,
    /// Real time, so what is tried depends on the machine.
    Time(Duration),
}

/// What a run is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Searching,
    Confirming,
}

/// About how many seconds one run takes on one core, from the workload alone.
pub(super) fn predicted_seconds(workload: &Workload) -> f64 {
    work_of(workload).max(1.0) * SECONDS_A_REQUEST
}

/// The same for a usual candidate. It has more ticks, or scans, and on a quiet workload that outweighs the requests.
pub(super) fn predicted_seconds_of_candidate(workload: &Workload) -> f64 {
    const FOR_A_SIMULATED_SECOND: f64 = 2e-4;
    let played = workload.duration.unwrap_or_default().as_secs_f64() / scale_of(workload).as_f64();
    predicted_seconds(workload) + played * FOR_A_SIMULATED_SECOND
}

pub(super) struct Budget {
    limit: Limit,
    /// How many runs are made in the time of one, as the limit counts time.
    at_once: usize,
    started: Instant,
    /// For each stage, the seconds that one run is expected to take.
    run_seconds: [f64; 2],
    /// For each stage, how many times its predicted time a run has really taken.
    slowdown: [Option<f64>; 2],
}

impl Budget {
    pub(super) fn new(limit: Limit, threads: usize) -> Self {
        let at_once = if matches!(limit, Limit::Time(_)) { threads } else { 1 };
        Self { limit, at_once, started: Instant::now(), run_seconds: [0.0; 2], slowdown: [None; 2] }
    }

    pub(super) fn is_limited(&self) -> bool {
        self.limit != Limit::None
    }

    pub(super) fn at_once(&self) -> usize {
        self.at_once
    }

    /// From now on, the stage runs workloads like this one.
    pub(super) fn expect(&mut self, stage: Stage, workload: &Workload) {
        self.run_seconds[stage as usize] = predicted_seconds(workload);
        self.slowdown[stage as usize] = None;
    }

    pub(super) fn spend(&mut self, stage: Stage, runs: usize, took: Duration) {
        let predicted = self.run_seconds[stage as usize];
        if matches!(self.limit, Limit::Time(_)) && runs > 0 {
            let found = took.as_secs_f64() / (runs.div_ceil(self.at_once) as f64 * predicted);
            let known = &mut self.slowdown[stage as usize];
            *known = Some(known.map_or(found, |earlier| (earlier + found) / 2.0));
        }
    }

    fn slowdown(&self, stage: Stage) -> f64 {
        self.slowdown[stage as usize].or(self.slowdown.into_iter().flatten().next()).unwrap_or(1.0)
    }

    fn seconds_for(&self, stage: Stage, runs: usize) -> f64 {
        runs.div_ceil(self.at_once) as f64 * self.run_seconds[stage as usize] * self.slowdown(stage)
    }

    fn seconds_left(&self) -> Option<f64> {
        /// For a run that is slower than the others, and for writing the results.
        const USABLE: f64 = 0.93;
        match self.limit {
            Limit::None => None,
            Limit::Time(time) => Some(time.as_secs_f64() * USABLE - self.started.elapsed().as_secs_f64()),
        }
    }

    /// The predicted seconds of work that the limit still has room for, after so many confirming runs.
    pub(super) fn work_left(&self, confirming: usize) -> Option<f64> {
        let left = self.seconds_left()? - self.seconds_for(Stage::Confirming, confirming);
        Some(left.max(0.0) * self.at_once as f64 / self.slowdown(Stage::Confirming))
    }

    /// Whether so many runs of each stage would end within the limit.
    pub(super) fn allows(&self, searching: usize, confirming: usize) -> bool {
        let needed = self.seconds_for(Stage::Searching, searching) + self.seconds_for(Stage::Confirming, confirming);
        self.seconds_left().is_none_or(|left| needed <= left)
    }

    /// How many runs of a stage make about this many predicted seconds.
    pub(super) fn runs_within(&self, stage: Stage, seconds: f64) -> usize {
        (seconds / self.run_seconds[stage as usize]) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_on_time_learns_how_long_a_run_takes() {
        let mut budget = Budget { run_seconds: [1.0, 4.0], ..Budget::new(Limit::Time(Duration::from_secs(1000)), 2) };
        budget.spend(Stage::Searching, 2, Duration::from_secs(100));
        assert!(budget.allows(10, 2) && !budget.allows(12, 2));
    }
}
