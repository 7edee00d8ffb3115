//! Judges one run against its baseline and against terms.

use super::baseline::{BaselineRun, GatedFigure};
use super::gated::{HEADLINE, OUTAGES, is_in_doubt, rounded};
use crate::analysis::{Group, Row};
use crate::experiment::requirement::{Caveat, Measure, Requirement};
use crate::metrics::{Doubt, Metric, Worse};
use crate::units::Scale;

const FIRST_RELEASE: &str = "0.1.0";

/// What becomes of a check whose run cannot support an all-clear.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubts {
    Fail,
    /// The figures are judged as they are, and the verdict states the doubt.
    Accept,
}

/// How much a failure matters: later ones more. Each number orders those of its kind.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Failure {
    Detail(f64),
    Headline(f64),
    Term(f64),
    Outage,
}

pub(crate) enum Test {
    /// `is_unsupported` if the figure meets the term, but the run cannot be believed.
    Term {
        term: Requirement,
        is_unsupported: bool,
        scale_error: Option<f64>,
    },
    Figure {
        measure: Measure,
        before: f64,
        now: Option<f64>,
    },
    /// The run is in doubt, and the baseline's was not.
    NewDoubt,
}

pub(crate) struct Case {
    pub test: Test,
    /// `None` if it passed.
    pub failure: Option<Failure>,
}

/// One workload on one model with one strategy.
#[derive(Default)]
pub(crate) struct Judged {
    /// Such as `demo/redis-7.2/combined`.
    pub name: String,
    pub cases: Vec<Case>,
    pub caveats: Vec<Caveat>,
    pub imposed_scale: Option<Scale>,
    /// The seconds of the baseline's run and of this one, if they differ.
    pub other_length: Option<(f64, f64)>,
    pub ungated_families: Vec<String>,
    /// The release that wrote a baseline which failed, if it is not this one.
    pub other_release: Option<String>,
}

pub(super) struct Judge<'a> {
    pub group: Group<'a>,
    pub doubts: Doubts,
    pub judged: Judged,
}

impl Judge<'_> {
    /// A family's figure is taken to be as good as the whole server's.
    fn scale_error(&self, measure: &Measure) -> Option<f64> {
        self.group.0.iter().filter_map(|row| row.scale_errors.get(measure.metric)).reduce(f64::max)
    }

    /// Whether the runs can be believed when they meet the term.
    fn supports(&self, term: &Requirement) -> bool {
        /// The miniature that looks ahead is a coarse one.
        const OUTLOOK_ERROR: f64 = 0.25;
        let Measure { family, metric } = &term.measure;
        let concerns_it = |doubt: &Doubt| {
            (doubt.family.is_none() || family.is_none() || doubt.family == *family)
                && (doubt.only_of.is_empty() || doubt.only_of.contains(metric))
        };
        let holds_once_settled = |row: &Row| {
            row.unsettled.as_ref().is_none_or(|unsettled| {
                let settled = unsettled.settled.as_ref().filter(|_| family.is_none()).and_then(|it| it.get(*metric));
                settled.is_some_and(|value| term.allows(value, OUTLOOK_ERROR))
            })
        };
        let found = term.measure.of(self.group).zip(self.scale_error(&term.measure));
        metric.worse() == Worse::Neither
            || (found.is_none_or(|(value, error)| term.allows(value, error + term.room(self.group)))
                && self.group.0.iter().all(|row| !row.doubts.iter().any(concerns_it) && holds_once_settled(row)))
    }

    pub(super) fn against_term(&mut self, term: &Requirement) {
        let group = self.group;
        let is_unsupported = self.doubts == Doubts::Fail && term.is_met(group) && !self.supports(term);
        self.judged.caveats.extend(term.caveat(group));
        self.judged.cases.push(Case {
            test: Test::Term { term: term.clone(), is_unsupported, scale_error: self.scale_error(&term.measure) },
            failure: (is_unsupported || !term.is_met(group)).then(|| Failure::Term(term.shortfall(group))),
        });
    }

    /// Before any term.
    pub(super) fn against_baseline(&mut self, record: &BaselineRun, tolerance: f64) {
        let (group, judged) = (self.group, &mut self.judged);
        let lasts = group.mean(Metric::SimulatedSeconds).map(|seconds| rounded(Metric::SimulatedSeconds, seconds));
        judged.other_length = record.seconds.zip(lasts).filter(|(then, lasts)| then != lasts);
        // The first release gated every family, so one that it lacks is news.
        let families = group.first().families.iter().map(|family| &family.name).filter(|_| record.release.is_none());
        let is_new = |name: &&String| record.lines.iter().all(|line| line.measure.family.as_ref() != Some(name));
        judged.ungated_families = families.filter(is_new).cloned().collect();
        for line in &record.lines {
            let now = line.measure.of(group).map(|now| rounded(line.measure.metric, now));
            // To the first release, a time that is no longer defined is one that no longer happens.
            if now.is_some() || record.release.is_some() || line.measure.metric.worse() == Worse::Lower {
                let test = Test::Figure { measure: line.measure.clone(), before: line.value, now };
                judged.cases.push(Case { test, failure: failure(line, now, tolerance) });
            }
        }
        if record.in_doubt == Some(false) && is_in_doubt(group) && self.doubts == Doubts::Fail {
            judged.cases.push(Case { test: Test::NewDoubt, failure: Some(Failure::Headline(f64::MAX)) });
        }
        let release = record.release.as_deref().unwrap_or(FIRST_RELEASE);
        if release != env!("CARGO_PKG_VERSION") && judged.cases.iter().any(|case| case.failure.is_some()) {
            judged.other_release = Some(release.to_owned());
        }
    }
}

/// `None` if the figure passes. One that is empty never does.
fn failure(line: &GatedFigure, now: Option<f64>, tolerance: f64) -> Option<Failure> {
    let GatedFigure { measure: Measure { family, metric }, value: before, floor } = line;
    let allowed = (before * tolerance).max(floor.unwrap_or(0.0));
    let times_allowed = match now {
        None => f64::MAX,
        Some(now) => {
            let worse_by = if metric.worse() == Worse::Lower { before - now } else { now - before };
            (worse_by > allowed).then_some(worse_by / allowed)?
        }
    };
    Some(match family {
        None if OUTAGES.contains(metric) => Failure::Outage,
        None if HEADLINE.contains(metric) => Failure::Headline(times_allowed),
        _ => Failure::Detail(times_allowed),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(metric: Metric, value: f64, floor: Option<f64>, now: Option<f64>) -> bool {
        failure(&GatedFigure { measure: metric.into(), value, floor }, now, 0.05).is_none()
    }

    #[test]
    fn each_measure_is_gated_in_its_own_direction_beyond_the_tolerance_and_its_floor() {
        let stale = |floor, now| passes(Metric::StaleBytesMean, 100.0, floor, Some(now));
        assert_eq!([10.0, 104.0, 106.0].map(|now| stale(None, now)), [true, true, false]);
        assert_eq!([104.0, 119.0, 121.0].map(|now| stale(Some(20.0), now)), [true, true, false]);
        assert!(stale(Some(1.0), 104.0));
        assert_eq!([0.4, 0.49, 0.9].map(|now| passes(Metric::HitRatio, 0.5, None, Some(now))), [false, true, true]);
        assert!(!passes(Metric::Overloaded, 0.0, Some(0.0), Some(1.0)));
        assert!(!passes(Metric::RequestP99Worst, 9.0, Some(500.0), None));
    }
}
