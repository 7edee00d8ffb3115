//! Deadlines that lie together in a sample of live keys: the storms to come.

use std::ops::Range;

use super::{KeySample, SampledKey};

const HORIZON_SECS: f64 = 31.0 * 86_400.0;
/// Fewer sampled keys lie together by chance.
const FEWEST_SAMPLED: usize = 20;
const FEWEST_A_SECOND: f64 = 1000.0;
const LEAST_TIMES_THE_USUAL: f64 = 5.0;
const TICK_SECS: f64 = 0.1;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Bunch {
    /// The prefix that most of the keys have. A dump's survey does not say.
    pub prefix: Option<String>,
    /// In seconds from now.
    pub due: Range<f64>,
    pub keys: f64,
    /// The most that fall due between two cycles at the default `hz`.
    pub keys_a_tick: f64,
}

impl SampledKey {
    /// Its deadline, in seconds from the end of the watch.
    pub(super) fn due(&self) -> Option<f64> {
        Some(self.remaining?.0 as f64 / 1e3 - self.seen_ago.as_secs_f64())
    }
}

/// Those of each prefix, the densest first.
pub(crate) fn bunches(sample: &KeySample) -> Vec<Bunch> {
    let mut found: Vec<Bunch> = sample.by_prefix().values().flat_map(|keys| among(keys)).collect();
    found.sort_by(|one, other| other.keys_a_tick.total_cmp(&one.keys_a_tick));
    found
}

fn among(keys: &[&SampledKey]) -> Vec<Bunch> {
    let mut due: Vec<(f64, &SampledKey)> = keys.iter().filter_map(|&key| Some((key.due()?, key))).collect();
    due.retain(|(due, _)| (0.0..HORIZON_SECS).contains(due));
    due.sort_by(|one, other| one.0.total_cmp(&other.0));
    let within = |first: usize, seconds: f64| &due[first..due.partition_point(|it| it.0 < due[first].0 + seconds)];
    let weight = |keys: &[(f64, &SampledKey)]| keys.iter().map(|(_, key)| key.weight).sum::<f64>();
    let (mut bunches, mut first) = (Vec::new(), 0);
    while first < due.len() {
        let second = within(first, 1.0);
        let least = if second.len() < FEWEST_SAMPLED { f64::INFINITY } else { least_rate(keys, second) };
        if weight(second) < least {
            first += if second.len() < FEWEST_SAMPLED { 1 } else { second.len() / 2 };
            continue;
        }
        let mut end = first + second.len();
        while end < due.len() && due[end].0 < due[end - 1].0 + 1.0 && weight(within(end, 1.0)) >= least / 2.0 {
            end += within(end, 1.0).len();
        }
        // The densest stretch of enough keys, since a few of great weight would make any tick look full.
        let rate = |part: &[(f64, &SampledKey)]| weight(part) / (part[part.len() - 1].0 - part[0].0).max(TICK_SECS);
        let stretch = ((end - first) / 4).max(FEWEST_SAMPLED);
        let fastest = due[first..end].chunks_exact(stretch).map(rate).fold(rate(&due[first..end]), f64::max);
        bunches.push(Bunch {
            prefix: Some(keys[0].prefix.clone()),
            due: due[first].0..due[end - 1].0,
            keys: weight(&due[first..end]),
            keys_a_tick: fastest * TICK_SECS,
        });
        first = end;
    }
    bunches
}

/// How many keys `second` must have to be a bunch. Steady writes leave no fewer keys with any shorter time to run.
fn least_rate(keys: &[&SampledKey], second: &[(f64, &SampledKey)]) -> f64 {
    let left = |key: &SampledKey| key.remaining.map_or(f64::INFINITY, |left| left.0 as f64 / 1e3);
    let soonest = second.iter().map(|(_, key)| left(key)).fold(f64::INFINITY, f64::min);
    if soonest < 1.0 {
        return f64::INFINITY;
    }
    let before = (soonest - 60.0).max(0.0)..soonest;
    let usual: f64 = keys.iter().filter(|key| before.contains(&left(key))).map(|key| key.weight).sum();
    (LEAST_TIMES_THE_USUAL * usual / (before.end - before.start)).max(FEWEST_A_SECOND)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;
    use crate::units::{Db, Millis, Nanos};

    #[test]
    fn a_shared_deadline_is_a_bunch_and_heavy_steady_expiry_is_not() {
        let mut stream = Stream::new(1, &["bunches"]);
        let mut key = |due: Option<u64>| {
            let ago = stream.below(15_000);
            SampledKey {
                db: Db(0),
                prefix: "k:*".into(),
                name_len: 9,
                kind: None,
                usage: None,
                remaining: Some(Millis(due.map_or_else(|| stream.below(60_000), |due| due + ago))),
                seen_ago: Nanos::from_millis(ago),
                weight: 500.0,
            }
        };
        let mut sample = KeySample { keys: (0..4000).map(|_| key(None)).collect(), ..KeySample::default() };
        assert_eq!(bunches(&sample), []);
        sample.keys.extend((0..400).map(|_| key(Some(600_000))));
        let [bunch] = &bunches(&sample)[..] else { panic!("one bunch") };
        assert_eq!((bunch.due.start.round(), bunch.keys, bunch.keys_a_tick), (600.0, 200_000.0, 200_000.0));
    }
}
