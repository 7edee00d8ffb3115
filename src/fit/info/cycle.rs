//! How many stale keys the active cycle leaves, in closed form.

use crate::fit::popularity::solve;
use crate::model::{Model, Pick};
use crate::workload::Workload;

/// A cursor meets the keys that it has left alone longest, and so sees about twice the true share.
pub(super) fn sampling_bias(model: &Model) -> f64 {
    if model.cycle.pick == Pick::Random { 1.0 } else { 2.0 }
}

/// The stale keys, among `expiring`, at which the cycle removes `rate` of them a second.
pub(super) fn stale_keys_left(expiring: f64, rate: f64, base: &Workload) -> f64 {
    let (model, settings) = (base.server().model, &base.server().settings);
    let hz = settings.effective_hz(base.clients.connections);
    let limits = settings.cycle_limits(model, hz);
    let (sample, tolerated) = (limits.keys_per_loop, limits.keys_per_loop * limits.stale_percent / 100);
    // A cycle ends with the first sample that has no more stale keys than it tolerates.
    let removed_a_second = |share: f64| {
        let mut chance = libm::pow(1.0 - share, sample as f64);
        let chances = (0..=tolerated).map(|stale| {
            let of_this = chance;
            chance *= (sample - stale) as f64 / (stale + 1) as f64 * share / (1.0 - share);
            of_this
        });
        (hz * sample) as f64 * share / chances.sum::<f64>()
    };
    if rate <= 0.0 {
        return 0.0;
    }
    let left_by_samples = expiring * solve(0.0, 0.9, |share| removed_a_second(share) >= rate) / sampling_bias(model);
    left_by_samples.max(rate / hz as f64 / 2.0).min(0.9 * expiring)
}
