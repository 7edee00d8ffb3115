//! The CI gate: workloads against a baseline and against absolute terms.

mod baseline;
mod gated;
mod judge;

use std::path::Path;

pub(crate) use gated::rounded;
pub(crate) use judge::{Case, Failure, Judged, Test};

use super::Executor;
use super::requirement::{Measure, Requirement, showing_families_of};
use crate::analysis::{Group, Row};
use crate::error::{Problem, Result, excerpt};
use crate::expiry::StrategyKind;
use crate::simulation::Run;
use crate::units::Scale;
use crate::workload::{Override, WantedScale, Workload};
use baseline::{Baseline, BaselineRun};
use gated::Extra;
use judge::{Doubts, Judge};

const MOST_RUNS: usize = 100_000;

/// What to do with a baseline file.
#[derive(Clone, Copy)]
pub(crate) enum BaselineUse<'a> {
    /// A measure may be worse by this share.
    Compare { path: &'a Path, tolerance: f64 },
    /// It is to gate the `extra` measures too, as `--gate` names them.
    Update { path: &'a Path, extra: &'a [String] },
}

/// One workload on one model with one strategy, which a baseline knows by `name`.
struct CheckedRun {
    name: String,
    workload: Workload,
    /// An index into the workload's `servers`.
    server: usize,
    strategy: StrategyKind,
    /// The baseline's, where the workload asked for another.
    imposed_scale: Option<Scale>,
}

/// A check whose workloads, terms and baseline are all in order.
pub(crate) struct Check<'a> {
    entries: Vec<CheckedRun>,
    requirements: &'a [Requirement],
    baseline: Option<(BaselineUse<'a>, Baseline)>,
    extra: Vec<Extra>,
    doubts: Doubts,
}

pub(crate) struct Checked {
    pub rows: Vec<Row>,
    /// One for each group of the rows.
    pub judged: Vec<Judged>,
    /// With these runs' figures, if an update was asked for.
    pub updated: Option<Baseline>,
}

impl CheckedRun {
    /// Unless other strategies are named, what a real server does: `lazy` would fail any useful term.
    fn all(workload: &Workload) -> Result<Vec<Self>> {
        let strategies = match workload.names_strategies() {
            true => StrategyKind::chosen(&workload.strategies)?,
            false => vec![StrategyKind::real()],
        };
        let of_server = workload.servers.iter().enumerate().flat_map(|(server, setup)| {
            strategies.iter().map(move |strategy| Self {
                name: format!("{}/{}/{}", workload.name, setup.model.name, strategy.name),
                workload: workload.clone(),
                server,
                strategy: strategy.clone(),
                imposed_scale: None,
            })
        });
        Ok(of_server.collect())
    }

    /// Runs at two scales differ by more than a gate allows, so the baseline's overrules any other.
    fn take_scale(&mut self, scale: Scale) -> Result<()> {
        let is_overruled = matches!(self.workload.wanted_scale, Some(WantedScale::Fixed(wanted)) if wanted != scale);
        self.imposed_scale = is_overruled.then_some(scale);
        self.workload = self.workload.with_all(&[Override::text("run.scale", &scale.to_string(), "--baseline")])?;
        Ok(())
    }

    fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        let Self { workload, server, strategy, .. } = self;
        workload.seeds.iter().map(move |&seed| Run { workload, setup: &workload.servers[*server], strategy, seed })
    }
}

impl<'a> Check<'a> {
    pub(crate) fn plan(
        workloads: &[Workload],
        requirements: &'a [Requirement],
        baseline: Option<BaselineUse<'a>>,
    ) -> Result<Self> {
        requirements.iter().try_for_each(|term| term.measure.check_family(workloads))?;
        let extra = Extra::parse_all(if let Some(BaselineUse::Update { extra, .. }) = baseline { extra } else { &[] })?;
        extra.iter().filter_map(Extra::measure).try_for_each(|measure| measure.check_family(workloads))?;
        let mut entries = Vec::new();
        for (index, workload) in workloads.iter().enumerate() {
            if workloads[..index].iter().any(|other| other.name == workload.name) {
                let what = format!("two workloads are named `{}`", excerpt(&workload.name));
                return Err(Problem::new(what, "rename one file: results go by the name").at("check"));
            }
            if baseline.is_none() && !requirements.iter().any(|term| term.measure.applies_to(workload)) {
                let fix = "give --baseline FILE, or a --require term that applies to it";
                return Err(Problem::new("there is nothing to check it against", fix).at(&workload.name));
            }
            entries.extend(CheckedRun::all(workload)?);
        }
        if entries.iter().flat_map(CheckedRun::runs).nth(MOST_RUNS).is_some() {
            let what = format!("it is over the limit of {MOST_RUNS} runs");
            return Err(Problem::new(what, "use fewer seeds").at("check"));
        }
        let baseline = baseline.map(|used| Ok((used, read_baseline(used, &mut entries)?))).transpose()?;
        for entry in &mut entries {
            let lines = baseline.iter().filter_map(|(_, baseline)| baseline.get(&entry.name)).flat_map(|it| &it.lines);
            let measures = lines.map(|line| &line.measure).chain(requirements.iter().map(|term| &term.measure));
            entry.workload =
                showing_families_of(measures.chain(extra.iter().filter_map(Extra::measure)), &entry.workload)?;
        }
        Ok(Self { entries, requirements, baseline, extra, doubts: Doubts::Fail })
    }

    /// Judges the figures of a run that cannot support an all-clear, instead of failing it.
    pub(crate) fn accept_doubts(&mut self) {
        self.doubts = Doubts::Accept;
    }

    fn record_of(&self, entry: &CheckedRun) -> Option<&BaselineRun> {
        self.baseline.as_ref()?.1.get(&entry.name)
    }

    /// Whether any gated figure takes a second run, with no `maxmemory`.
    fn needs_sizing(&self) -> bool {
        let lines = self.entries.iter().filter_map(|entry| self.record_of(entry)).flat_map(|record| &record.lines);
        let mut measures = lines.map(|line| &line.measure).chain(self.requirements.iter().map(|term| &term.measure));
        measures.any(Measure::needs_sizing) || self.extra.iter().any(Extra::needs_sizing)
    }

    pub(crate) fn run(self, executor: &Executor) -> Result<Checked> {
        let runs: Vec<Run> = self.entries.iter().flat_map(CheckedRun::runs).collect();
        executor.expect(runs.len());
        let keep = |index: usize, measured| {
            let workload = runs[index].workload;
            Ok(Row { varied: vec![workload.name.clone()], ..Row::of(workload, &measured) })
        };
        let rows =
            if self.needs_sizing() { executor.execute_sized(&runs, keep) } else { executor.execute(&runs, keep) }?;
        let groups = Group::all(&rows);
        let judge = |(entry, &group): (&CheckedRun, &Group)| {
            let judged = Judged { name: entry.name.clone(), imposed_scale: entry.imposed_scale, ..Judged::default() };
            let mut judge = Judge { group, doubts: self.doubts, judged };
            if let Some((BaselineUse::Compare { tolerance, .. }, _)) = self.baseline {
                self.record_of(entry).into_iter().for_each(|record| judge.against_baseline(record, tolerance));
            }
            let terms = self.requirements.iter().filter(|term| term.measure.applies_to(&entry.workload));
            terms.for_each(|term| judge.against_term(term));
            judge.judged
        };
        let judged = self.entries.iter().zip(&groups).map(judge).collect();
        let Some((BaselineUse::Update { .. }, mut baseline)) = self.baseline else {
            return Ok(Checked { rows, judged, updated: None });
        };
        for (entry, &group) in self.entries.iter().zip(&groups) {
            baseline.insert(&entry.name, gated::record(group, &self.extra, baseline.get(&entry.name)));
        }
        Ok(Checked { rows, judged, updated: Some(baseline) })
    }
}

/// Also gives each entry the scale that it is to be compared at.
fn read_baseline(used: BaselineUse, entries: &mut [CheckedRun]) -> Result<Baseline> {
    match used {
        BaselineUse::Update { path, .. } if path.exists() => Baseline::read(path),
        BaselineUse::Update { .. } => Ok(Baseline::default()),
        BaselineUse::Compare { path, .. } => {
            let baseline = Baseline::read(path)?;
            for entry in entries {
                // An emptied section would pass anything, so it counts as missing.
                let Some(record) = baseline.get(&entry.name).filter(|record| !record.lines.is_empty()) else {
                    let what = format!("the baseline has no figures for `{}`", entry.name);
                    return Err(Problem::new(what, "add them with --update").at(path.display()));
                };
                entry.take_scale(record.scale)?;
            }
            Ok(baseline)
        }
    }
}
