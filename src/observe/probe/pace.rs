//! Keeps the probe's share of the server's time small, judging by how long replies take.

use std::collections::VecDeque;

use crate::units::Nanos;

/// Below the 2% that is promised, since a reply's time shows the server's work only roughly.
const SHARE: f64 = 0.015;
/// What the server spends on reading and writing even the quickest call.
const LEAST_COST: Nanos = Nanos::from_micros(20);
const RECENT_CALLS: usize = 15;
/// One slow reply is more likely another client's doing, or the network's. Several in a row are charged in full.
const MOST_OVER_USUAL: u64 = 3;
/// Even a server that has become very slow gets its last INFO.
const LONGEST_PAUSE: Nanos = Nanos::from_secs(3);

pub(super) struct Pacer {
    /// The quickest reply so far, which is taken for the network's time.
    quickest: Nanos,
    recent: VecDeque<Nanos>,
    pub next_call: Nanos,
    /// The server's time that the calls so far are taken to have used.
    pub spent: Nanos,
}

impl Pacer {
    pub(super) fn new() -> Self {
        Self { quickest: Nanos::NEVER, recent: VecDeque::new(), next_call: Nanos::ZERO, spent: Nanos::ZERO }
    }

    pub(super) fn charge(&mut self, took: Nanos, now: Nanos) {
        self.quickest = self.quickest.min(took);
        let cost = took - self.quickest + LEAST_COST;
        if self.recent.len() == RECENT_CALLS {
            self.recent.pop_front();
        }
        self.recent.push_back(cost);
        let last_three = self.recent.iter().rev().take(3).copied().min().unwrap_or(cost);
        let cost = cost.min(self.usual().max(last_three) * MOST_OVER_USUAL);
        self.spent += cost;
        // Time left unused is not saved up, so that there is no burst after a wait.
        let from = self.next_call.max(now.saturating_sub(took));
        self.next_call = (from + Nanos::from_secs_f64(cost.as_secs_f64() / SHARE))
            .min(now + LONGEST_PAUSE.max(cost.min(LONGEST_PAUSE) * 2));
    }

    /// The median cost of the last few calls.
    pub(super) fn usual(&self) -> Nanos {
        let mut costs = Vec::from(self.recent.clone());
        costs.sort_unstable();
        costs.get(costs.len().saturating_sub(1) / 2).copied().unwrap_or(LEAST_COST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_replies_are_charged_in_full_but_one_stray_and_the_network_are_not() {
        let charged = |extra_micros: &[u64]| {
            let mut pacer = Pacer::new();
            let calls = [0, 200, 200, 200, 200].iter().chain(extra_micros);
            calls.for_each(|micros| pacer.charge(Nanos::from_micros(30_000 + micros), Nanos::ZERO));
            pacer.spent
        };
        assert!(charged(&[]) < Nanos::from_millis(1));
        assert!(charged(&[9000]) < Nanos::from_millis(2));
        assert!(charged(&[9000; 5]) > Nanos::from_millis(27));
    }
}
