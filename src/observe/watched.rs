//! What only watching a live server shows: which keys come, go and grow, and who listens.

use derive_more::{Add, AddAssign, Sum};

use super::sampled_key::SampledKey;
use crate::model::CollectionKind;
use crate::units::Bytes;

/// None of it holds the probe's own doing.
#[derive(Debug, Clone, Default)]
pub(crate) struct Watched {
    /// The largest first. Each is also among the sample's keys, so this adds nothing to a total.
    pub largest: Vec<LargeKey>,
    /// Of each database and prefix that was measured again, or in which keys came or went. `None` if no second look was taken.
    pub flows: Option<Vec<Flow>>,
    /// `None` if the sample accounted for memory and for its growth.
    pub search: Option<Search>,
    /// Types that elements were added to during the watch, and whose keys could not all be listed. One of them may be growing.
    pub kinds_left: Vec<CollectionKind>,
    pub listeners: Listeners,
    /// Whether there is a database 1 to move keys to.
    pub has_second_database: Option<bool>,
    /// Stale keys that SCAN passed over, as it does on a replica. They are not among the live keys, and their size is unknown.
    pub hidden_keys: f64,
    /// A second: new keys less those that were deleted or expired, whoever caused an eviction.
    pub keys_added: Option<f64>,
    /// The most that a reading was raised by, for keys that the probe deleted. A change of under half of it proves nothing.
    pub put_back: Bytes,
}

/// So much a second.
#[derive(Debug, Clone, Copy, Default, PartialEq, Add, AddAssign, Sum)]
pub(crate) struct Rate {
    pub value: f64,
    pub variance: f64,
}

#[derive(Debug, Clone)]
pub(crate) struct LargeKey {
    /// Its masked name, such as `celery` or `*.reply.jobs.inbox`.
    pub pattern: String,
    /// Of weight one, with its size when the sample was taken.
    pub key: SampledKey,
    /// In bytes. `None` if it was measured fewer than three times.
    pub growth: Option<Rate>,
}

/// How the keys of one prefix change. A key that came and went between two looks is in neither count.
#[derive(Debug, Clone, Default)]
pub(crate) struct Flow {
    pub prefix: String,
    /// Some of the new keys. The weight of each is the keys a second that it stands for, in the whole database.
    pub arrivals: Vec<SampledKey>,
    pub arrived: Events,
    pub departed: Events,
    /// The mean size of a key of this prefix, which those that went are taken to have had.
    pub mean_bytes: f64,
    /// Bytes by which keys that stayed grew, the largest included: of those with no TTL, and of those with one.
    pub endless_growth: Rate,
    pub expiring_growth: Rate,
    /// How many keys were measured again, and how many of them had grown and shrunk.
    pub remeasured: u32,
    pub grew: u32,
    pub shrank: u32,
    /// Those of them whose deadline moved later.
    pub renewed: u32,
}

/// Keys that came, or went.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Events {
    /// In the part of the table that was looked at twice: a Poisson count.
    pub seen: u32,
    /// In the whole database.
    pub per_second: f64,
}

/// A pass or several over the table, for what the sample missed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Search {
    /// Of the keys, by the pass that got farthest: 0 to 1.
    pub share: f64,
    /// The share that was measured key by key, so that nothing large can be hidden there.
    pub share_measured: f64,
    /// It stopped because it had found what was missing.
    pub found_all: bool,
}

/// Who may be waiting for `expired` events. What the server would not tell is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Listeners {
    /// Whether `notify-keyspace-events` has them sent.
    pub are_events_on: Option<bool>,
    /// Subscribers of `__keyevent@N__:expired` itself.
    pub of_expired: Option<u64>,
    /// Channels and patterns of any name that have a subscriber.
    pub channels: Option<u64>,
    pub patterns: Option<u64>,
}

impl Watched {
    /// Whether so many new keys a second would have been seen, and none of this prefix was.
    pub(crate) fn rules_out_arrivals(&self, prefix: &str, keys_a_second: f64) -> bool {
        const WOULD_BE_SEEN: f64 = 5.0;
        let arriving = || self.flows.iter().flatten().filter(|flow| flow.arrived.seen > 0);
        let expected = |flow: &Flow| keys_a_second * f64::from(flow.arrived.seen) / flow.arrived.per_second;
        arriving().all(|flow| flow.prefix != prefix) && arriving().any(|flow| expected(flow) >= WOULD_BE_SEEN)
    }
}

impl Rate {
    /// Whether it is above zero by more than chance.
    pub(crate) fn is_sure(self) -> bool {
        self.exceeds(3.0)
    }

    fn exceeds(self, standard_errors: f64) -> bool {
        self.value > standard_errors * self.variance.sqrt()
    }

    /// Of a level that was read at these seconds. Its steps are taken to be independent, so a sawtooth gives a wide variance.
    pub(crate) fn of_levels(levels: &[(f64, f64)]) -> Option<Self> {
        /// A few steps can agree by chance: this widens the variance much as Student's t would.
        const FOR_FEW_STEPS: f64 = 4.0;
        let [first, .., last] = levels else { return None };
        let seconds = Some(last.0 - first.0).filter(|&seconds| seconds > 0.0)?;
        let (value, steps) = ((last.1 - first.1) / seconds, (levels.len() - 1) as f64);
        if levels.len() == 2 {
            return Some(Self { value, variance: value * value });
        }
        let off = levels.windows(2).map(|pair| pair[1].1 - pair[0].1 - value * (pair[1].0 - pair[0].0));
        let squares = off.map(|off| off * off).sum::<f64>() * (steps + FOR_FEW_STEPS) / (steps - 1.0);
        Some(Self { value, variance: squares.min(variance_of_a_climb(levels)) / (seconds * seconds) })
    }
}

/// Lists and streams grow a node at a time, and a table steps as it is resized. Of a level that climbs so, all that is
/// unknown is where within a step each end of the watch fell.
fn variance_of_a_climb(levels: &[(f64, f64)]) -> f64 {
    /// A level that only swings seldom has so many rises, and so many more for each fall.
    const FEWEST_RISES: (usize, usize) = (3, 4);
    let steps = || levels.windows(2).map(|pair| pair[1].1 - pair[0].1);
    let (rises, falls) = (steps().filter(|&step| step > 0.0).count(), steps().filter(|&step| step < 0.0).count());
    let tallest = steps().map(f64::abs).fold(0.0, f64::max);
    if rises >= FEWEST_RISES.0 + FEWEST_RISES.1 * falls { tallest * tallest / 6.0 } else { f64::INFINITY }
}

impl Flow {
    /// Whether one of its growths is more than chance. Its variance is mostly that of the amount, so less will do if
    /// many keys grew and none shrank.
    pub(crate) fn bears_out(&self, growth: Rate) -> bool {
        const MANY_KEYS: u32 = 8;
        growth.is_sure() || growth.exceeds(2.0) && self.grew >= MANY_KEYS && self.shrank == 0
    }

    /// Whether its keys seem to grow, and too few were seen to do so to be sure of it, or of the pace.
    pub(crate) fn may_grow(&self) -> bool {
        let is_rough = |growth: Rate| growth.exceeds(1.3) && !growth.exceeds(5.0);
        self.grew > 3 * self.shrank && (is_rough(self.endless_growth) || is_rough(self.expiring_growth))
    }

    /// Bytes by which the prefix grows: what came, less what went, and what the keys that stayed gained.
    pub(crate) fn net_bytes(&self) -> Rate {
        let arrival = |key: &SampledKey| key.weight * key.usage.map_or(self.mean_bytes, |it| it.0 as f64);
        let came: f64 = self.arrivals.iter().map(arrival).sum();
        let went = self.departed.per_second * self.mean_bytes;
        let variance = self.arrivals.iter().map(|key| arrival(key) * arrival(key)).sum::<f64>()
            + went * went / f64::from(self.departed.seen.max(1));
        let by_keys = Rate { value: came - went, variance };
        by_keys + self.endless_growth + self.expiring_growth
    }
}

impl Listeners {
    /// Whether someone surely or probably listens. A pattern's text cannot be asked for, so any counts while events are on.
    pub(crate) fn is_anyone_listening(&self) -> bool {
        let some = |count: Option<u64>| count.is_some_and(|count| count > 0);
        match self.are_events_on {
            Some(true) => some(self.of_expired.or(self.channels)) || some(self.patterns),
            Some(false) => false,
            None => some(self.of_expired),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grows(level: impl Fn(f64) -> f64) -> bool {
        Rate::of_levels(&(0..11).map(|it| 1.5 * f64::from(it)).map(|at| (at, level(at))).collect::<Vec<_>>())
            .unwrap()
            .is_sure()
    }

    #[test]
    fn a_level_that_climbs_in_steps_grows_and_a_sawtooth_or_one_step_does_not() {
        assert!(grows(|at| 4096.0 * (at / 4.5).floor()), "a stream's nodes");
        assert!(grows(|at| 31e3 * at - if at > 8.0 { 131e3 } else { 0.0 }), "a rehash that ends");
        assert!(!grows(|at| at + if at > 8.0 { 4096.0 } else { 0.0 }));
        for period in [4.0, 6.0, 8.0, 11.0, 14.0] {
            assert!(!grows(|at| 1e3 * (at % period)), "{period}");
        }
    }
}
