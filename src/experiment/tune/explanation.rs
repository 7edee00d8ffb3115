//! What `tune` tells the user of a search.

use serde_json::{Value, json};

use super::advice::{Advice, Change};
use super::front::{Front, point_json};
use super::goal::{Goal, HARMLESS_P99_US};
use super::search::{Outcome, Search};
use super::trial::{AS_IS, Trial};
use super::wording::{figure, words};
use crate::analysis::{self, Cause, CauseKind, Group, Row};
use crate::experiment::compare::describe;
use crate::metrics::{Metric, Unit, human};
use crate::report::{self, Chart, Findings, Series, Table, command_line};

pub(super) const BEFORE_CAUSES: &str = "As it is now:";

pub(super) fn findings(search: &Search) -> Findings {
    let (advice, trials) = (Advice::of(search), &search.trials);
    let rows = trials.iter().flat_map(Trial::rows).collect();
    let title = describe(&search.runner.full);
    let shown = shown(search);
    let shown_rows: Vec<Row> = shown.iter().flat_map(|&(_, index)| trials[index].latest().0).cloned().collect();
    let chosen = Group(advice.choice.as_ref().map_or(&advice.before, |choice| &choice.after));
    let front = Front::new(search, &shown);
    let causes = analysis::causes(Group(&advice.before));
    let mut findings = Findings {
        verdict: verdict(search, &advice, &causes),
        advice: advice.choice.iter().flat_map(|choice| choice.lines.clone()).collect(),
        warnings: [analysis::warnings(&shown_rows), advice.warnings.clone(), term_warnings(search.goal, chosen)]
            .concat(),
        notes: [Findings::about(String::new(), Vec::new(), shown_rows).notes, notes(search, &advice)].concat(),
        tables: vec![front.table(), side_by_side(trials, &shown)],
        details: report::families(Group(&advice.before)).into_iter().collect(),
        charts: front.charts(&title),
        causes: Some(causes),
        title,
        varied: search.columns.clone(),
        rows,
        ..Findings::default()
    };
    let name = |index: usize| search.space.name(&trials[index].candidate);
    findings.charts.extend(fresh_charts(&search.runner.full.name, trials, &shown, name));
    let change_json = |change: &Change| {
        let mut point = point_json(&change.name, &change.assignments, Group(&change.after));
        point["needs_setting"] = json!(change.needs_setting);
        point["advice"] = json!(change.lines);
        point
    };
    findings.json.insert("choice".into(), advice.choice.as_ref().map_or(Value::Null, change_json));
    findings.json.insert("alternatives".into(), advice.alternatives.iter().map(change_json).collect());
    findings.json.insert("front".into(), front.to_json());
    findings
}

/// The trials to set side by side, each with its heading.
fn shown(search: &Search) -> Vec<(&'static str, usize)> {
    let other = match search.outcome {
        Outcome::Change(index) => Some(("after", index)),
        Outcome::Unmet(index) if index != AS_IS => Some(("nearest", index)),
        _ => None,
    };
    let heading = |index: usize| Some((search.trials[index].candidate.sole_remedy()?.heading(), index));
    let first = (if other.is_some() { "before" } else { "now" }, AS_IS);
    [first].into_iter().chain(other).chain(search.alternatives.iter().copied().filter_map(heading)).collect()
}

fn verdict(search: &Search, advice: &Advice, causes: &[Cause]) -> Vec<String> {
    let goal = search.goal;
    let is_in_doubt = causes.iter().any(|cause| cause.kind == CauseKind::CannotTell);
    let mut verdict = match search.outcome {
        Outcome::Change(_) => Vec::new(),
        Outcome::Keep if search.trials.len() == 1 && !search.untried.is_empty() => {
            vec!["No advice: the time budget ended before any change was tried.".to_owned()]
        }
        Outcome::Keep => vec![format!(
            "Change nothing{}: of what was tried{}, nothing lowers {} by enough to matter and to trust.",
            if is_in_doubt { " on the strength of this run, which is no all-clear" } else { "" },
            if goal.requirements.is_empty() { "" } else { " that meets the terms" },
            words(&goal.objective)
        )],
        Outcome::Unmet(index) => {
            let trial = &search.trials[index];
            let (name, missed) = (search.space.name(&trial.candidate), missed_terms(goal, trial.latest()));
            vec![format!("Nothing that was tried meets the terms. The nearest is `{name}`, where {missed}.")]
        }
    };
    verdict.extend(advice.sentences());
    if advice.choice.is_some() && search.fresh_seeds.as_ref().is_some_and(Vec::is_empty) {
        verdict.push("This is not confirmed: the time budget ended first.".to_owned());
    }
    let after = advice.choice.iter().flat_map(|choice| doubts(Group(&choice.after)));
    verdict.extend(after.filter(|doubt| !causes.contains(doubt)).map(|it| format!("With that change: {}", it.text)));
    verdict.extend((!causes.is_empty()).then(|| BEFORE_CAUSES.to_owned()));
    verdict
}

/// Why these runs cannot support an answer.
pub(super) fn doubts(group: Group) -> Vec<Cause> {
    analysis::causes(group).into_iter().filter(|cause| cause.kind == CauseKind::CannotTell).collect()
}

/// Such as "`hit_ratio>=0.9` is missed with 85%".
pub(super) fn missed_terms(goal: &Goal, group: Group) -> String {
    let missed = goal.requirements.iter().filter(|term| !term.is_met(group));
    let missed = missed.map(|term| format!("`{term}` is missed with {}", figure(&term.measure, group)));
    let overload = group.has(Metric::Overloaded).then(|| "the server is overloaded".to_owned());
    missed.chain(overload).collect::<Vec<_>>().join(" and ")
}

pub(super) fn term_warnings(goal: &Goal, chosen: Group) -> Vec<String> {
    let of_terms = goal.requirements.iter().filter_map(|term| term.caveat(chosen));
    let mut warnings: Vec<String> = goal.objective.caveat(chosen).into_iter().chain(of_terms).collect();
    warnings.dedup();
    warnings
}

/// The flags that make a run with these changes.
pub(super) fn note_on_running(assignments: &[(String, String)]) -> String {
    let flags = assignments.iter().flat_map(|(key, value)| ["--set".to_owned(), format!("{key}={value}")]);
    format!("to run the choice, add `{}`", command_line(flags))
}

fn notes(search: &Search, advice: &Advice) -> Vec<String> {
    let trials = &search.trials;
    let searched = trials[AS_IS].searched.as_slice();
    let length = human(Unit::Seconds, Group(searched).mean(Metric::SimulatedSeconds).unwrap_or(0.0));
    let scale = Group(searched).mean(Metric::Scale).filter(|&scale| scale > 1.0);
    let mut notes = vec![match (&search.correction, scale) {
        (None, _) => format!("{} candidates were run", trials.len()),
        (Some(_), None) => format!("{} candidates were ranked on runs of {length}", trials.len()),
        (Some(_), Some(scale)) => {
            format!("{} candidates were ranked on runs of {length} at scale {scale}", trials.len())
        }
    }];
    let is_slow = |trial: &Trial| trial.group().mean(Metric::RequestP99Worst) > Some(HARMLESS_P99_US);
    if search.goal.spares_clients && trials.iter().any(is_slow) {
        let bound = human(Unit::Micros, HARMLESS_P99_US);
        notes.push(format!(
            "client p99 above {bound} in any window counted before memory; --minimize and --require set your own goal"
        ));
    }
    for kind in search.remedies.chunk_by(|a, b| a.is_same_kind(b)) {
        let tried = trials.iter().rfind(|trial| trial.candidate.sole_remedy().is_some_and(|it| kind.contains(it)));
        if let Some(trial) = tried.filter(|_| search.goal.best_remedy(trials, &kind[0]).is_none()) {
            notes.push(format!("`{}` was tried, and is no remedy here", search.space.name(&trial.candidate)));
        }
    }
    notes.extend(advice.choice.iter().map(|choice| note_on_running(&choice.assignments)));
    notes
}

pub(super) fn side_by_side<C>(trials: &[Trial<C>], shown: &[(&str, usize)]) -> Table {
    let all_fresh = shown.iter().all(|&(_, index)| !trials[index].fresh.is_empty());
    let groups: Vec<Group> = shown.iter().map(|&(_, index)| trials[index].latest()).collect();
    let title = if all_fresh { "Confirmed on fresh seeds" } else { "As the search measured them" };
    Table {
        title: title.to_owned(),
        ..report::side_by_side(shown.iter().map(|&(heading, _)| heading.into()).collect(), &groups)
    }
}

/// The plots of `run`, for those of the shown trials that were confirmed.
pub(super) fn fresh_charts<C>(
    workload: &str,
    trials: &[Trial<C>],
    shown: &[(&str, usize)],
    name: impl Fn(usize) -> String,
) -> Vec<Chart> {
    const COLOURS: [usize; 5] = [1, 0, 2, 3, 4];
    let confirmed = shown.iter().zip(COLOURS).filter(|&(&(_, index), _)| !trials[index].fresh_runs.is_empty());
    let series =
        confirmed.map(|(&(_, index), colour)| Series { label: name(index), colour, runs: &trials[index].fresh_runs });
    let series: Vec<Series> = series.collect();
    let Some(first) = series.first() else { return Vec::new() };
    let subtitle = format!("{workload}: on fresh seeds");
    let memory = report::memory_chart(&subtitle, &series, first, trials[AS_IS].latest().first().maxmemory());
    [vec![memory], report::run_charts(&subtitle, &series)].concat()
}
