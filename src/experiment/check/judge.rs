//! Judges one run against its baseline and against terms.

use super::baseline::{Line, Record};
use super::gated::{HEADLINE, OUTAGES, is_in_doubt, rounded};
use crate::analysis::{self, Cause, CauseKind, Group, Row};
use crate::error::excerpt;
use crate::experiment::requirement::{Measure, Requirement};
use crate::metrics::{Doubt, Metric, Worse, human};
use crate::report::{Case, Gate, Severity};

const FIRST_RELEASE: &str = "0.1.0";

/// What becomes of a check whose run cannot support an all-clear.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubts {
    Fail,
    /// The figures are judged as they are, and the verdict states the doubt.
    Accept,
}

pub(super) struct Judge<'a> {
    pub run: &'a str,
    pub group: Group<'a>,
    pub doubts: Doubts,
    pub gate: &'a mut Gate,
}

impl Judge<'_> {
    /// Those of the runs themselves: not that no cause was found.
    fn doubts(&self) -> Vec<Cause> {
        let causes = if self.group.has_doubts() { analysis::causes(self.group) } else { Vec::new() };
        causes.into_iter().filter(|cause| cause.kind == CauseKind::CannotTell).collect()
    }

    pub(super) fn note_doubts(&mut self) {
        for Cause { text, remedy, .. } in self.doubts() {
            self.gate.doubts.push(format!("{}: {text} {remedy}", self.run));
        }
    }

    fn add(&mut self, measure: String, [found, expected]: [String; 2], failure: Option<Severity>) {
        self.gate.cases.push(Case { run: self.run.to_owned(), measure, expected, found, failure });
    }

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
            || (found.is_none_or(|(value, error)| term.allows(value, error))
                && self.group.0.iter().all(|row| !row.doubts.iter().any(concerns_it) && holds_once_settled(row)))
    }

    pub(super) fn against_term(&mut self, term: &Requirement) {
        let (measure, group) = (&term.measure, self.group);
        let is_unsupported = self.doubts == Doubts::Fail && term.is_met(group) && !self.supports(term);
        let mut found =
            measure.of(group).map_or("undefined".to_owned(), |value| show_apart(measure, value, term.bound));
        if group.has(Metric::Overloaded) {
            found += " on an overloaded server";
        } else if is_unsupported {
            let error = self.scale_error(measure).map(|error| format!(" ±{:.0}%", (100.0 * error).ceil()));
            found += &format!("{} on a run that cannot support it", error.unwrap_or_default());
        }
        self.gate.warnings.extend(term.caveat(group).map(|caveat| format!("{}: {caveat}", self.run)));
        let failure = (is_unsupported || !term.is_met(group)).then(|| Severity::Term(term.shortfall(group)));
        self.add(format!("{measure} (required)"), [found, format!("it must be {}", term.condition())], failure);
    }

    pub(super) fn against_baseline(&mut self, record: &Record, tolerance: f64) {
        let (run, group, judged) = (self.run, self.group, self.gate.cases.len());
        let lasts = group.mean(Metric::SimulatedSeconds).map(|seconds| rounded(Metric::SimulatedSeconds, seconds));
        if let Some((then, lasts)) = record.seconds.zip(lasts).filter(|(then, lasts)| then != lasts) {
            self.gate.warnings.push(format!(
                "{run}: it lasts {lasts} s, but the baseline's run lasted {then} s, so their figures may not compare"
            ));
        }
        // The first release gated every family, so one that it lacks is news.
        for family in group.first().families.iter().filter(|_| record.release.is_none()) {
            if !record.lines.iter().any(|line| line.measure.family.as_ref() == Some(&family.name)) {
                let name = &family.name;
                self.gate
                    .warnings
                    .push(format!("{run}: the family `{name}` is not in the baseline; add it with --update"));
            }
        }
        for line in &record.lines {
            let now = line.measure.of(group).map(|now| rounded(line.measure.metric, now));
            // To the first release, a time that is no longer defined is one that no longer happens.
            if now.is_some() || record.release.is_some() || line.measure.metric.worse() == Worse::Lower {
                self.add(line.measure.to_string(), describe(line, now), failure(line, now, tolerance));
            }
        }
        if record.in_doubt == Some(false) && is_in_doubt(group) && self.doubts == Doubts::Fail {
            let words = ["in doubt", "the baseline's was not"].map(String::from);
            self.add("the run".to_owned(), words, Some(Severity::Headline(f64::MAX)));
        }
        let release = record.release.as_deref().unwrap_or(FIRST_RELEASE);
        if release != env!("CARGO_PKG_VERSION") && self.gate.cases[judged..].iter().any(|case| case.failure.is_some()) {
            self.gate.other_release = Some(excerpt(release));
        }
    }
}

/// `None` if the figure passes. One that is empty never does.
fn failure(line: &Line, now: Option<f64>, tolerance: f64) -> Option<Severity> {
    let Line { measure: Measure { family, metric }, value: before, floor } = line;
    let allowed = (before * tolerance).max(floor.unwrap_or(0.0));
    let times_allowed = match now {
        None => f64::MAX,
        Some(now) => {
            let worse_by = if metric.worse() == Worse::Lower { before - now } else { now - before };
            (worse_by > allowed).then_some(worse_by / allowed)?
        }
    };
    Some(match family {
        None if OUTAGES.contains(metric) => Severity::Outage,
        None if HEADLINE.contains(metric) => Severity::Headline(times_allowed),
        _ => Severity::Detail(times_allowed),
    })
}

/// What was found, and what was expected.
fn describe(Line { measure, value: before, .. }: &Line, now: Option<f64>) -> [String; 2] {
    let change =
        |now: f64| if *before > 0.0 { format!(" ({:+.1}%)", 100.0 * (now / before - 1.0)) } else { String::new() };
    let found = now.map_or("undefined".to_owned(), |now| show_apart(measure, now, *before) + &change(now));
    [found, format!("the baseline has {}", show_apart(measure, *before, now.unwrap_or(*before)))]
}

/// In human units, unless those would hide that it is not `other`.
fn show_apart(measure: &Measure, value: f64, other: f64) -> String {
    let [shown, other_shown] = [value, other].map(|value| human(measure.metric.unit(), value));
    if shown == other_shown && value != other { rounded(measure.metric, value).to_string() } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(metric: Metric, value: f64, floor: Option<f64>, now: Option<f64>) -> bool {
        failure(&Line { measure: metric.into(), value, floor }, now, 0.05).is_none()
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
