//! Which measures a new baseline gates, and how much of a change in each is noise.

use super::baseline::{BaselineRun, GatedFigure};
use crate::analysis::Group;
use crate::error::{Problem, Result, excerpt};
use crate::experiment::requirement::Measure;
use crate::metrics::{Metric, Unit, Worse, exact};
use crate::units::Scale;

/// The server has stopped doing its job.
pub(super) const OUTAGES: [Metric; 2] = [Metric::Overloaded, Metric::WritesRefused];
/// With the outages, what every new baseline gates.
pub(super) const HEADLINE: [Metric; 7] = [
    Metric::StaleShare,
    Metric::UsedMemoryMean,
    Metric::LagP99,
    Metric::RequestP99Worst,
    Metric::CycleCpuShare,
    Metric::HitRatio,
    Metric::EvictedLive,
];

/// What `--gate` adds to the headline measures.
pub(super) enum Extra {
    /// Every measure that has a bad direction, of the server and of each family.
    All,
    One(Measure),
}

impl Extra {
    pub(super) fn parse_all(flags: &[String]) -> Result<Vec<Self>> {
        let parse = |flag: &String| Self::parse(flag).map_err(|it| it.at(format_args!("--gate {}", excerpt(flag))));
        flags.iter().map(parse).collect()
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        if text.trim().eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        match Measure::parse(text)? {
            measure if measure.metric.worse() == Worse::Neither => {
                Err(Problem::new("no change in it is for the worse", "hold it with --require instead"))
            }
            measure => Ok(Self::One(measure)),
        }
    }

    pub(super) fn measure(&self) -> Option<&Measure> {
        if let Self::One(measure) = self { Some(measure) } else { None }
    }

    pub(super) fn needs_sizing(&self) -> bool {
        self.measure().is_none_or(Measure::needs_sizing)
    }
}

/// As a baseline holds it. A flag is the share of seeds that raised it.
pub(crate) fn rounded(metric: Metric, value: f64) -> f64 {
    exact(metric.unit(), Some(value)).parse().unwrap_or(value)
}

/// The change that matters to nobody, or that a small change in the traffic can make by chance.
fn floor(metric: Metric, value: f64) -> f64 {
    const MIB: f64 = 1_048_576.0;
    let (least, share) = match (metric, metric.unit()) {
        (Metric::WritesRefused | Metric::WritesRefusedWhileStale | Metric::StaleReads | Metric::ExpiredEarly, _) => {
            (0.0, 0.0)
        }
        // More of the cycle's work is the price of any advice that frees memory.
        (Metric::CycleCpuShare | Metric::BusyShare, _) => (0.03, 0.0),
        // The worst of many windows is a matter of luck: one sweep of the table decides it.
        (Metric::RequestP99Worst, _) => (500.0, 0.5),
        (_, Unit::Flag) => (0.0, 0.0),
        (_, Unit::Share) => (0.01, 0.0),
        (_, Unit::Percent) => (1.0, 0.0),
        (_, Unit::Bytes) => (MIB, 0.0),
        (_, Unit::Count | Unit::MeanCount) => (100.0, 0.1),
        (_, Unit::Micros) => (500.0, 0.25),
        (_, Unit::Millis) => (100.0, 0.1),
        (_, Unit::Seconds) => (1.0, 0.1),
    };
    f64::max(least, (share * value).round())
}

/// Leaves out doubts of single figures: those are empty, and fail by themselves.
pub(super) fn is_in_doubt(group: Group) -> bool {
    group.0.iter().any(|row| row.unsettled.is_some() || row.doubts.iter().any(|doubt| doubt.only_of.is_empty()))
}

/// What a baseline should hold of these runs. What the user added to the `earlier` record, or changed in it, is kept.
pub(super) fn record(group: Group, extra: &[Extra], earlier: Option<&BaselineRun>) -> BaselineRun {
    let earlier = earlier.filter(|record| record.release.is_some()).map_or(&[][..], |record| &record.lines);
    let mut measures: Vec<Measure> = HEADLINE.into_iter().chain(OUTAGES).map(Measure::from).collect();
    measures.extend(earlier.iter().map(|line| &line.measure).chain(extra.iter().filter_map(Extra::measure)).cloned());
    if extra.iter().any(|extra| matches!(extra, Extra::All)) {
        measures.extend(Metric::ALL.iter().copied().map(Measure::from));
        for family in &group.first().families {
            measures
                .extend(Metric::OF_FAMILY.iter().map(|&metric| Measure { family: Some(family.name.clone()), metric }));
        }
    }
    measures.retain(|measure| measure.metric.worse() != Worse::Neither);
    measures.sort_by_key(|measure| (measure.family.clone(), measure.metric));
    measures.dedup();
    let line = |measure: Measure| {
        let (metric, value) = (measure.metric, rounded(measure.metric, measure.of(group)?));
        let edited =
            earlier.iter().find(|line| line.measure == measure && line.floor != Some(floor(metric, line.value)));
        Some(GatedFigure { floor: edited.map_or(Some(floor(metric, value)), |line| line.floor), measure, value })
    };
    BaselineRun {
        release: Some(env!("CARGO_PKG_VERSION").to_owned()),
        scale: Scale::new(group.mean(Metric::Scale).unwrap_or(1.0) as u64),
        seconds: group.mean(Metric::SimulatedSeconds).map(|seconds| rounded(Metric::SimulatedSeconds, seconds)),
        in_doubt: Some(is_in_doubt(group)),
        lines: measures.into_iter().filter_map(line).collect(),
    }
}
