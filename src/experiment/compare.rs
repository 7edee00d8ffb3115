//! One workload under each of its models, strategies and seeds.

use super::Executor;
use crate::analysis::{self, Group, Row};
use crate::error::{Problem, Result};
use crate::expiry::StrategyKind;
use crate::import::Survey;
use crate::report::{self, Chart, Findings, OutputFolder, Series, Sheet};
use crate::simulation::{Run, scale_of};
use crate::workload::{WarmUp, Workload};

/// Every run's samples and histograms are held for the plots. A sweep holds neither.
const MOST_RUNS: usize = 2000;
const MOST_SAMPLES: u64 = 10_000_000;

/// A comparison that has been checked, and is ready to run.
pub(crate) struct Comparison<'a> {
    workload: &'a Workload,
    strategies: Vec<StrategyKind>,
}

impl<'a> Comparison<'a> {
    pub(crate) fn plan(workload: &'a Workload, executor: &Executor) -> Result<Self> {
        let strategies = StrategyKind::chosen(&workload.strategies)?;
        let runs = Run::all(workload, &strategies).count();
        let samples = workload.duration.zip(workload.sample_every).map_or(0, |(duration, every)| duration.0 / every.0);
        if runs > MOST_RUNS || runs as u64 * samples > MOST_SAMPLES {
            let what = format!(
                "{runs} runs of {samples} samples are over the limit of {MOST_RUNS} runs, or {MOST_SAMPLES} samples in all"
            );
            return Err(
                Problem::new(what, "use fewer seeds, a longer `sample-every`, or `ttlsim sweep`").at(&workload.name)
            );
        }
        Run::all(workload, &strategies).try_for_each(|run| executor.admit(run).map(drop))?;
        Ok(Self { workload, strategies })
    }

    /// Makes the runs and writes the results.
    pub(crate) fn run(&self, executor: &Executor, folder: &OutputFolder) -> Result<Findings> {
        let workload = self.workload;
        let runs: Vec<Run> = Run::all(workload, &self.strategies).collect();
        let survey = Survey::of(workload)?;
        executor.expect(runs.len());
        let measured = executor.execute_sized(&runs, |_, measured| Ok(measured))?;
        let rows: Vec<Row> = measured.iter().map(|run| Row::of(workload, run)).collect();
        let warm_up = measured[0].warm_up;
        let title = describe(&workload.warmed_up_for(warm_up));
        let (series, lead) = (Series::of(&measured), analysis::lead(&Group::all(&rows)).first());
        let is_lead = |it: &&Series| (&it.runs[0].model, &it.runs[0].strategy) == (&lead.model, &lead.strategy);
        let memory = series.iter().find(is_lead).map(|it| report::memory_chart(&title, &series, it, lead.maxmemory()));
        let mut findings = Findings {
            charts: memory
                .into_iter()
                .filter(Chart::says_something)
                .chain(report::run_charts(&title, &series))
                .collect(),
            replay: Some((workload.resolved_toml(), "ttlsim run workload.toml".to_owned())),
            ..report::compare(title, rows)
        };
        if let Some(survey) = &survey {
            if !workload.has_traffic() {
                findings.demote_forecast(survey);
            }
            findings.open_with(survey, &measured);
        }
        let staging = folder.stage()?;
        staging.write("timeseries.csv", |out| Sheet::write_series(out, &[], findings.rows.iter().zip(&measured)))?;
        staging.write("cycle-latency.hlog", |out| report::cycle_log(out, &measured, warm_up))?;
        executor.install(|| findings.stage(&staging))?;
        staging.commit()?;
        Ok(findings)
    }
}

/// Such as `demo: redis-7.2, 3m, warm-up 20s, seed 1`.
pub(super) fn describe(workload: &Workload) -> String {
    let mut parts = vec![match &workload.servers[..] {
        [only] => only.model.name.to_owned(),
        several => format!("{} models", several.len()),
    }];
    parts.extend((workload.shards > 1).then(|| format!("one of {} shards", workload.shards)));
    parts.extend(workload.duration.map(|duration| duration.to_string()));
    parts.extend((workload.warm_up.0 > 0).then(|| format!("warm-up {}", workload.warm_up)));
    parts.extend((workload.warm_up_kind == WarmUp::Wanted).then(|| "warm-up auto".to_owned()));
    parts.extend(Some(scale_of(workload)).filter(|scale| !scale.is_exact()).map(|scale| format!("scale {scale}")));
    parts.push(match workload.seeds[..] {
        [first, .., last] => format!("seeds {first} to {last}"),
        _ => format!("seed {}", workload.seeds[0]),
    });
    format!("{}: {}", workload.name, parts.join(", "))
}
