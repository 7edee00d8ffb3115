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

use crate::import::{Observed, Reading};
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
    /// The server as it was just before its keys were sampled.
    pub(crate) fn before_sample(&self) -> Option<&Reading> {
        self.observed.as_ref().map(|observed| observed.readings.get(1).unwrap_or(observed.now()))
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
