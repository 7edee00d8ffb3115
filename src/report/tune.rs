//! What both of `tune`'s searches tell the user: the trials that matter, side by side.

mod front;
mod least;
mod search;

pub(crate) use least::write_least;
pub(crate) use search::write_tuning;

use super::comparison::side_by_side;
use super::words::{self, changes};
use super::{Chart, Findings, OutputFolder, Series, Table, command_line, memory_chart, run_charts};
use crate::analysis::{Group, Row};
use crate::error::Result;
use crate::experiment::{AS_IS, Outcome, Tried, Workaround};
use crate::metrics::{Metric, Role};

/// The trials that a verdict speaks of, each with its heading.
struct Shown<'a> {
    tried: &'a Tried,
    trials: Vec<(&'static str, usize)>,
}

fn flag(name: &str, value: impl ToString) -> [String; 2] {
    [name.to_owned(), value.to_string()]
}

impl<'a> Shown<'a> {
    fn new(tried: &'a Tried, alternatives: &[usize]) -> Self {
        let other = match tried.outcome {
            Outcome::Change(index) => Some(("after", index)),
            Outcome::Unmet(index) if index != AS_IS => Some(("nearest", index)),
            _ => None,
        };
        let instead = alternatives.iter().map(|&index| match tried.trials[index].candidate.workarounds[0] {
            Workaround::Jitter { .. } => ("jitter instead", index),
            Workaround::OwnDatabase { .. } => ("own db instead", index),
            Workaround::Scan { .. } => ("SCAN instead", index),
        });
        let first = (if other.is_some() { "before" } else { "now" }, AS_IS);
        Self { tried, trials: [first].into_iter().chain(other).chain(instead).collect() }
    }

    /// Such as "`hit_ratio>=0.9` is missed with 85%".
    fn missed_terms(&self, group: Group) -> String {
        let missed = self.tried.goal.requirements.iter().filter(|term| !term.is_met(group));
        let missed = missed.map(|term| {
            let found = words::figure(&term.measure, term.measure.of(group));
            format!("`{term}` is missed with {found}{}", words::lacking_room(term, group))
        });
        let overload = group.has(Metric::Overloaded).then(|| "the server is overloaded".to_owned());
        missed.chain(overload).collect::<Vec<_>>().join(" and ")
    }

    /// Adds what any search has to say to one search's `own`, and writes the results. `flags` ask for that search.
    fn write(&self, own: Findings, mut flags: Vec<[String; 2]>, folder: &OutputFolder) -> Result<Findings> {
        let Tried { subject, goal, workload, columns, trials, .. } = self.tried;
        let rows: Vec<Row> = self.trials.iter().flat_map(|&(_, index)| trials[index].latest().0).cloned().collect();
        let of_runs = Findings::about(words::title(workload), columns.clone(), rows);
        let (as_is, chosen) = (trials[AS_IS].latest(), &trials[self.tried.choice().unwrap_or(AS_IS)]);
        let (mut verdict, causes) = (own.verdict, crate::diagnosis::causes(as_is));
        let new_doubts = words::doubts_of(chosen.latest()).into_iter().filter(|doubt| !causes.contains(doubt));
        verdict.extend(new_doubts.map(|doubt| format!("With that change: {}", words::told(&doubt))));
        verdict.extend((!causes.is_empty()).then(|| "As it is now:".to_owned()));
        let caveats = goal.caveats(chosen.latest()).iter().map(words::caveat).collect();
        let sets =
            chosen.candidate.assignments().into_iter().flat_map(|(key, it)| flag("--set", format!("{key}={it}")));
        let how_to_run = self.tried.choice().map(|_| format!("to run the choice, add `{}`", command_line(sets)));
        flags.extend(goal.requirements.iter().map(|term| flag("--require", term)));
        flags.extend((subject.strategy.role != Role::Real).then(|| flag("--strategy", &subject.strategy.name)));
        let command = format!("ttlsim tune workload.toml {}", command_line(flags.concat()));
        let findings = Findings {
            title: of_runs.title,
            verdict,
            causes: Some(causes),
            advice: if own.advice.is_empty() { changes::config_lines(&chosen.candidate) } else { own.advice },
            warnings: [of_runs.warnings, own.warnings, caveats].concat(),
            notes: [of_runs.notes, own.notes, Vec::from_iter(how_to_run)].concat(),
            tables: [own.tables, vec![self.table()]].concat(),
            charts: [own.charts, self.charts()].concat(),
            replay: Some((subject.workload.resolved_toml(), command)),
            varied: of_runs.varied,
            rows: trials.iter().flat_map(|trial| trial.rows()).collect(),
            ..own
        };
        let series = trials.iter().flat_map(|trial| trial.fresh.iter().zip(&trial.fresh_runs));
        findings.write_with(folder, |staging| findings.stage_series(staging, series))?;
        Ok(findings)
    }

    fn table(&self) -> Table {
        let trials = self.trials.iter().map(|&(_, index)| &self.tried.trials[index]);
        let all_fresh = trials.clone().all(|trial| !trial.fresh.is_empty());
        let groups: Vec<Group> = trials.map(|trial| trial.latest()).collect();
        let title = if all_fresh { "Confirmed on fresh seeds" } else { "As the search measured them" };
        Table { title: title.to_owned(), ..side_by_side(self.trials.iter().map(|it| it.0.into()).collect(), &groups) }
    }

    /// The plots of `run`, for those that were confirmed.
    fn charts(&self) -> Vec<Chart> {
        const COLOURS: [usize; 5] = [1, 0, 2, 3, 4];
        let trials = self.trials.iter().map(|&(_, index)| &self.tried.trials[index]).zip(COLOURS);
        let series: Vec<Series> = trials
            .filter(|(trial, _)| !trial.fresh_runs.is_empty())
            .map(|(it, colour)| Series { name: changes::name(&it.candidate), remark: "", colour, runs: &it.fresh_runs })
            .collect();
        let Some(first) = series.first() else { return Vec::new() };
        let subtitle = format!("{}: on fresh seeds", self.tried.workload.name);
        let memory = memory_chart(&subtitle, &series, first, self.tried.trials[AS_IS].latest().first().maxmemory());
        [vec![memory], run_charts(&subtitle, &series)].concat()
    }
}
