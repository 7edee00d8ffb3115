//! Keeps the probe to its share of the server's time.
//!
//! A call is first charged by how long its reply took. That is noisy, so each reading of the server's own statistics
//! then replaces those charges, and tells how far the next replies are to be believed.

use std::collections::VecDeque;

use crate::units::Nanos;

/// What the server spends on reading, parsing and writing, which its statistics leave out. In seconds.
const BESIDE_A_CALL: f64 = 15e-6;
const BESIDE_A_COMMAND: f64 = 0.4e-6;
/// The work that is hidden in even the quickest reply.
const LEAST_WORK: f64 = 50e-6;
/// Time that was saved up is spent at no more than so many times the share.
const PEAK: f64 = 3.0;
const RECENT_CALLS: usize = 15;

pub(super) struct Pacer {
    share: f64,
    start: Nanos,
    /// The quickest reply so far, which is taken for the network's time.
    quickest: Nanos,
    /// The server's own figure for the calls up to the last reading, and theirs by the replies.
    settled: f64,
    settled_replies: f64,
    /// By the replies, since the last reading.
    unsettled_replies: f64,
    beside: f64,
    recent: VecDeque<f64>,
    /// When the calls so far would be paid for at the peak rate.
    rested: Nanos,
}

impl Pacer {
    pub(super) fn new(share: f64, start: Nanos) -> Self {
        Self {
            share,
            start,
            quickest: Nanos::NEVER,
            settled: 0.0,
            settled_replies: 0.0,
            unsettled_replies: 0.0,
            beside: 0.0,
            recent: VecDeque::new(),
            rested: start,
        }
    }

    pub(super) fn charge(&mut self, took: Nanos, commands: usize, now: Nanos) {
        self.quickest = self.quickest.min(took);
        let by_reply = (took - self.quickest).as_secs_f64() + LEAST_WORK;
        self.unsettled_replies += by_reply;
        self.beside += BESIDE_A_CALL + BESIDE_A_COMMAND * commands as f64;
        if self.recent.len() == RECENT_CALLS {
            self.recent.pop_front();
        }
        self.recent.push_back(by_reply);
        // A slow reply is more often another client's doing. If it was the probe's, the next reading will charge it.
        let pause = by_reply.min(self.usual_reply()) * self.belief() / (PEAK * self.share);
        self.rested = self.rested.max(now.saturating_sub(took)) + Nanos::from_secs_f64(pause);
    }

    /// Takes the server's figure for the calls since the last time. Other clients' commands of the same names are in it too.
    pub(super) fn settle(&mut self, seconds: f64) {
        /// The reading's own call is in the replies now, and in the server's figure only next time.
        const ONE_READING: f64 = 200e-6;
        self.settled += seconds.min(self.unsettled_replies + ONE_READING);
        self.settled_replies += std::mem::take(&mut self.unsettled_replies);
    }

    /// How much of a reply's time is the server's work on it.
    fn belief(&self) -> f64 {
        if self.settled_replies > 0.0 { (self.settled / self.settled_replies).min(1.0) } else { 1.0 }
    }

    /// The seconds that the server has spent in the probe's commands.
    pub(super) fn in_commands(&self) -> f64 {
        self.settled + self.unsettled_replies * self.belief()
    }

    /// How many more seconds of the server's time may be spent until `time`.
    pub(super) fn left_until(&self, time: Nanos) -> f64 {
        self.share * time.saturating_sub(self.start).as_secs_f64() - self.spent()
    }

    pub(super) fn spent(&self) -> f64 {
        self.in_commands() + self.beside
    }

    pub(super) fn next_call(&self) -> Nanos {
        self.rested.max(self.start + Nanos::from_secs_f64(self.spent() / self.share))
    }

    fn usual_reply(&self) -> f64 {
        let mut times = Vec::from(self.recent.clone());
        times.sort_unstable_by(f64::total_cmp);
        times.get(times.len().saturating_sub(1) * 3 / 4).copied().unwrap_or(LEAST_WORK)
    }

    /// The next COUNT: more while calls are brief, and less when they hold other clients up for long.
    pub(super) fn adjusted(&self, count: u64) -> u64 {
        const LONGEST_CALL: f64 = 1e-3;
        if self.usual_reply() * self.belief() > LONGEST_CALL { count * 4 / 5 } else { count * 5 / 4 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_reply_is_charged_in_full_unless_the_server_says_that_it_was_not_the_probes() {
        let next_call = |by_the_server: Option<f64>| {
            let mut pacer = Pacer::new(0.01, Nanos::ZERO);
            [30, 30, 130].into_iter().for_each(|millis| pacer.charge(Nanos::from_millis(millis), 1, Nanos::ZERO));
            by_the_server.into_iter().for_each(|seconds| pacer.settle(seconds));
            pacer.next_call().as_secs_f64().round()
        };
        assert_eq!([None, Some(0.1), Some(0.0), Some(5.0)].map(next_call), [10.0, 10.0, 0.0, 10.0]);
    }
}
