//! Means over seeds, their 95% intervals, and which differences can be believed.

use super::Row;
use crate::expiry::StrategyKind;
use crate::metrics::{Figures, Metric, Unit};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct SeedMean {
    pub mean: f64,
    /// Half the width of the 95% interval; `None` from one seed.
    pub margin: Option<f64>,
}

impl SeedMean {
    pub(crate) fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let values: Vec<f64> = values.into_iter().collect();
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean) * (value - mean)).sum();
        let margin = |degrees| student_t(degrees) * (squares / (count - 1.0) / count).sqrt();
        values.len().checked_sub(1).map(|degrees| Self { mean, margin: (degrees > 0).then(|| margin(degrees)) })
    }
}

/// The 97.5th percentile of Student's t.
fn student_t(degrees: usize) -> f64 {
    const FIRST: [f64; 9] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];
    // Beyond the table, the Cornish-Fisher expansion is right to three figures.
    let inverse = 1.0 / degrees as f64;
    FIRST.get(degrees - 1).copied().unwrap_or(1.96 + 2.372 * inverse + 2.823 * inverse * inverse)
}

/// A storm's figures take the error of its length once this share of all expiries are in it, since that sets the p99 of lag.
const STORMY_SHARE: f64 = 0.01;

/// A cycle that runs out of time takes that time on any machine. Real waits for one were within a tenth of the simulated.
const ERROR_AT_LIMIT: f64 = 0.10;

/// What a figure depends on, beside the mechanism.
#[derive(PartialEq, Eq)]
enum Basis {
    /// The costs of steps.
    Time,
    /// Those costs too, while the cycle is held back by its time limit.
    Backlog,
    Counts,
}

fn basis(metric: Metric) -> Basis {
    use Metric::*;
    match metric {
        _ if metric.unit() == Unit::Micros => Basis::Time,
        TimeLimitHits | TimeLimitHitRate | TimeAtLimit | CycleCpuShare | IndexCpuShare | BusyShare => Basis::Time,
        LagP50 | LagP99 | LagMax | EventLagP50 | EventLagP99 => Basis::Backlog,
        StaleKeysMean | StaleBytesMean | StaleShare | ReplicaStaleKeysMean | ReplicaStaleBytesMean => Basis::Backlog,
        _ => Basis::Counts,
    }
}

/// How far the model has been found from real servers, as a share of the figure. `docs/validation.md` has the runs.
pub(crate) fn model_error(metric: Metric) -> f64 {
    match metric {
        _ if basis(metric) == Basis::Time => 0.25,
        Metric::StaleKeysMean | Metric::StaleKeysEnd | Metric::KeysMean | Metric::HitRatio => 0.03,
        _ if metric.unit() == Unit::Bytes => 0.03,
        _ => 0.10,
    }
}

/// Runs that differ only in their seed. Never empty.
#[derive(Clone, Copy)]
pub(crate) struct Group<'a>(pub &'a [Row]);

impl<'a> Group<'a> {
    /// Seeds vary fastest in every list of runs.
    pub(crate) fn all(rows: &'a [Row]) -> Vec<Self> {
        let alike = |a: &Row, b: &Row| (&a.varied, &a.model, &a.strategy) == (&b.varied, &b.model, &b.strategy);
        rows.chunk_by(alike).map(Self).collect()
    }

    pub(crate) fn first(self) -> &'a Row {
        &self.0[0]
    }

    pub(crate) fn is_real(self) -> bool {
        self.first().strategy == StrategyKind::REAL
    }

    pub(crate) fn estimate(self, metric: Metric) -> Option<SeedMean> {
        SeedMean::of(self.0.iter().filter_map(|row| row.summary.get(metric)))
    }

    pub(crate) fn mean(self, metric: Metric) -> Option<f64> {
        self.estimate(metric).map(|estimate| estimate.mean)
    }

    /// The mean over seeds of something that is not a figure.
    pub(crate) fn mean_of(self, value: impl Fn(&Row) -> f64) -> f64 {
        self.0.iter().map(value).sum::<f64>() / self.0.len() as f64
    }

    /// Whether the input, the length of the runs or their scale leaves something open.
    pub(crate) fn has_doubts(self) -> bool {
        self.0.iter().any(|row| !row.doubts.is_empty() || row.unsettled.is_some())
    }

    /// Whether the figure is above zero with any seed.
    pub(crate) fn has(self, metric: Metric) -> bool {
        self.mean(metric).is_some_and(|mean| mean > 0.0)
    }

    /// The mean of every figure, of the whole server or of one family.
    pub(crate) fn means(self, family: Option<&str>) -> Figures {
        let of_row = |row: &'a Row| match family {
            None => Some(&row.summary),
            Some(name) => row.families.iter().find(|family| family.name == name).map(|family| &family.figures),
        };
        let runs: Vec<&Figures> = self.0.iter().filter_map(of_row).collect();
        let mut means = Figures::default();
        for &metric in Metric::ALL {
            means.set(metric, SeedMean::of(runs.iter().filter_map(|run| run.get(metric))).map(|found| found.mean));
        }
        means
    }

    pub(crate) fn is_lower_bound(self, metric: Metric) -> bool {
        match metric {
            Metric::LagP50 | Metric::LagP99 => self.has(Metric::LagIsLowerBound),
            Metric::MaxmemoryNeeded => self.has(Metric::NeedIsLowerBound),
            _ => false,
        }
    }

    /// This group's figure less `other`'s, paired by seed, since runs of one seed see the same arrivals.
    pub(crate) fn less(self, other: Self, metric: Metric) -> Option<SeedMean> {
        let pairs = self.0.iter().zip(other.0).filter(|(a, b)| a.seed == b.seed);
        SeedMean::of(pairs.filter_map(|(a, b)| Some(a.summary.get(metric)? - b.summary.get(metric)?)))
    }

    /// The model's error in a figure that the machine's speed decides, and zero for any other. A pass needs that much room.
    pub(crate) fn timing_error(self, metric: Metric) -> f64 {
        let total = |metric| self.mean(metric).unwrap_or(0.0);
        let expired = total(Metric::ExpiredActive) + total(Metric::ExpiredLazy);
        let (figure, capped) = (total(metric), self.first().cycle_limit.as_micros_f64() * (1.0 + ERROR_AT_LIMIT));
        let is_capped = metric.unit() == Unit::Micros && self.has(Metric::TimeLimitHitRate) && figure <= capped;
        match basis(metric) {
            Basis::Time if is_capped => (capped / figure.max(1.0) - 1.0).clamp(ERROR_AT_LIMIT, model_error(metric)),
            Basis::Time => model_error(metric),
            Basis::Backlog if total(Metric::ExpiredAtLimit) > STORMY_SHARE * expired => {
                model_error(Metric::TimeAtLimit)
            }
            Basis::Backlog | Basis::Counts => 0.0,
        }
    }

    /// Whether the difference lies outside both the noise and the model's known error.
    pub(crate) fn differs(self, other: Self, metric: Metric) -> bool {
        let larger = self.mean(metric).unwrap_or(0.0).max(other.mean(metric).unwrap_or(0.0));
        self.less(other, metric)
            .is_some_and(|gap| gap.mean.abs() > gap.margin.unwrap_or(0.0).max(larger * model_error(metric)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(values: &[f64]) -> Vec<Row> {
        let row = |(seed, &value): (u64, &f64)| {
            let mut row = Row { seed, ..Row::default() };
            row.summary.set(Metric::StaleBytesMean, value);
            row
        };
        (1..).zip(values).map(row).collect()
    }

    #[test]
    fn intervals_follow_students_t() {
        let estimate = SeedMean::of([9.0, 10.0, 11.0]).unwrap();
        assert!((estimate.margin.unwrap() - 2.484).abs() < 1e-3);
        assert!((student_t(10) - 2.228).abs() < 5e-3 && (student_t(30) - 2.042).abs() < 1e-3);
        assert_eq!(SeedMean::of([4.0]), Some(SeedMean { mean: 4.0, margin: None }));
        assert_eq!(SeedMean::of([]), None);
    }

    #[test]
    fn a_difference_must_beat_the_paired_noise_and_the_models_error() {
        let base = rows(&[100.0, 200.0, 300.0]);
        let differs = |values| Group(&rows(values)).differs(Group(&base), Metric::StaleBytesMean);
        assert!(differs(&[120.0, 221.0, 319.0]), "pairing sees through the spread between seeds");
        assert!(!differs(&[160.0, 170.0, 330.0]), "the same mean, but noise");
        assert!(!differs(&[102.0, 202.0, 302.0]), "no noise, but within 3%");
    }
}
