//! From the times that keys have left to the TTLs and the rate that they were written with.

use super::ttl::Ttl;
use crate::observe::Lifetimes;

/// In standard errors. A smaller difference between two counts is chance.
const CHANCE: f64 = 3.0;
/// A density that falls to no less than this share has not clearly fallen, however many keys show it.
const CLEAR_FALL: f64 = 0.8;
/// Two falls within this factor are one TTL in the middle of a bin.
const SAME_TTL: f64 = 1.15;
/// Keys within this share of the shortest TTL of their deadline are near it.
const NEAR: f64 = 0.25;
/// However many keys were seen, a rate moves this much within a TTL.
const LEAST_RATE_ERROR: f64 = 0.055;

/// The steady writes that would leave some keys.
#[derive(Default)]
pub(super) struct Writes {
    /// Each weighs by its writes.
    pub ttl: Ttl,
    /// Keys a second, and the variance of that figure.
    pub rate: f64,
    pub variance: f64,
    /// The keys that they do not explain.
    pub standing: f64,
}

impl Writes {
    /// Each key that was seen stands for about `weight`.
    pub(super) fn leaving(remaining: &Lifetimes, weight: f64) -> Self {
        let ttls = falls(remaining, weight);
        let Some(&(shortest, _)) = ttls.first() else { return Self::default() };
        let rate: f64 = ttls.iter().map(|(_, rate)| rate).sum();
        // Steady writes would leave keys that are near their deadline.
        let (near, span) = remaining.within(0, (NEAR * shortest * 1e3) as u64);
        let (near, expected) = (near / weight, rate / weight * span.end as f64 / 1e3);
        let steady_share = if near < expected - CHANCE * expected.sqrt() { near / expected } else { 1.0 };
        let (rate, seen) = (rate * steady_share, (expected * steady_share / NEAR).max(1.0));
        Self {
            ttl: Ttl(ttls.into_iter().map(|(ttl, rate)| ([ttl; 2], rate)).collect()),
            rate,
            variance: rate * rate * (1.0 / seen + LEAST_RATE_ERROR * LEAST_RATE_ERROR),
            standing: remaining.keys() * (1.0 - steady_share),
        }
    }
}

/// Each written TTL in seconds, and its writes a second.
///
/// Steady writes with one TTL leave remaining times spread evenly below it, at a density that is their rate. So the
/// density can only fall, and each fall is a TTL. Neighbouring stretches are pooled until every fall is a clear one.
fn falls(remaining: &Lifetimes, weight: f64) -> Vec<(f64, f64)> {
    struct Stretch {
        from: f64,
        to: f64,
        keys: f64,
    }
    let density = |stretch: &Stretch| stretch.keys / (stretch.to - stretch.from);
    let mut stretches: Vec<Stretch> = Vec::new();
    for bin in remaining.bins() {
        let from = stretches.last().map_or(0.0, |last| last.to);
        let mut next = Stretch { from, to: bin.high as f64 / 1e3, keys: bin.keys };
        let is_unclear = |last: &Stretch, next: &Stretch| {
            let noise =
                CHANCE * ((weight / last.keys).sqrt() + (weight / (density(last) * (next.to - next.from))).sqrt());
            density(next) > density(last) * (CLEAR_FALL - noise)
        };
        while let Some(last) = stretches.pop_if(|last| is_unclear(last, &next)) {
            next = Stretch { from: last.from, to: next.to, keys: last.keys + next.keys };
        }
        stretches.push(next);
    }
    let after = stretches.iter().skip(1).map(density).chain([0.0]);
    let falls: Vec<_> = stretches.iter().zip(after).map(|(it, after)| (it.to, density(it) - after)).collect();
    let joined = |near: &[(f64, f64)]| {
        let rate: f64 = near.iter().map(|(_, rate)| rate).sum();
        (near.iter().map(|(ttl, rate)| ttl * rate).sum::<f64>() / rate, rate)
    };
    falls.chunk_by(|one, next| next.0 < one.0 * SAME_TTL).map(joined).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::Millis;

    #[test]
    fn remaining_times_give_back_the_written_ttls_and_their_rates() {
        let mut remaining = Lifetimes::default();
        for (ttl_millis, gap_millis) in [(60_000, 2), (3_600_000, 100)] {
            (gap_millis..=ttl_millis).step_by(gap_millis as usize).for_each(|left| remaining.add(Millis(left), 1.0));
        }
        let written = falls(&remaining, 1.0);
        assert_eq!(written.len(), 2, "{written:?}");
        for ((ttl, rate), (real_ttl, real_rate)) in written.into_iter().zip([(60.0, 500.0), (3600.0, 10.0)]) {
            assert!((ttl / real_ttl - 1.0).abs() < 0.05 && (rate / real_rate - 1.0).abs() < 0.05, "{ttl} {rate}");
        }
    }
}
