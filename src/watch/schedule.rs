//! When the next look is due: by what the last one cost and deleted, and by how much the server has changed since.

use super::deleted::Deleted;
use crate::import::Observed;
use crate::observe::{ProbeCost, ProbeOptions};
use crate::units::{Nanos, float};

/// Looks take this share of the server's time in the long run, and one takes no more than so many seconds of it. So
/// any ten minutes have at most 1.3 s and two looks, which is under the 0.5% that is promised.
const SHARE_OF_TIME: f64 = 0.002;
const MOST_FOR_A_LOOK: f64 = 0.6;
/// What a call costs a server beside its commands, in seconds, on a machine whose system calls are slow.
const BESIDE_A_CALL: f64 = 50e-6;
/// The share of the stale keys that may be missing through looks, and the longest that this holds one back: as a rule,
/// and once the server has changed. The correction then has little to do.
const MISSING_AS_A_RULE: (f64, f64) = (0.15, 900.0);
const MISSING_AFTER_A_CHANGE: (f64, f64) = (0.3, 300.0);
/// By these shares the keys' memory has changed, and has changed beyond recognition.
const CHANGE: f64 = 0.02;
const UPHEAVAL: f64 = 0.25;
/// Less than this is the server's own buffers.
const FEW_BYTES: f64 = 131_072.0;
const FEW_KEYS: f64 = 50.0;

#[derive(Debug, Clone, Copy)]
pub(super) struct Pace {
    /// Between two readings of INFO, and between two records.
    pub pulse: Nanos,
    pub record: Nanos,
    pub look: Nanos,
    /// Between two looks. It grows from the one to the other while nothing changes.
    pub shortest_rest: Nanos,
    pub longest_rest: Nanos,
}

impl Pace {
    pub(super) fn with_looks_of(look: Nanos) -> Self {
        let [pulse, record, longest_rest] = [5, 60, 300].map(Nanos::from_secs);
        Self { pulse: pulse.min(look), record, look, shortest_rest: look, longest_rest }
    }

    pub(super) fn probe_options(&self, spares_stale_keys: bool) -> ProbeOptions {
        let options = ProbeOptions::of_watch(self.look);
        // A search that can be finished goes on for longer.
        let longest = self.look.max(options.longest * 3 / 2).as_secs_f64();
        ProbeOptions { share: MOST_FOR_A_LOOK / longest, spares_stale_keys, is_for_a_history: true, ..options }
    }
}

/// How far a server is from what the last look saw.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Difference {
    #[default]
    None,
    Some,
    Great,
}

impl Difference {
    pub(super) fn between(then: &Observed, now: &Observed) -> Self {
        let bytes = |it: &Observed| it.now().memory.map_or(0.0, |memory| float(memory.used));
        let moved = ((bytes(now) - bytes(then)).abs() - FEW_BYTES) / bytes(then).max(1.0);
        let endless = now.now().endless().zip(then.now().endless());
        let have_keys_come = endless.is_some_and(|(now, then)| now - then > FEW_KEYS.max(CHANGE * then));
        let has_lost = now.now().evicted > then.now().evicted || now.now().refused > then.now().refused;
        let has_other_listeners =
            (now.now().channels, now.now().patterns) != (then.now().channels, then.now().patterns);
        let settings = |it: &Observed| (it.role, it.limit, it.policy.clone());
        if moved > UPHEAVAL || settings(now) != settings(then) {
            Self::Great
        } else if moved > CHANGE
            || have_keys_come
            || has_lost
            || has_other_listeners
            || now.effective_hz != then.effective_hz
        {
            Self::Some
        } else {
            Self::None
        }
    }
}

#[derive(Default)]
pub(super) struct Schedule {
    /// By each [`Difference`].
    due: [Nanos; 3],
    rest: Nanos,
    pub difference: Difference,
}

impl Schedule {
    pub(super) fn is_due(&self, now: Nanos) -> bool {
        now >= self.due[self.difference as usize]
    }

    /// After a look that ended `now`. `deleted` is `None` where what it deleted is of no account.
    pub(super) fn plan(&mut self, pace: &Pace, now: Nanos, cost: ProbeCost, deleted: Option<&Deleted>) {
        let spent = cost.server_seconds + cost.calls as f64 * BESIDE_A_CALL;
        let paid = Nanos::from_secs_f64((spent / SHARE_OF_TIME - cost.seconds).max(0.0)).max(pace.shortest_rest);
        let calm = if self.difference == Difference::None { self.rest * 3 / 2 } else { Nanos::ZERO };
        self.rest = calm.max(pace.shortest_rest * 2).min(pace.longest_rest);
        let refilled = |(share, most): (f64, f64)| {
            Nanos::from_secs_f64(deleted.map_or(0.0, |it| it.rest_to_miss_only(share).min(most)))
        };
        let rests = [self.rest.max(refilled(MISSING_AS_A_RULE)), refilled(MISSING_AFTER_A_CHANGE), Nanos::ZERO];
        (self.due, self.difference) = (rests.map(|rest| now + rest.max(paid)), Difference::None);
    }
}
