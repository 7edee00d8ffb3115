//! What `tune --least` tells the user.

use serde_json::json;

use super::Bisection;
use crate::analysis::{self, Group, Row};
use crate::experiment::compare::describe;
use crate::experiment::tune::explanation::{
    BEFORE_CAUSES, doubts, fresh_charts, missed_terms, note_on_running, side_by_side, term_warnings,
};
use crate::experiment::tune::trial::{AS_IS, Trial};
use crate::experiment::tune::wording::{effect, figure, words};
use crate::metrics::Metric;
use crate::report::{Findings, Table};

impl Bisection<'_> {
    fn name(&self, index: usize) -> String {
        let assignment = |value| format!("{}={}", self.range.key.key, self.range.show(value));
        self.trials[index].candidate.map_or("no change".to_owned(), assignment)
    }

    /// The first of its runs that misses the terms.
    fn failure(&self, index: usize) -> String {
        let trial = &self.trials[index];
        let failed = trial.searched.chunks(1).chain(trial.fresh.chunks(1)).map(Group).find(|&it| !self.goal.is_met(it));
        failed.map_or_else(String::new, |run| missed_terms(self.goal, run))
    }

    fn verdict(&self, least: Option<usize>, nearest: usize) -> Vec<String> {
        let Some(least) = least else {
            let (range, name, failure) = (self.range, self.name(nearest), self.failure(nearest));
            return vec![format!(
                "No value of `{range}` that was tried meets the terms. The nearest is `{name}`, where {failure}."
            )];
        };
        let (before, after) = (self.trials[AS_IS].latest(), self.trials[least].latest());
        let effect = effect(self.goal.requirements.iter().map(|term| &term.measure), before, after);
        let name = self.name(least);
        let mut verdict = vec![match &self.late {
            Some(late) if !late.holds(self.goal) => format!(
                "`{name}` is the least that meets the terms within this run, but that is no all-clear: {}. \
                 Search again with `--duration {}`. Within this run it {effect}.",
                late.describe(self.goal),
                late.duration
            ),
            _ => format!("The least that meets the terms is `{name}`: it {effect}."),
        }];
        verdict.push(match self.failing_below(self.value(least)) {
            Some(below) => format!("At `{}`, {}.", self.range.show(self.value(below)), self.failure(below)),
            None if self.range.low == 0.0 => "The terms are met with none.".to_owned(),
            None => "That is the low end of the range, so less may do.".to_owned(),
        });
        verdict.extend(self.is_cut_short.then(|| "The time budget ended the search, so less may do.".to_owned()));
        verdict.extend(self.trials[least].fresh.is_empty().then(|| "There was no time to confirm it.".to_owned()));
        let known = doubts(before);
        let new = doubts(after).into_iter().filter(|doubt| !known.contains(doubt));
        verdict.extend(new.map(|doubt| format!("With that value: {} {}", doubt.text, doubt.remedy)));
        verdict
    }

    fn table(&self, least: Option<usize>) -> Table {
        let mut measures: Vec<_> = self.goal.requirements.iter().map(|term| term.measure.clone()).collect();
        for metric in [Metric::StaleBytesMean, Metric::UsedMemoryMean] {
            measures.extend((!measures.contains(&metric.into())).then(|| metric.into()));
        }
        let mut tried: Vec<usize> = (AS_IS + 1..self.trials.len()).collect();
        tried.sort_by(|&a, &b| self.value(a).total_cmp(&self.value(b)));
        let row = |index: usize| {
            let value = self.range.show(self.value(index)) + if least == Some(index) { " *" } else { "" };
            let terms = match (self.passes(index), self.goal.is_met(self.trials[index].group())) {
                (true, _) => "met",
                (false, true) => "missed on a seed",
                (false, false) => "missed",
            };
            let figures = measures.iter().map(|measure| figure(measure, self.trials[index].group()));
            [value, terms.to_owned()].into_iter().chain(figures).collect()
        };
        let header = [self.range.key.key.clone(), "terms".to_owned()];
        Table {
            title: "Values that were tried".to_owned(),
            header: header.into_iter().chain(measures.iter().map(words)).collect(),
            rows: tried.into_iter().map(row).collect(),
            text_columns: 2,
            footnote: least.map_or_else(String::new, |_| "* The choice.".to_owned()),
        }
    }

    pub(super) fn findings(&self, least: Option<usize>) -> Findings {
        let (trials, full, key) = (&self.trials, &self.runner.full, &self.range.key);
        let nearest = self.goal.nearest(trials, |index| index != AS_IS).unwrap_or(trials.len() - 1);
        let shown = [("before", AS_IS), least.map_or(("nearest", nearest), |least| ("after", least))];
        let after = trials[shown[1].1].latest();
        let value = least.map(|least| self.range.show(self.value(least)));
        let shown_rows: Vec<Row> = shown.iter().flat_map(|&(_, index)| trials[index].latest().0).cloned().collect();
        let mut findings = Findings {
            verdict: self.verdict(least, nearest),
            advice: value.iter().map(|value| key.config_line(value)).collect(),
            warnings: [analysis::warnings(after.0), term_warnings(self.goal, after)].concat(),
            tables: vec![self.table(least), side_by_side(trials, &shown)],
            charts: fresh_charts(&full.name, trials, &shown, |index| self.name(index)),
            causes: Some(analysis::causes(trials[AS_IS].latest())),
            rows: trials.iter().flat_map(Trial::rows).collect(),
            ..Findings::about(describe(full), vec![key.key.clone()], shown_rows)
        };
        if findings.causes.as_ref().is_some_and(|causes| !causes.is_empty()) {
            findings.verdict.push(BEFORE_CAUSES.to_owned());
        }
        findings.notes.extend(value.iter().map(|value| note_on_running(&[(key.key.clone(), value.clone())])));
        findings.json.insert("least".into(), json!({ "key": key.key, "value": value }));
        findings
    }
}
