//! What a probe learnt of a live server.

mod bunches;
mod estimate;
mod families;
mod shapes;

use std::collections::BTreeMap;

use derive_more::{Add, Sum};

pub(crate) use bunches::{Bunch, bunches};
pub(crate) use estimate::Estimate;
pub(super) use families::fit_sample;

use crate::import::Observed;
use crate::metrics::Doubt;
use crate::model::CollectionKind;
use crate::units::{Bytes, Db, Millis, Nanos};

#[derive(Debug, Clone, Default)]
pub(crate) struct Probed {
    /// A host and port, or a socket's path.
    pub address: String,
    /// As it would have been without the probe. Its first two readings are from before any key was sampled.
    pub observed: Option<Observed>,
    /// By their names in redis.conf. `None` if CONFIG was refused.
    pub settings: Option<Vec<(&'static str, String)>>,
    pub sample: Option<KeySample>,
    pub doubts: Vec<Doubt>,
    pub cost: ProbeCost,
}

/// What the probe did to the server.
#[derive(Debug, Clone, Copy, Default, Add, Sum)]
pub(crate) struct ProbeCost {
    pub seconds: f64,
    /// Round trips.
    pub calls: u64,
    /// Judged by how long replies took.
    pub server_seconds: f64,
    pub keys_seen: u64,
    /// Stale keys that it met.
    pub deleted: u64,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct KeySample {
    pub keys: Vec<SampledKey>,
    /// `None` if stale keys could not be counted.
    pub stale: Option<Stale>,
    pub stale_by_prefix: BTreeMap<(Db, String), Stale>,
    /// By prefix, the keys with no TTL that came into a part of the table while it was watched.
    pub new_without_ttl: BTreeMap<String, f64>,
}

/// A live key.
#[derive(Debug, Clone)]
pub(crate) struct SampledKey {
    pub db: Db,
    /// Such as `page:*`.
    pub prefix: String,
    pub name_len: u32,
    /// `None` for a string.
    pub kind: Option<CollectionKind>,
    /// By MEMORY USAGE.
    pub usage: Option<Bytes>,
    /// `None` if it has no TTL.
    pub remaining: Option<Millis>,
    /// How long before the end of the watch it was seen.
    pub seen_ago: Nanos,
    /// How many of the server's keys it stands for.
    pub weight: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Add, Sum)]
pub(crate) struct Stale {
    pub keys: f64,
    pub bytes: Estimate,
}

impl KeySample {
    /// How long before the end of the watch its keys were seen, in seconds.
    fn mean_age(&self) -> f64 {
        self.keys.iter().map(|key| key.seen_ago.as_secs_f64()).sum::<f64>() / self.keys.len().max(1) as f64
    }

    pub(super) fn by_prefix(&self) -> BTreeMap<(Db, &str), Vec<&SampledKey>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.keys.iter().for_each(|key| groups.entry((key.db, key.prefix.as_str())).or_default().push(key));
        groups
    }
}

impl Probed {
    /// Makes the stale figures those of the start of a watch of so many `seconds`, during which keys came and went.
    pub(crate) fn allow_for_time(&mut self, seconds: f64) {
        /// How much a steady backlog wanders, as the cycle's cursor speeds up and slows down.
        const WANDER: f64 = 0.04;
        const MOST_DRAINED: f64 = 0.5;
        let births =
            self.observed.as_ref().and_then(|it| it.rate(|reading| Some(reading.expiring() + reading.expired?)));
        let (Some((births, expiries)), Some(sample)) = (births.zip(self.expiry_rate()), &mut self.sample) else {
            return;
        };
        let Some(total) = sample.stale.filter(|total| total.keys > 0.0) else { return };
        let ago = sample.mean_age();
        let turnover = |rate: f64| rate * (seconds - ago).max(0.0) / total.keys;
        // Only with next to no writes is it sure that the backlog fell, and by how much.
        let drained = if births < expiries / 4.0 { turnover(expiries - births).min(MOST_DRAINED) } else { 0.0 };
        // One that is growing fast is given as it was sampled, with an interval that reaches back to the start.
        let grown = if expiries < 0.6 * births { turnover(births - expiries).min(1.0) } else { 0.0 };
        let doubt = grown * grown / 4.0 + (WANDER * WANDER * turnover(births).min(1.0)).max(drained * drained / 9.0);
        for stale in sample.stale.iter_mut().chain(sample.stale_by_prefix.values_mut()) {
            (stale.keys, stale.bytes) = (stale.keys * (1.0 + drained), stale.bytes.times(1.0 + drained));
            stale.bytes.variance += doubt * stale.bytes.value * stale.bytes.value;
        }
    }

    /// How long before the sample [`Self::expiry_rate`] was measured, in seconds.
    pub(super) fn expiry_rate_age(&self) -> Option<f64> {
        let [first, second, ..] = &self.observed.as_ref()?.readings[..] else { return None };
        Some(self.cost.seconds - self.sample.as_ref()?.mean_age() - (second.at - first.at) / 2.0)
    }

    /// Keys expired each second before the probe began to delete them too.
    pub(crate) fn expiry_rate(&self) -> Option<f64> {
        let [first, second, ..] = &self.observed.as_ref()?.readings[..] else { return None };
        Some((second.expired? - first.expired?) / (second.at - first.at))
    }
}
