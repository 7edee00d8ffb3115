//! How long a key lasts until it expires, or a request interrupts it.

use crate::units::Millis;
use crate::workload::generate::draws::{Jittered, parts_of};
use crate::workload::schema::{Lifetime, Ttl};

pub(super) fn mean_spell_of(ttl: &Ttl, interruptions: f64) -> f64 {
    parts_of(ttl).iter().map(|&(weight, part)| weight * mean_spell(part, interruptions)).sum()
}

/// The mean of the lifetime or the wait for an interruption, whichever is shorter, in milliseconds.
pub(super) fn mean_spell(part: Jittered, interruptions: f64) -> f64 {
    let rate = interruptions.max(1e-18);
    // The logarithm of the chance that no interruption falls in a uniformly drawn span of up to `width`.
    let spared = |width: Millis| match rate * width.0 as f64 {
        small if small < 1e-5 => -small / 2.0,
        mean => libm::log(-libm::expm1(-mean) / mean),
    };
    let base = match part.lifetime {
        Lifetime::Uniform(low, high) => -rate * low.0 as f64 + spared(Millis(high.0 - low.0)),
        Lifetime::Exponential(mean) => -libm::log1p(rate * mean.0 as f64),
        Lifetime::Endless | Lifetime::Shared { .. } => return 0.0,
    };
    -libm::expm1(base + spared(part.jitter)) / rate
}
