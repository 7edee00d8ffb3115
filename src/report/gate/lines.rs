//! Each check in words.

use serde::Serialize;

use crate::analysis::Group;
use crate::experiment::{Case, Failure, Judged, Measure, Test, rounded};
use crate::metrics::{Metric, human};
use crate::report::words;

#[derive(Serialize)]
pub(super) struct CheckLine {
    /// Such as `demo/redis-7.2/combined`.
    pub run: String,
    pub measure: String,
    pub found: String,
    /// Such as `the baseline has 120 ms` or `it must be <=5 ms`.
    pub expected: String,
    pub passed: bool,
    #[serde(skip)]
    pub failure: Option<Failure>,
}

impl CheckLine {
    pub(super) fn new(run: &str, &Case { ref test, failure }: &Case, group: Group) -> Self {
        let [measure, found, expected] = match *test {
            Test::Term { ref term, is_unsupported, scale_error } => {
                let mut found = show_apart(&term.measure, term.measure.of(group), term.bound);
                if group.has(Metric::Overloaded) {
                    found += " on an overloaded server";
                } else if is_unsupported {
                    let error = scale_error.map(|error| format!(" ±{:.0}%", (100.0 * error).ceil()));
                    found += &format!("{} on a run that cannot support it", error.unwrap_or_default());
                } else {
                    found += &words::lacking_room(term, group);
                }
                let bound = human(term.measure.metric.unit(), term.bound);
                [format!("{} (required)", term.measure), found, format!("it must be {}{bound}", term.sign)]
            }
            Test::Figure { ref measure, before, now } => {
                let change =
                    now.filter(|_| before > 0.0).map(|now| format!(" ({:+.1}%)", 100.0 * (now / before - 1.0)));
                let expected = format!("the baseline has {}", show_apart(measure, Some(before), now.unwrap_or(before)));
                [measure.to_string(), show_apart(measure, now, before) + &change.unwrap_or_default(), expected]
            }
            Test::NewDoubt => ["the run", "in doubt", "the baseline's was not"].map(String::from),
        };
        Self { run: run.to_owned(), measure, found, expected, passed: failure.is_none(), failure }
    }

    pub(super) fn describe(&self) -> String {
        format!("{} is {}; {}", self.measure, self.found, self.expected)
    }
}

/// In human units, unless those would hide that it is not `other`.
fn show_apart(measure: &Measure, value: Option<f64>, other: f64) -> String {
    let shown = words::figure(measure, value);
    let hidden = value.filter(|&value| value != other && shown == words::figure(measure, Some(other)));
    hidden.map_or(shown, |value| rounded(measure.metric, value).to_string())
}

pub(super) fn warnings(judged: &Judged, group: Group) -> impl Iterator<Item = String> {
    let length = judged.other_length.map(|(then, lasts)| {
        format!("it lasts {lasts} s, but the baseline's run lasted {then} s, so their figures may not compare")
    });
    let families = judged
        .ungated_families
        .iter()
        .map(|name| format!("the family `{name}` is not in the baseline; add it with --update"));
    let of_checks = length.into_iter().chain(families).chain(judged.caveats.iter().map(words::caveat));
    let of_runs = words::warnings(group.0).into_iter().map(move |it| format!("{}: {it}", group.first().varied[0]));
    of_checks.map(|warning| format!("{}: {warning}", judged.name)).chain(of_runs)
}
