//! What `tune` tells the user.

use super::goal::{HARMLESS_P99_US, TRADE_OFF, pareto_front};
use super::search::{AS_IS, Search, Trial};
use super::{Outcome, Tuning};
use crate::analysis::{self, Group, label};
use crate::experiment::compare::describe;
use crate::experiment::requirement::Measure;
use crate::metrics::{Metric, Unit, human};
use crate::report::{self, Axis, Chart, Findings, Line, Scale, Series, Stroke, Table, command_line};
use crate::workload::family_path;

struct Advice<'a> {
    tuning: &'a Tuning,
    search: &'a Search<'a>,
    trials: &'a [Trial],
    outcome: Outcome,
    /// A paced SCAN that helps, other than the choice.
    remedy: Option<usize>,
}

pub(super) fn findings(tuning: &Tuning, search: &Search, outcome: Outcome, remedy: Option<usize>) -> Findings {
    let trials = &search.trials[..];
    let holds = |&index: &usize| tuning.wishes.goal.is_met(trials[index].latest()) && outcome != Outcome::Change(index);
    let advice = Advice { tuning, search, trials, outcome, remedy: remedy.filter(holds) };
    let rows = trials.iter().flat_map(|trial| trial.searched.iter().chain(&trial.fresh)).cloned().collect();
    let mut findings = Findings::about(describe(&tuning.base), tuning.space.columns(), rows);
    let shown = advice.shown();
    let shown_rows: Vec<_> = shown.iter().flat_map(|&(_, index)| trials[index].latest().0).cloned().collect();
    findings.warnings = [analysis::warnings(&shown_rows), advice.warnings()].concat();
    findings.notes.extend(advice.notes());
    findings.verdict = advice.verdict();
    findings.advice = advice.lines();
    let front = pareto_front(trials);
    findings.tables = vec![advice.front_table(&front), advice.before_and_after()];
    findings.details = report::families(trials[AS_IS].latest()).into_iter().collect();
    findings.charts =
        [TRADE_OFF[1], TRADE_OFF[2]].map(|cost| advice.front_chart(&front, cost, &findings.title)).to_vec();
    let series = shown.iter().enumerate().map(|(order, &(_, index))| Series {
        label: advice.name(index),
        colour: [1, 0, 2][order],
        runs: &trials[index].fresh_runs,
    });
    let series: Vec<Series> = series.filter(|series| !series.runs.is_empty()).collect();
    if !series.is_empty() {
        findings.charts.extend(report::run_charts(&format!("{}: on fresh seeds", tuning.base.name), &series));
    }
    findings
}

impl Advice<'_> {
    fn name(&self, index: usize) -> String {
        self.tuning.space.name(&self.trials[index].candidate)
    }

    /// The trials to set side by side, each with its heading.
    fn shown(&self) -> Vec<(&'static str, usize)> {
        let other = match self.outcome {
            Outcome::Change(index) => Some(("after", index)),
            Outcome::Unmet(index) if index != AS_IS => Some(("nearest", index)),
            _ => None,
        };
        let first = if other.is_some() { "before" } else { "now" };
        [Some((first, AS_IS)), other, self.remedy.map(|index| ("SCAN instead", index))].into_iter().flatten().collect()
    }

    fn figure(&self, measure: &Measure, index: usize) -> String {
        measure
            .of(self.trials[index].latest())
            .map_or("undefined".to_owned(), |value| human(measure.metric.unit(), value))
    }

    /// Such as `takes stale memory from 9 MiB to 2 MiB, and leaves client p99 at 1 ms`: the goal's measures and the trade-off.
    fn effect(&self, index: usize) -> String {
        let mut measures: Vec<Measure> = Vec::new();
        for measure in self.tuning.wishes.goal.measures().cloned().chain(TRADE_OFF.map(Measure::from)) {
            if !measures.contains(&measure) && measure.of(self.trials[AS_IS].latest()).is_some() {
                measures.push(measure);
            }
        }
        let (mut moved, mut still) = (Vec::new(), Vec::new());
        for measure in &measures {
            match (self.figure(measure, AS_IS), self.figure(measure, index)) {
                (before, after) if before == after => still.push(format!("{} at {before}", words(measure))),
                (before, after) => moved.push(format!("{} from {before} to {after}", words(measure))),
            }
        }
        let clauses = [("takes", moved), ("leaves", still)].into_iter().filter(|(_, list)| !list.is_empty());
        clauses.map(|(verb, list)| format!("{verb} {}", list.join(", "))).collect::<Vec<_>>().join(", and ")
    }

    fn verdict(&self) -> Vec<String> {
        let goal = &self.tuning.wishes.goal;
        let mut verdict = vec![match self.outcome {
            Outcome::Change(index) => format!("Use `{}`: it {}.", self.name(index), self.effect(index)),
            Outcome::Keep => format!(
                "Change nothing: of what was tried{}, nothing lowers {} by enough to matter and to trust.",
                if goal.requirements.is_empty() { "" } else { " that meets the terms" },
                words(&goal.objective)
            ),
            Outcome::Unmet(index) => {
                let nearest = self.trials[index].latest();
                let missed = goal.requirements.iter().filter(|term| !term.is_met(nearest));
                let mut missed: Vec<String> = missed
                    .map(|term| format!("`{term}` is missed with {}", self.figure(&term.measure, index)))
                    .collect();
                missed.extend(nearest.has(Metric::Overloaded).then(|| "the server is overloaded".to_owned()));
                format!(
                    "Nothing that was tried meets the terms. The nearest is `{}`, where {}.",
                    self.name(index),
                    missed.join(" and ")
                )
            }
        }];
        verdict.extend(analysis::diagnose(self.trials[AS_IS].latest()).map(|why| format!("As it is, {why}")));
        verdict.extend(self.remedy.map(|index| {
            format!("With no setting changed, a client's `{}` {}.", self.name(index), self.effect(index))
        }));
        verdict
    }

    fn lines(&self) -> Vec<String> {
        let Outcome::Change(index) = self.outcome else { return Vec::new() };
        self.tuning.space.config_lines(&self.trials[index].candidate)
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.search.untried > 0 {
            warnings.push(format!("the time budget left {} candidates untried", self.search.untried));
        }
        if self.search.fresh_seeds.as_ref().is_some_and(Vec::is_empty) {
            warnings.push("the time budget left no time to confirm this on fresh seeds".to_owned());
        }
        let chosen = self.trials[if let Outcome::Change(index) = self.outcome { index } else { AS_IS }].latest();
        let bounded = self.tuning.wishes.goal.measures().filter(|measure| measure.is_lower_bound(chosen));
        warnings.extend(
            bounded.map(|measure| format!("{measure} is only a lower bound, as keys were still stale at the end")),
        );
        warnings
    }

    fn notes(&self) -> Vec<String> {
        let (goal, space, as_is) = (&self.tuning.wishes.goal, &self.tuning.space, self.trials[AS_IS].group());
        let mut notes = vec![format!(
            "{} candidates were run, and {} dropped because one of their values did no good alone",
            self.trials.len(),
            self.search.dropped
        )];
        if goal.spares_clients
            && self.trials.iter().any(|trial| trial.group().mean(Metric::RequestP99) > Some(HARMLESS_P99_US))
        {
            let bound = human(Unit::Micros, HARMLESS_P99_US);
            notes.push(format!(
                "client p99 above {bound} counted before memory; --minimize and --require set your own goal"
            ));
        }
        let scanned = self.trials.iter().any(|trial| trial.candidate.scan.is_some());
        if scanned && goal.best_remedy(self.trials).is_none() {
            notes.push("a paced SCAN was tried, and is no remedy here".to_owned());
        }
        let jitter_tried = self.tuning.wishes.varied.iter().any(|dimension| dimension.key.ends_with("jitter"));
        if let Some((family, _)) = analysis::largest_holder(as_is).filter(|_| as_is.first().stale_share_at_limit >= 0.5)
            && !jitter_tried
            && self.tuning.base.families.iter().any(|known| known.name == family)
        {
            let flag = command_line(["--vary", &family_path(family, "ttl-jitter=10s,1m")]);
            notes.push(format!("if deadlines come in bursts, jitter needs no setting; measure it with `{flag}`"));
        }
        if let Outcome::Change(index) = self.outcome {
            let assignments = space.assignments(&self.trials[index].candidate);
            let flags = assignments.iter().flat_map(|(key, value)| ["--set".to_owned(), format!("{key}={value}")]);
            notes.push(format!("to run the choice, add `{}`", command_line(flags)));
        }
        notes
    }

    fn front_table(&self, front: &[usize]) -> Table {
        const MOST_ROWS: usize = 12;
        let marked = |index: &usize| self.shown().iter().any(|(_, shown)| shown == index);
        let stride = front.len().div_ceil(MOST_ROWS).max(1);
        let listed = front
            .iter()
            .enumerate()
            .filter(|(rank, index)| rank % stride == 0 || rank + 1 == front.len() || marked(index));
        let row = |(_, &index): (usize, &usize)| {
            let name = self.name(index) + if self.outcome == Outcome::Change(index) { " *" } else { "" };
            [vec![name], TRADE_OFF.map(|metric| self.trials[index].group().show(metric)).to_vec()].concat()
        };
        let legend = [
            front.iter().any(|&index| self.outcome == Outcome::Change(index)).then(|| "* The choice.".to_owned()),
            (stride > 1).then(|| format!("A sample of the {} on the front; summary.csv has all.", front.len())),
        ];
        Table {
            title: "Pareto front: no setting that was tried beats these on all three".to_owned(),
            header: ["change"].into_iter().chain(TRADE_OFF.map(label)).map(String::from).collect(),
            rows: listed.map(row).collect(),
            text_columns: 1,
            footnote: legend.into_iter().flatten().collect::<Vec<_>>().join(" "),
        }
    }

    fn before_and_after(&self) -> Table {
        let shown = self.shown();
        // Figures from different seeds are not set side by side, unless the fresh ones are why the terms are missed.
        let all_fresh = shown.iter().all(|&(_, index)| !self.trials[index].fresh.is_empty());
        let group = |&(_, index): &(&str, usize)| {
            let trial = &self.trials[index];
            if all_fresh || self.outcome == Outcome::Unmet(index) { trial.latest() } else { trial.group() }
        };
        let groups: Vec<Group> = shown.iter().map(group).collect();
        let title = if all_fresh { "Confirmed on fresh seeds" } else { "As the search measured them" };
        Table {
            title: title.to_owned(),
            ..report::side_by_side(shown.iter().map(|&(name, _)| name.into()).collect(), &groups)
        }
    }

    fn front_chart(&self, front: &[usize], cost: Metric, subtitle: &str) -> Chart {
        let point =
            |index: usize| self.trials[index].group().mean(cost).zip(self.trials[index].group().mean(TRADE_OFF[0]));
        let dots = |name: &str, colour, indexes: &[usize]| {
            Line::new(name, colour, Stroke::Dots, indexes.iter().copied().filter_map(point).collect())
        };
        let mut lines = vec![dots("tried", 7, &Vec::from_iter(0..self.trials.len())), dots("on the front", 5, front)];
        lines.extend(
            self.shown().iter().zip([1, 6, 2]).map(|(&(heading, index), colour)| dots(heading, colour, &[index])),
        );
        let axis = |metric: Metric, along: fn(&(f64, f64)) -> f64| {
            Axis::new(label(metric), Scale::suiting(metric.unit(), lines[0].points.iter().map(along)))
        };
        let (x, y) = (axis(cost, |point| point.0), axis(TRADE_OFF[0], |point| point.1));
        let title = format!("Stale memory against {}", label(cost));
        Chart { subtitle: subtitle.to_owned(), lines, ..Chart::new(format!("front-{}", cost.name()), title, x, y) }
    }
}

fn words(measure: &Measure) -> String {
    if measure.family.is_some() { measure.to_string() } else { label(measure.metric).to_owned() }
}
