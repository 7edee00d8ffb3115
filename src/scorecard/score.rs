//! The five counts, and the rule by which one strategy beats another.

use serde::Serialize;

use crate::analysis::{Group, Row, SeedMean, model_error};
use crate::metrics::Metric;

/// What a strategy costs. Less is better on each, and `None` is a figure that the runs do not have.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Memory that stale keys hold, averaged over time.
    pub stale_bytes: Option<f64>,
    /// Memory of the strategy's own index, averaged over time.
    pub index_bytes: Option<f64>,
    /// The highest 99th percentile of clients' waits in any window.
    pub worst_p99_us: Option<f64>,
    /// The share of one core that cycles and the index's upkeep take.
    pub cpu_share: Option<f64>,
    /// The 99th percentile of the time from a deadline to its `expired` event. Keys that are stale at the end count with
    /// their lag so far.
    pub lag_p99_ms: Option<f64>,
}

impl Counts {
    /// Each count is the sum of these measures.
    pub(crate) const MEASURES: [&[Metric]; 5] = [
        &[Metric::StaleBytesMean],
        &[Metric::IndexBytesMean],
        &[Metric::RequestP99Worst],
        &[Metric::CycleCpuShare, Metric::IndexCpuShare],
        &[Metric::LagP99],
    ];

    fn from_values([stale_bytes, index_bytes, worst_p99_us, cpu_share, lag_p99_ms]: [Option<f64>; 5]) -> Self {
        Self { stale_bytes, index_bytes, worst_p99_us, cpu_share, lag_p99_ms }
    }

    /// In the order of [`Self::MEASURES`].
    pub(crate) fn values(self) -> [Option<f64>; 5] {
        [self.stale_bytes, self.index_bytes, self.worst_p99_us, self.cpu_share, self.lag_p99_ms]
    }
}

/// What keeps a strategy from beating any other, whatever its counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fault {
    /// It removed a key before its deadline.
    RemovesLiveKeys,
    /// A client read an expired value.
    ServesStaleValues,
    /// The server could not keep up, so the run ended early.
    Overloads,
}

/// One strategy on one workload.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The workload's name.
    pub workload: String,
    /// The strategy's name.
    pub strategy: String,
    /// Means over the seeds.
    pub counts: Counts,
    /// Half the width of each mean's 95% interval.
    pub margins: Counts,
    /// So many keys were still stale at the end that a longer run would show a longer lag.
    pub lag_is_lower_bound: bool,
    /// Found with any seed.
    pub fault: Option<Fault>,
    /// Those that are no worse on any count and clearly better on one. `ideal` is only the bound, and beats nobody.
    pub beaten_by: Vec<String>,
}

impl Score {
    /// `field` has each strategy's runs on one workload.
    pub(super) fn of_each(field: &[Group], is_bound: &[bool]) -> Vec<Self> {
        let rivals = field.iter().zip(is_bound).filter(|&(&rival, &is_bound)| !is_bound && fault(rival).is_none());
        let score = |&group: &Group| {
            let estimates = Counts::MEASURES.map(|measures| estimate(group, measures));
            let winners = rivals.clone().filter(|&(&rival, _)| beats(rival, group));
            Self {
                workload: group.first().varied[0].clone(),
                strategy: group.first().strategy.clone(),
                counts: Counts::from_values(estimates.map(|found| Some(found?.mean))),
                margins: Counts::from_values(estimates.map(|found| found?.margin)),
                lag_is_lower_bound: group.is_lower_bound(Metric::LagP99),
                fault: fault(group),
                beaten_by: winners.map(|(rival, _)| rival.first().strategy.clone()).collect(),
            }
        };
        field.iter().map(score).collect()
    }
}

fn fault(group: Group) -> Option<Fault> {
    let signs = [
        (Metric::ExpiredEarly, Fault::RemovesLiveKeys),
        (Metric::StaleReads, Fault::ServesStaleValues),
        (Metric::Overloaded, Fault::Overloads),
    ];
    signs.into_iter().find(|&(sign, _)| group.has(sign)).map(|(_, fault)| fault)
}

fn count(row: &Row, measures: &[Metric]) -> Option<f64> {
    measures.iter().map(|&metric| row.summary.get(metric)).sum()
}

fn estimate(group: Group, measures: &[Metric]) -> Option<SeedMean> {
    SeedMean::of(group.0.iter().filter_map(|row| count(row, measures)))
}

/// Means within the model's known error are level. A win must also lie outside the noise between seeds.
fn beats(rival: Group, other: Group) -> bool {
    let mut wins = false;
    for measures in Counts::MEASURES {
        let (own, others) = match (estimate(rival, measures), estimate(other, measures)) {
            (Some(own), Some(others)) => (own.mean, others.mean),
            (None, None) => continue,
            _ => return false,
        };
        let level = own.max(others) * model_error(measures[0]);
        if own > others + level {
            return false;
        }
        let pairs = rival.0.iter().zip(other.0);
        let lead =
            SeedMean::of(pairs.filter_map(|(own, others)| Some(count(others, measures)? - count(own, measures)?)));
        wins |= lead.is_some_and(|lead| lead.mean > level.max(lead.margin.unwrap_or(0.0)));
    }
    wins
}

/// One strategy over all the workloads.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// The strategy's name.
    pub strategy: String,
    /// Geometric means, so that each workload weighs the same whatever its size. Workloads where a count is zero are
    /// left out of it, unless all are.
    pub counts: Counts,
    /// The first that any workload showed.
    pub fault: Option<Fault>,
    /// The workloads on which another beats it.
    pub beaten_on: Vec<String>,
}

impl Standing {
    pub(super) fn of(scores: &[&Score]) -> Self {
        let typical = |count: usize| {
            let values = scores.iter().filter_map(|score| score.counts.values()[count]);
            let logarithms = SeedMean::of(values.clone().filter(|&value| value > 0.0).map(libm::log));
            logarithms.map(|found| libm::exp(found.mean)).or(values.reduce(f64::max))
        };
        let beaten = scores.iter().filter(|score| !score.beaten_by.is_empty());
        Self {
            strategy: scores[0].strategy.clone(),
            counts: Counts::from_values(std::array::from_fn(typical)),
            fault: scores.iter().find_map(|score| score.fault),
            beaten_on: beaten.map(|score| score.workload.clone()).collect(),
        }
    }
}
