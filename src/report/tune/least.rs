//! What `tune --least` tells the user.

use serde::Serialize;

use super::{Shown, flag};
use crate::error::Result;
use crate::experiment::{Least, Outcome, Tried};
use crate::metrics::Metric;
use crate::report::words::{self, changes};
use crate::report::{Findings, OutputFolder, Table};
use crate::units::Bytes;

#[derive(Serialize)]
struct LeastJson<'a> {
    least: Assignment<'a>,
}

#[derive(Serialize)]
struct Assignment<'a> {
    key: &'a str,
    value: Option<&'a str>,
}

pub(crate) fn write_least(least: &Least, folder: &OutputFolder) -> Result<Findings> {
    let shown = Shown::new(&least.tried, &[]);
    let mut own = Findings { verdict: verdict(least, &shown), tables: vec![table(least)], ..Findings::default() };
    let value = least.tried.choice().map(|index| value(least, index));
    if let Some(limit) = value.and_then(|value| with_overhead(least, value)) {
        own.verdict.push(
            "That is for the keys alone, so the line for redis.conf adds the empty server and its buffers.".into(),
        );
        own.advice = vec![format!("maxmemory {}kb", limit.0.div_ceil(1024))];
    }
    own.add_json(&LeastJson { least: Assignment { key: &least.range.key.key, value } });
    shown.write(own, vec![flag("--least", &least.range)], folder)
}

/// The `maxmemory` for a real server, where the workload states no overhead and so gives it all to the keys.
fn with_overhead(least: &Least, value: &str) -> Option<Bytes> {
    let workload = &least.tried.workload;
    let of_keys =
        value.parse::<Bytes>().ok().filter(|_| least.range.key.is_maxmemory() && workload.overhead.is_none())?;
    Some(of_keys + workload.overhead_of(workload.server().model.name).total()).filter(|_| of_keys > Bytes(0))
}

fn value(least: &Least, index: usize) -> &str {
    &least.tried.trials[index].candidate.settings[0].1
}

fn verdict(least: &Least, shown: &Shown) -> Vec<String> {
    let Least { tried: Tried { goal, trials, outcome, .. }, range, .. } = least;
    let (Outcome::Change(index) | Outcome::Unmet(index)) = *outcome else { return Vec::new() };
    let name = format!("{}={}", range.key.key, value(least, index));
    let failure =
        |index: usize| goal.first_miss(&trials[index]).map_or_else(String::new, |run| shown.missed_terms(run));
    let Some(advice) = least.advice() else {
        let failure = failure(index);
        return vec![format!(
            "No value of `{range}` that was tried meets the terms. The nearest is `{name}`, where {failure}."
        )];
    };
    let effect = changes::within_the_run(&advice.effects);
    let mut verdict = vec![match &advice.late {
        Some(late) if !late.holds => format!(
            "`{name}` is the least that meets the terms within this run, but that is no all-clear: {}. \
             Search again with `--duration {}`. Within this run it {effect}.",
            changes::late_deadlines(late),
            late.duration
        ),
        _ => format!("The least that meets the terms is `{name}`: it {effect}."),
    }];
    verdict.push(match least.failing_below {
        Some(below) => format!("At `{}`, {}.", value(least, below), failure(below)),
        None if range.low == 0.0 => "The terms are met with none.".to_owned(),
        None => "That is the low end of the range, so less may do.".to_owned(),
    });
    let room = goal.requirements.iter().map(|term| term.room(trials[index].latest())).fold(0.0, f64::max);
    verdict.extend((room > 0.0).then(|| {
        format!(
            "That leaves {:.0}% of room for the error of simulated times. A real machine adds waits of its own.",
            100.0 * room
        )
    }));
    verdict.extend(least.is_cut_short.then(|| "The time budget ended the search, so less may do.".to_owned()));
    verdict.extend(trials[index].fresh.is_empty().then(|| "There was no time to confirm it.".to_owned()));
    verdict
}

fn table(least: &Least) -> Table {
    let (Tried { goal, trials, .. }, choice) = (&least.tried, least.tried.choice());
    let mut measures: Vec<_> = goal.requirements.iter().map(|term| term.measure.clone()).collect();
    for metric in [Metric::StaleBytesMean, Metric::UsedMemoryMean] {
        measures.extend((!measures.contains(&metric.into())).then(|| metric.into()));
    }
    let row = |&index: &usize| {
        let value = value(least, index).to_owned() + if choice == Some(index) { " *" } else { "" };
        let terms = match goal.first_miss(&trials[index]) {
            None => "met",
            Some(_) if goal.is_met(trials[index].group()) => "missed on a seed",
            Some(_) => "missed",
        };
        let figures = measures.iter().map(|measure| words::figure(measure, measure.of(trials[index].group())));
        [value, terms.to_owned()].into_iter().chain(figures).collect()
    };
    let header = [least.range.key.key.clone(), "terms".to_owned()];
    Table {
        title: "Values that were tried".to_owned(),
        header: header.into_iter().chain(measures.iter().map(words::measure_name)).collect(),
        rows: least.by_value.iter().map(row).collect(),
        text_columns: 2,
        footnote: choice.map_or_else(String::new, |_| "* The choice.".to_owned()),
    }
}
