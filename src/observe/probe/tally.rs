//! What the windows of one database held, and what follows for the whole of it.

use super::scan::Met;
use crate::observe::Estimate;

const MOST_STRAYS: f64 = 0.03;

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

    /// Stale keys and their bytes.
    pub(super) fn total(&self, population: Population) -> (f64, Estimate) {
        estimate(&self.windows.iter().map(|window| (window.keys, window.all())).collect::<Vec<_>>(), population)
    }

    /// The total, shared out. The empty prefix has the rest.
    pub(super) fn by_prefix(&self, population: Population) -> Vec<(&[u8], f64, Estimate)> {
        let (keys, bytes) = self.total(population);
        let part = |index: usize| {
            let asked = self.windows.iter().filter_map(|window| Some((window.keys, *window.by_prefix.get(index)?)));
            estimate(&asked.collect::<Vec<_>>(), population)
        };
        let mut parts: Vec<_> = (0..self.prefixes.len()).map(part).collect();
        parts.push(estimate(&self.latest().iter().map(|it| (it.keys, it.rest)).collect::<Vec<_>>(), population));
        // The scans of one window end a key or two apart, which leaves a trace of each prefix in the rest.
        parts.pop_if(|rest| {
            !self.prefixes.is_empty() && rest.0 < MOST_STRAYS * keys && rest.1.value < MOST_STRAYS * bytes.value
        });
        let (all_keys, all_bytes) = parts.iter().fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1.value));
        if all_bytes == 0.0 {
            return vec![(&[], keys, bytes)];
        }
        let prefixes = self.prefixes.iter().map(Vec::as_slice).chain([&[][..]]);
        let share = |(prefix, part): (_, (f64, Estimate))| {
            (prefix, part.0 * keys / all_keys, part.1.times(bytes.value / all_bytes))
        };
        prefixes.zip(parts).map(share).collect()
    }
}

/// A ratio estimate, whose variance is taken between windows, since the keys of one window are not independent.
fn estimate(windows: &[(f64, Met)], population: Population) -> (f64, Estimate) {
    let (seen, all) = windows.iter().fold((0.0, Met::default()), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    if seen == 0.0 {
        return (0.0, Estimate::default());
    }
    let mean_bytes = if all.weighed > 0.0 { all.bytes / all.weighed } else { population.mean_bytes };
    let bytes = |met: Met| met.bytes + (met.keys - met.weighed) * mean_bytes;
    let (weight, bytes_a_key) = ((population.keys / seen).max(1.0), bytes(all) / seen);
    let unseen_share = 1.0 - 1.0 / weight;
    let squares: f64 = windows.iter().map(|&(keys, met)| bytes(met) - bytes_a_key * keys).map(|off| off * off).sum();
    let number = windows.len() as f64;
    // A few windows can agree by chance, so the spread is never taken for less than that of as many equal keys.
    let spread =
        (squares * number / (number - 1.0).max(1.0)).max(all.keys * mean_bytes * mean_bytes * (1.0 - all.keys / seen));
    let farthest = windows.iter().map(|&(keys, met)| bytes(met) - bytes_a_key * keys).fold(mean_bytes, f64::max);
    let estimate = Estimate {
        value: weight * bytes(all),
        variance: weight * weight * spread * unseen_share,
        one_more: weight * farthest * unseen_share,
    };
    (weight * all.keys, estimate)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    /// How many of 200 samples of a quarter of 40,000 keys have the truth within their interval.
    fn covered(stale_share: f64, size: impl Fn(f64) -> f64) -> usize {
        let mut stream = Stream::new(1, &["tally"]);
        let mut trial = || {
            let mut key =
                || (stream.unit() < stale_share).then(|| Met { keys: 1.0, weighed: 1.0, bytes: size(stream.unit()) });
            let all: Vec<Met> = (0..400).map(|_| (0..100).filter_map(|_| key()).sum()).collect();
            let windows: Vec<_> = all[..100].iter().map(|&met| (100.0, met)).collect();
            let (low, high) = estimate(&windows, Population { keys: 40_000.0, mean_bytes: 100.0 }).1.bounds();
            (low..=high).contains(&all.iter().map(|met| met.bytes).sum())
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
