//! The CI gate: workloads against a baseline and against absolute terms.

mod baseline;

use std::path::Path;

use super::requirement::{Measure, Requirement};
use super::{Executor, Run};
use crate::analysis::{Group, Row};
use crate::error::{Problem, Result, excerpt};
use crate::expiry::StrategyKind;
use crate::metrics::{Figures, Metric, Worse};
use crate::report::{Case, Findings, Gate, exact};
use crate::workload::Workload;
use baseline::Baseline;

const MOST_RUNS: usize = 100_000;

/// What to do with a baseline file.
#[derive(Clone, Copy)]
pub(crate) enum BaselineUse<'a> {
    /// A measure may be worse by this share.
    Compare {
        path: &'a Path,
        tolerance: f64,
    },
    Update {
        path: &'a Path,
    },
}

/// A check whose workloads, terms and baseline are all in order.
pub(crate) struct Check<'a> {
    workloads: Vec<(&'a Workload, Vec<StrategyKind>)>,
    requirements: &'a [Requirement],
    baseline: Option<(BaselineUse<'a>, Baseline)>,
}

impl<'a> Check<'a> {
    pub(crate) fn plan(
        workloads: &'a [Workload],
        requirements: &'a [Requirement],
        baseline: Option<BaselineUse<'a>>,
    ) -> Result<Self> {
        for (index, workload) in workloads.iter().enumerate() {
            if workloads[..index].iter().any(|other| other.name == workload.name) {
                let what = format!("two workloads are named `{}`", excerpt(&workload.name));
                return Err(Problem::new(what, "rename one file: results go by the name").at("check"));
            }
            if baseline.is_none() && !requirements.iter().any(|term| term.measure.applies_to(workload)) {
                requirements.iter().try_for_each(|term| term.measure.check_family(workloads))?;
                let fix = "give --baseline FILE, or a --require term that applies to it";
                return Err(Problem::new("there is nothing to check it against", fix).at(&workload.name));
            }
        }
        requirements.iter().try_for_each(|term| term.measure.check_family(workloads))?;
        let read = |used: BaselineUse<'a>| match used {
            BaselineUse::Update { path } if !path.exists() => Ok((used, Baseline::default())),
            BaselineUse::Update { path } | BaselineUse::Compare { path, .. } => {
                Baseline::read(path).map(|file| (used, file))
            }
        };
        let with_strategies = |workload: &'a Workload| Ok((workload, gated_strategies(workload)?));
        let workloads = workloads.iter().map(with_strategies).collect::<Result<_>>()?;
        let check = Self { workloads, requirements, baseline: baseline.map(read).transpose()? };
        if check.runs().nth(MOST_RUNS).is_some() {
            return Err(
                Problem::new(format!("it is over the limit of {MOST_RUNS} runs"), "use fewer seeds").at("check")
            );
        }
        if let Some((BaselineUse::Compare { path, .. }, baseline)) = &check.baseline {
            let mut names =
                check.runs().map(|run| run_name(&run.workload.name, run.setup.model.name, &run.strategy.name));
            if let Some(name) = names.find(|name| baseline.get(name, None).is_none()) {
                let problem =
                    Problem::new(format!("the baseline has no figures for `{name}`"), "add them with --update");
                return Err(problem.at(path.display()));
            }
        }
        Ok(check)
    }

    fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        self.workloads.iter().flat_map(|(workload, strategies)| Run::all(workload, strategies))
    }

    /// Makes the runs, judges them, and writes the baseline if that was asked for.
    pub(crate) fn run(self, executor: &Executor) -> Result<(Findings, Gate)> {
        let runs: Vec<Run> = self.runs().collect();
        executor.expect(runs.len());
        let rows = executor.execute(&runs, |index, measured| {
            let workload = runs[index].workload;
            Ok(Row { varied: vec![workload.name.clone()], ..Row::of(workload, &measured) })
        })?;
        let (mut cases, mut warnings) = (Vec::new(), Vec::new());
        for group in Group::all(&rows) {
            if let Some((BaselineUse::Compare { tolerance, .. }, baseline)) = &self.baseline {
                cases.extend(against_baseline(group, baseline, *tolerance, &mut warnings));
            }
            cases.extend(self.against_terms(group, &mut warnings));
            let name = &group.first().varied[0];
            warnings.extend(crate::analysis::warnings(group.0).iter().map(|warning| format!("{name}: {warning}")));
        }
        let gate = Gate(cases);
        let mut verdict = Vec::from_iter((!gate.0.is_empty()).then(|| gate.verdict()));
        if let Some((BaselineUse::Update { path }, mut baseline)) = self.baseline {
            Group::all(&rows).into_iter().for_each(|group| baseline.record(&name_of(group), group));
            baseline.write(path)?;
            verdict.push(format!("Wrote the baseline to {}.", path.display()));
        }
        warnings.dedup();
        let names: Vec<&str> = self.workloads.iter().map(|(workload, _)| workload.name.as_str()).collect();
        let about = Findings::about(format!("check: {}", names.join(", ")), vec!["workload".to_owned()], rows);
        Ok((Findings { verdict, advice: gate.lines(), warnings, ..about }, gate))
    }

    fn against_terms(&self, group: Group, warnings: &mut Vec<String>) -> Vec<Case> {
        let is_of_group = |workload: &Workload| workload.name == group.first().varied[0];
        let applies = |term: &&Requirement| {
            self.workloads.iter().any(|(workload, _)| is_of_group(workload) && term.measure.applies_to(workload))
        };
        let case = |term: &Requirement| {
            let (measure, passed) = (&term.measure, term.is_met(group));
            if passed && measure.is_lower_bound(group) {
                warnings.push(format!(
                    "{}: {measure} is only a lower bound, as keys were still stale at the end",
                    name_of(group)
                ));
            }
            let found = measure.of(group).map_or("undefined".to_owned(), |value| figure(measure.metric, value));
            Case {
                run: name_of(group),
                measure: format!("{measure} (required)"),
                expected: format!("it must be {}", term.condition()),
                found: found + if group.has(Metric::Overloaded) { " on an overloaded server" } else { "" },
                passed,
            }
        };
        self.requirements.iter().filter(applies).map(case).collect()
    }
}

/// Unless others are named, what a real server does: `lazy` would fail any useful term.
fn gated_strategies(workload: &Workload) -> Result<Vec<StrategyKind>> {
    if workload.names_strategies() {
        return StrategyKind::chosen(&workload.strategies);
    }
    Ok(vec![StrategyKind::named(StrategyKind::REAL)?])
}

fn run_name(workload: &str, model: &str, strategy: &str) -> String {
    format!("{workload}/{model}/{strategy}")
}

fn name_of(group: Group) -> String {
    let row = group.first();
    run_name(&row.varied[0], &row.model, &row.strategy)
}

/// As the baseline holds it. A flag is the share of seeds that raised it.
fn rounded(metric: Metric, value: f64) -> f64 {
    exact(metric.unit(), Some(value)).parse().unwrap_or(value)
}

fn figure(metric: Metric, value: f64) -> String {
    rounded(metric, value).to_string()
}

fn against_baseline(group: Group, baseline: &Baseline, tolerance: f64, warnings: &mut Vec<String>) -> Vec<Case> {
    let run = name_of(group);
    let mut cases = Vec::new();
    for family in [None].into_iter().chain(group.first().families.iter().map(|family| Some(family.name.as_str()))) {
        let Some(before) = baseline.get(&run, family) else {
            warnings.push(format!(
                "{run}: the family `{}` is not in the baseline; add it with --update",
                family.unwrap_or("")
            ));
            continue;
        };
        let now = group.means(family);
        let [then, lasts] = [before, &now].map(|figures| {
            figures.get(Metric::SimulatedSeconds).map(|seconds| figure(Metric::SimulatedSeconds, seconds))
        });
        if let Some((then, lasts)) = then.zip(lasts).filter(|(then, lasts)| then != lasts) {
            warnings.push(format!(
                "{run}: it lasts {lasts} s, but the baseline's run lasted {then} s, so their figures may not compare"
            ));
        }
        for &metric in Metric::ALL {
            let measure = Measure { family: family.map(String::from), metric }.to_string();
            cases.extend(judge(metric, before, &now, tolerance).map(|(expected, found, passed)| Case {
                run: run.clone(),
                measure,
                expected,
                found,
                passed,
            }));
        }
    }
    cases
}

/// What was expected, what was found, and whether that passes. `None` for a measure that is not gated.
fn judge(metric: Metric, before: &Figures, now: &Figures, tolerance: f64) -> Option<(String, String, bool)> {
    let before = before.get(metric)?;
    let expected = format!("the baseline has {before}");
    let Some(now) = now.get(metric).map(|now| rounded(metric, now)) else {
        // A time that is no longer defined, such as that of fast cycles, is one that no longer happens.
        return (metric.worse() == Worse::Lower).then(|| (expected, "undefined".to_owned(), false));
    };
    let passed = match metric.worse() {
        Worse::Higher => now <= before * (1.0 + tolerance),
        Worse::Lower => now >= before * (1.0 - tolerance),
        Worse::Neither => return None,
    };
    let change = if before > 0.0 { format!(" ({:+.1}%)", 100.0 * (now / before - 1.0)) } else { String::new() };
    Some((expected, format!("{now}{change}"), passed))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(metric: Metric, before: f64, now: Option<f64>) -> Option<bool> {
        let [mut then, mut later] = [Figures::default(), Figures::default()];
        then.set(metric, before);
        later.set(metric, now);
        judge(metric, &then, &later, 0.05).map(|(.., passed)| passed)
    }

    #[test]
    fn each_measure_is_gated_in_its_own_direction() {
        assert_eq!(
            [10.0, 104.0, 106.0].map(|now| passes(Metric::StaleBytesMean, 100.0, Some(now))),
            [true, true, false].map(Some)
        );
        assert_eq!([0.4, 0.49, 0.9].map(|now| passes(Metric::HitRatio, 0.5, Some(now))), [false, true, true].map(Some));
        assert_eq!(passes(Metric::Overloaded, 0.0, Some(1.0)), Some(false));
        assert_eq!(passes(Metric::HitRatio, 0.5, None), Some(false));
        assert_eq!(passes(Metric::Requests, 1.0, Some(9.0)), None);
    }
}
