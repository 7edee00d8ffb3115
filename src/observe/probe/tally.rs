//! What the windows of one database held, and what follows for the whole of it.

use super::scan::{Met, Weighed};
use crate::observe::figure::{Estimate, Stale};

/// The scans of one window end a key or two apart, which leaves up to this share of the prefixes in the rest.
const MOST_STRAYS: f64 = 0.03;
/// So many lazily freed keys, weighed while the server was quiet, say more of the others than their own rough weights do.
const ENOUGH_WEIGHED_QUIETLY: f64 = 16.0;

/// One window.
pub(super) struct Counted {
    /// Live and stale.
    pub keys: f64,
    /// Under each prefix that was being asked for, in the order of [`Tally::prefixes`].
    pub by_prefix: Vec<Met>,
    /// Under none of them.
    pub rest: Met,
}

impl Counted {
    pub(super) fn all(&self) -> Met {
        self.by_prefix.iter().copied().sum::<Met>() + self.rest
    }
}

#[derive(Default)]
pub(super) struct Tally {
    /// The prefixes that stale keys have been found under. The list only grows.
    pub prefixes: Vec<Vec<u8>>,
    pub windows: Vec<Counted>,
}

/// The whole database.
#[derive(Clone, Copy)]
pub(super) struct Population {
    pub keys: f64,
    /// Stands for the size of a stale key if none was weighed.
    pub mean_bytes: f64,
}

impl Tally {
    pub(super) fn keys_seen(&self) -> f64 {
        self.windows.iter().map(|window| window.keys).sum()
    }

    /// The windows in which every prefix was asked for.
    pub(super) fn latest(&self) -> &[Counted] {
        &self.windows[self.windows.partition_point(|window| window.by_prefix.len() < self.prefixes.len())..]
    }

    pub(super) fn large(&self) -> Weighed {
        self.windows.iter().map(|window| window.all().large).sum()
    }

    /// The prefix that has the most of them, or the empty one.
    pub(super) fn prefix_of_large(&self) -> &[u8] {
        let bytes = |index: usize| {
            self.windows.iter().filter_map(|it| it.by_prefix.get(index)).map(|met| met.large.bytes).sum::<f64>()
        };
        let most = (0..self.prefixes.len())
            .filter(|&index| bytes(index) > 0.0)
            .max_by(|&one, &other| bytes(one).total_cmp(&bytes(other)));
        most.map_or(&[], |index| &self.prefixes[index])
    }

    pub(super) fn total(&self, population: Population) -> Stale {
        estimate(&self.windows.iter().map(|window| (window.keys, window.all())).collect::<Vec<_>>(), population)
    }

    /// The total, shared out. The empty prefix has the rest.
    pub(super) fn by_prefix(&self, population: Population) -> Vec<(&[u8], Stale)> {
        let total = self.total(population);
        let part = |index: usize| {
            let asked = self.windows.iter().filter_map(|window| Some((window.keys, *window.by_prefix.get(index)?)));
            estimate(&asked.collect::<Vec<_>>(), population)
        };
        let mut parts: Vec<Stale> = (0..self.prefixes.len()).map(part).collect();
        let rest = estimate(&self.latest().iter().map(|it| (it.keys, it.rest)).collect::<Vec<_>>(), population);
        let is_stray = rest.keys < MOST_STRAYS * total.keys && rest.bytes.value < MOST_STRAYS * total.bytes.value;
        parts.extend((self.prefixes.is_empty() || !is_stray).then_some(rest));
        let all: Stale = parts.iter().copied().sum();
        if all.bytes.value == 0.0 {
            // Keys that lie together may all have been met before their prefix was known.
            return vec![(self.prefixes.last().map_or(&[], Vec::as_slice), total)];
        }
        let prefixes = self.prefixes.iter().map(Vec::as_slice).chain([&[][..]]);
        let share = |part: Stale| Stale {
            keys: part.keys * total.keys / all.keys,
            bytes: part.bytes.times(total.bytes.value / all.bytes.value),
        };
        prefixes.zip(parts.into_iter().map(share)).collect()
    }
}

/// A ratio estimate, whose variance is taken between windows, since the keys of one window are not independent.
fn estimate(windows: &[(f64, Met)], population: Population) -> Stale {
    let (seen, all) = windows.iter().fold((0.0, Met::default()), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    if seen == 0.0 {
        return Stale::default();
    }
    let mean_of = |weighed: Weighed| (weighed.bytes > 0.0).then(|| weighed.bytes / weighed.keys);
    let mean_bytes = mean_of(all.at_once + all.lazily).or(mean_of(all.roughly)).unwrap_or(population.mean_bytes);
    let lazy_mean = mean_of(all.lazily).filter(|_| all.lazily.keys >= ENOUGH_WEIGHED_QUIETLY);
    let bytes = |met: Met| {
        let rough = lazy_mean.map_or(met.roughly.bytes, |mean| mean * met.roughly.keys);
        met.at_once.bytes + met.lazily.bytes + rough + (met.keys - met.weighed().keys) * mean_bytes
    };
    let (weight, bytes_a_key) = ((population.keys / seen).max(1.0), bytes(all) / seen);
    let unseen_share = 1.0 - 1.0 / weight;
    let off = windows.iter().map(|&(keys, met)| bytes(met) - bytes_a_key * keys);
    let (number, ordinary) = (windows.len() as f64, all.keys - all.large.keys);
    // A few windows can agree by chance, so the spread is never taken for less than that of as many equal keys.
    let spread = (off.clone().map(|off| off * off).sum::<f64>() * number / (number - 1.0).max(1.0))
        .max(ordinary * mean_bytes * mean_bytes * (1.0 - ordinary / seen));
    let of_ordinary = Estimate {
        value: weight * bytes(all).max(0.0),
        variance: weight * weight * spread * unseen_share,
        one_more: weight * off.fold(mean_bytes, f64::max) * unseen_share,
    };
    let of_large = Estimate { value: all.large.bytes, ..Estimate::default() };
    Stale { keys: weight * all.keys - (weight - 1.0) * all.large.keys, bytes: of_ordinary + of_large }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    /// How many of 200 samples of a quarter of 40,000 keys have the truth within their interval.
    fn covered(stale_share: f64, size: impl Fn(f64) -> f64) -> usize {
        let mut stream = Stream::new(1, &["tally"]);
        let one = |bytes| Met { keys: 1.0, at_once: Weighed { keys: 1.0, bytes }, ..Met::default() };
        let mut trial = || {
            let mut key = || (stream.unit() < stale_share).then(|| one(size(stream.unit())));
            let all: Vec<Met> = (0..400).map(|_| (0..100).filter_map(|_| key()).sum()).collect();
            let windows: Vec<_> = all[..100].iter().map(|&met| (100.0, met)).collect();
            let (low, high) = estimate(&windows, Population { keys: 40_000.0, mean_bytes: 100.0 }).bytes.bounds();
            (low..=high).contains(&all.iter().map(|met| met.at_once.bytes).sum())
        };
        (0..200).filter(|_| trial()).count()
    }

    #[test]
    fn the_interval_covers_rare_keys_and_heavy_tails() {
        assert!(covered(0.05, |_| 2000.0) >= 186);
        // A sample that meets none can only take them to be of the mean size.
        assert!(covered(0.0002, |_| 100.0) >= 180);
        let of_tail = |index: f64| covered(0.05, |unit| 100.0 / libm::pow(unit, 1.0 / index));
        assert!(of_tail(2.0) >= 180, "{}", of_tail(2.0));
        // A known miss: where one key can hold a tenth of the bytes, a sample often lacks it, and only five intervals in six cover the truth.
        assert!(of_tail(1.3) >= 160, "{}", of_tail(1.3));
    }
}
