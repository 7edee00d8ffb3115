//! The stale keys that looks have deleted, and that the server left alone would still hold.

use crate::observe::{Amount, Probed};
use crate::units::Nanos;

/// The keys that the cycle takes at each tick, at the least.
const KEYS_A_TICK: f64 = 20.0;
/// Stale keys lie thickest just ahead of the cycle's cursor, so a few of them go half as fast again as all are replaced.
const QUICKER_THAN_TURNOVER: f64 = 1.5;
/// Where a look finds far fewer stale keys than earlier ones deleted, the backlog has gone, and those would have too.
const MOST_TIMES_WHAT_IS_LEFT: f64 = 3.0;

#[derive(Default)]
pub(super) struct Deleted {
    /// As of `at`.
    missing: Amount,
    at: Nanos,
    /// The share of them that the server would delete each second.
    decay: f64,
    /// The share of all stale keys that the last look met.
    share_met: f64,
}

impl Deleted {
    pub(super) fn missing(&self, now: Nanos) -> Amount {
        let left = libm::exp(-self.decay * now.saturating_sub(self.at).as_secs_f64());
        Amount { keys: (self.missing.keys * left).round(), bytes: (self.missing.bytes * left).round() }
    }

    /// Puts the missing keys back into a look that `began` then, and notes those that it deleted itself.
    /// `expiry_rate` is the server's own, of late.
    pub(super) fn correct(&mut self, probed: &mut Probed, began: Nanos, expiry_rate: Option<f64>) {
        let found = probed.sample.as_ref().and_then(|sample| sample.stale).filter(|stale| stale.keys > 0.0);
        let Some((found, observed)) = found.zip(probed.observed.as_ref()) else { return *self = Self::default() };
        let passed =
            KEYS_A_TICK * observed.effective_hz.unwrap_or(0) as f64 / observed.now().expiring().unwrap_or(0.0).max(1.0);
        // In a pass of the cursor, a key waits for half of it.
        let turnover = (expiry_rate.or(probed.expiry_rate()).unwrap_or(0.0) / found.keys).max(2.0 * passed);
        let decay = QUICKER_THAN_TURNOVER * turnover;
        // A setting may have changed since, and then it is the cure that has to show.
        self.decay = self.decay.max(decay);
        let sampled = began + Nanos::from_secs_f64(probed.cost.seconds / 3.0);
        let share_missing = (self.missing(sampled).keys / found.keys).min(MOST_TIMES_WHAT_IS_LEFT);
        let share_met = (probed.cost.deleted as f64 / found.keys).min(1.0);
        probed.put_back(share_missing);
        let share = share_missing + share_met;
        let missing = Amount { keys: share * found.keys, bytes: share * found.bytes.value };
        *self = Self { missing, at: sampled, decay, share_met };
    }

    /// How long to wait between such looks, in seconds, for no more than `share` of the stale keys to be missing.
    pub(super) fn rest_to_miss_only(&self, share: f64) -> f64 {
        if self.decay > 0.0 { self.share_met / self.decay / share } else { 0.0 }
    }
}
