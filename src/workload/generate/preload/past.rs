//! What a rate that repeats was doing before time zero, so that a steady preload starts in step with its wave.

use crate::random::Stream;
use crate::request::Expiry;
use crate::units::Nanos;
use crate::workload::generate::draws::Expiries;
use crate::workload::schema::{Rate, Ttl};

/// Converts between a key's age and its *even* age: how long the requests sent since would take at the mean rate.
/// Both are in milliseconds, and they are the same under a rate that does not repeat.
#[derive(Clone, Default)]
pub(super) struct Past {
    /// Both ages at each change of rate, going back one period from time zero.
    changes: Vec<[f64; 2]>,
}

impl Past {
    pub(super) fn of(rate: &Rate) -> Self {
        let mean = rate.settled();
        if rate.period().is_none() || mean == 0.0 {
            return Self::default();
        }
        let mut changes = vec![[0.0, 0.0]];
        for step in rate.steps().iter().rev() {
            let ([age, even], lasts) = (changes[changes.len() - 1], step.lasts.as_millis_f64());
            changes.push([age + lasts, even + lasts * step.per_second / mean]);
        }
        Self { changes }
    }

    pub(super) fn even_age(&self, age: f64) -> f64 {
        self.convert(age, 0, 1)
    }

    pub(super) fn age(&self, even_age: f64) -> f64 {
        self.convert(even_age, 1, 0)
    }

    fn convert(&self, value: f64, from: usize, to: usize) -> f64 {
        let Some(whole) = self.changes.last() else { return value };
        let within = value % whole[from];
        let after = self.changes.partition_point(|change| change[from] <= within);
        let (low, high) = (self.changes[after - 1], self.changes[after]);
        let share = (within - low[from]) / (high[from] - low[from]);
        (value - within) / whole[from] * whole[to] + low[to] + share * (high[to] - low[to])
    }

    /// The rate over the time that keys with this TTL live before time zero, as a multiple of its mean.
    pub(super) fn recent_level(&self, ttl: &Ttl) -> f64 {
        const DRAWS: usize = 1024;
        if self.changes.is_empty() {
            return 1.0;
        }
        let (expiries, mut stream) = (Expiries::new(ttl), Stream::new(0, &["past"]));
        let (mut lived, mut even) = (0.0, 0.0);
        for _ in 0..DRAWS {
            if let Expiry::After(ttl) = expiries.draw(Nanos::ZERO, &mut stream) {
                lived += ttl.0 as f64;
                even += self.even_age(ttl.0 as f64);
            }
        }
        if lived > 0.0 { even / lived } else { 1.0 }
    }

    /// The same over ages from `age` on, for keys that are left then and live `mean_stay` longer.
    pub(super) fn earlier_level(&self, age: f64, mean_stay: f64) -> f64 {
        const STRATA: u32 = 16;
        let stays = (0..STRATA).map(|stratum| -libm::log((f64::from(stratum) + 0.5) / f64::from(STRATA)) * mean_stay);
        let even = |stay: f64| self.even_age(age + stay) - self.even_age(age);
        stays.clone().map(even).sum::<f64>() / stays.sum::<f64>()
    }
}
