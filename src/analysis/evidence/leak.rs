//! Whether memory with no TTL keeps growing.
//!
//! Keys that are overwritten or deleted make it wander, the more so in a miniature. So where a run bears out what its workload
//! leads one to expect, the expected course is judged, which is the same for every seed and scale.

use crate::metrics::Sample;
use crate::workload::Workload;

/// Growth has levelled off once its pace in the last third is under this share of the whole run's.
const LEVELLED_OFF: f64 = 1.0 / 3.0;
/// In standard deviations of a random walk: what is no chance, and what belies the expected course.
const SIGNIFICANT: f64 = 3.0;
const BELYING: f64 = 5.0;
/// The expected course is itself this rough.
const ROUGHNESS: f64 = 0.1;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Leak {
    /// Over the last third, or over a whole round of phases. Zero unless it lasts.
    pub bytes_a_second: f64,
    /// The family that is expected to grow most, and its keys a second.
    pub expected: Option<(String, f64)>,
}

impl Leak {
    /// Each simulated key stands for `scale` of the server's.
    pub(super) fn of(workload: &Workload, scale: f64, samples: &[Sample]) -> Self {
        let [first, _, .., last] = samples else { return Self::default() };
        let marks = [first, &samples[(samples.len() - 1) * 2 / 3], last];
        let seconds = [first, marks[1]].map(|from| (last.at - from.at).as_secs_f64());
        let lasting = |[first, late, last]: [f64; 3], seconds: [f64; 2]| {
            let (overall, lately) = ((last - first) / seconds[0], (last - late) / seconds[1]);
            if lately > 0.0 && lately >= overall * LEVELLED_OFF { lately } else { 0.0 }
        };
        let seen = marks.map(|sample| sample.no_ttl_bytes as f64);
        let steps = || samples.windows(2).map(|pair| pair[1].no_ttl_bytes as f64 - pair[0].no_ttl_bytes as f64);
        // A random walk ends about this far from where it began.
        let chance = steps().map(|step| step * step).sum::<f64>().sqrt();

        let is_limited = last.evicted_keys > 0
            || workload
                .server()
                .settings
                .maxmemory
                .is_some_and(|limit| samples.iter().any(|it| it.used_memory >= limit.0));
        if let (false, [Some(from), Some(late), Some(to)]) = (is_limited, marks.map(|it| workload.endless_keys(it.at)))
        {
            let holdings = workload.holdings();
            let bytes = |keys: &Vec<f64>| keys.iter().zip(&holdings).map(|(keys, it)| keys * it.key_bytes).sum::<f64>();
            let expected = [&from, &late, &to].map(bytes);
            let one_key = scale * holdings.iter().map(|it| it.key_bytes).fold(0.0, f64::max);
            let is_borne_out = (0..2).all(|mark| {
                let (seen, expected) = (seen[2] - seen[mark], expected[2] - expected[mark]);
                (seen - expected).abs() <= BELYING * chance.max(one_key) + ROUGHNESS * expected.abs()
            });
            if is_borne_out {
                let over = |late: &Vec<f64>, to: &Vec<f64>, seconds: [f64; 2]| {
                    let gained = |&index: &usize| (to[index] - late[index]) * holdings[index].key_bytes;
                    let most =
                        (0..to.len()).max_by(|a, b| gained(a).total_cmp(&gained(b))).filter(|it| gained(it) > 0.0);
                    let named = most.map(|it| (workload.families[it].name.clone(), (to[it] - late[it]) / seconds[1]));
                    Self { bytes_a_second: lasting([&from, late, to].map(bytes), seconds), expected: named }
                };
                // A run may end between two batches, or before the first, so a later round of them is judged too.
                let round = workload.endless_phases();
                let later = [1, 2].map(|rounds| workload.endless_keys(last.at + round * rounds));
                if let ([Some(late), Some(to)], round @ 1e-9..) = (&later, round.as_secs_f64())
                    && let leak @ Self { bytes_a_second: 1e-9.., .. } =
                        over(late, to, [seconds[0] + 2.0 * round, round])
                {
                    return leak;
                }
                return over(&late, &to, seconds);
            }
        }
        let is_steady = steps().all(|step| step >= 0.0) || seen[2] - seen[0] > SIGNIFICANT * chance;
        Self { bytes_a_second: if is_steady { lasting(seen, seconds) } else { 0.0 }, expected: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::Nanos;

    /// Of a workload whose course cannot be worked out.
    fn growth(bytes: impl Fn(u64) -> u64) -> f64 {
        let workload = Workload::from_toml("[[keys]]\npopulation = 9\nincr-rate = 1\ndelete-rate = 1").unwrap();
        let sample = |second| Sample { at: Nanos::from_secs(second), no_ttl_bytes: bytes(second), ..Sample::default() };
        Leak::of(&workload, 1.0, &(0..=90).map(sample).collect::<Vec<_>>()).bytes_a_second
    }

    #[test]
    fn growth_lasts_unless_it_levels_off_or_wanders() {
        assert_eq!(growth(|second| second * 100), 100.0);
        assert_eq!(growth(|second| second.saturating_sub(60) * 100), 100.0);
        assert_eq!(growth(|second| second.min(40) * 100), 0.0);
        assert_eq!(growth(|second| 5000 + second % 7 * 100), 0.0);
    }
}
