//! Fits a workload to a user's input, then runs it to see how near it comes.

use super::{Executor, Run};
use crate::error::Result;
use crate::expiry::StrategyKind;
use crate::fit::Draft;
use crate::import::{Observed, is_pipe};
use crate::metrics::{Measurements, Metric, Unit, human};
use crate::report::{Findings, Table};
use crate::units::Nanos;
use crate::workload::Workload;

const TOLERANCE: f64 = 0.15;
/// A comparison that would take minutes is left to the user.
const MOST_REQUESTS: f64 = 2e8;

pub(crate) struct Fit<'a> {
    base: &'a Workload,
    observed: Option<Observed>,
    draft: Draft,
    fitted: Workload,
}

/// One figure of the input beside the fitted workload's.
struct Pair {
    name: &'static str,
    unit: Unit,
    given: Option<f64>,
    fitted: Option<f64>,
    /// A difference smaller than this is noise, however large in proportion.
    noise: f64,
}

impl<'a> Fit<'a> {
    /// Of `observed`, or else of the snapshot or the trace that `base` names.
    pub(crate) fn new(base: &'a Workload, observed: Option<Observed>) -> Result<Self> {
        let draft = match (&observed, &base.input.snapshot) {
            (Some(observed), _) => base.fit_info(observed),
            (None, Some(path)) => base.fit_snapshot(path)?,
            (None, None) => base.fit_trace()?,
        };
        let fitted = Workload::parse("the fitted workload", &draft.to_toml(), &[])?;
        Ok(Self { base, observed, draft, fitted })
    }

    /// The workload file.
    pub(crate) fn text(&self) -> String {
        self.draft.to_toml()
    }

    pub(crate) fn compare(&self, executor: &Executor) -> Result<Findings> {
        let families = self.fitted.families.len();
        let mut findings = Findings {
            title: format!("Fitted {families} {} of keys.", if families == 1 { "family" } else { "families" }),
            verdict: ["Assumed:".to_owned()].into_iter().chain(self.draft.assumptions.iter().cloned()).collect(),
            notes: [&self.base.notes[..], &self.draft.notes].concat(),
            ..Findings::default()
        };
        let Some((origin, pairs)) = self.pairs(executor)? else {
            let why = "the fit was not checked against its input, which is a pipe or too large to run here at once";
            findings.warnings.push(why.to_owned());
            return Ok(findings);
        };
        let cell = |pair: &Pair, value: Option<f64>| value.map_or("-".to_owned(), |value| human(pair.unit, value));
        let row = |pair: &Pair| vec![pair.name.to_owned(), cell(pair, pair.given), cell(pair, pair.fitted)];
        findings.tables.push(Table {
            header: ["", origin, "fitted"].map(String::from).into(),
            rows: pairs.iter().map(row).collect(),
            text_columns: 1,
            ..Table::default()
        });
        let warning = |pair: &Pair| {
            let (name, given, fitted) = (pair.name, cell(pair, pair.given), cell(pair, pair.fitted));
            format!(
                "{name} differs: {fitted} fitted, {given} in the {origin}. An assumption does not hold; edit the file"
            )
        };
        findings.warnings = pairs.iter().filter(|pair| pair.differs()).map(warning).collect();
        Ok(findings)
    }

    /// What the input is called, and its figures beside the fit's under `combined` expiry, as a real server has.
    fn pairs(&self, executor: &Executor) -> Result<Option<(&'static str, Vec<Pair>)>> {
        let strategy = StrategyKind::named("combined")?;
        let run = |workload: &'_ Workload| -> Result<Measurements> {
            executor.expect(1);
            let runs = [Run { workload, setup: &workload.servers[0], strategy: &strategy, seed: 1 }];
            Ok(executor.execute(&runs, |_, measured| Ok(measured))?.remove(0))
        };
        let whole = Run { workload: &self.fitted, setup: &self.fitted.servers[0], strategy: &strategy, seed: 1 };
        let is_piped = self.base.input.trace.as_deref().is_some_and(is_pipe);
        if is_piped || self.fitted.expected_requests() > MOST_REQUESTS || executor.admit(whole).is_err() {
            return Ok(None);
        }
        let fitted = run(&self.fitted)?;
        let pair = |name, metric: Metric, given, noise| Pair {
            name,
            unit: metric.unit(),
            given,
            fitted: fitted.summary.get(metric),
            noise,
        };
        if let Some(observed) = &self.observed {
            let rate = expiry_rate(&fitted, self.fitted.warm_up);
            let keys = observed.databases.iter().map(|database| database.keys).sum();
            let pairs = vec![
                Pair {
                    name: "expired keys a second",
                    unit: Unit::MeanCount,
                    given: Some(observed.expiry_rate),
                    fitted: rate,
                    noise: 1.0,
                },
                pair("expired_stale_perc", Metric::ExpiredStalePercMean, observed.stale_percent, 3.0),
                pair("memory of keys", Metric::UsedMemoryMean, Some(observed.memory.0 as f64), 5e5),
                pair("keys", Metric::KeysMean, Some(keys), 10.0),
            ];
            return Ok(Some(("server", pairs)));
        }
        if let Some(survey) = self.base.survey()? {
            let total = survey.total();
            let (alive, stale) = (total.live + total.endless, total.stale);
            let at_start = |given: u64, fitted: u64, name, unit| Pair {
                name,
                unit,
                given: Some(given as f64),
                fitted: Some(fitted as f64),
                noise: if unit == Unit::Bytes { 1e4 } else { 10.0 },
            };
            let (start, memory) = (fitted.samples[0], alive.bytes + survey.tables);
            let pairs = vec![
                at_start(alive.keys, start.keys, "live keys at the start", Unit::Count),
                at_start(memory.0, start.used_memory, "their memory", Unit::Bytes),
                pair(
                    "stale bytes (the fit's is a mean)",
                    Metric::StaleBytesMean,
                    Some(stale.bytes.0 as f64),
                    memory.0 as f64 / 50.0,
                ),
            ];
            return Ok(Some(("dump", pairs)));
        }
        let traced = run(self.base)?;
        let compared = [
            ("mean stale bytes", Metric::StaleBytesMean, 1e3),
            ("mean stale keys", Metric::StaleKeysMean, 10.0),
            ("mean keys", Metric::KeysMean, 10.0),
            ("mean memory", Metric::UsedMemoryMean, 1e4),
        ];
        let pairs = compared.map(|(name, metric, noise)| pair(name, metric, traced.summary.get(metric), noise));
        Ok(Some(("trace", pairs.into())))
    }
}

fn expiry_rate(measured: &Measurements, warm_up: Nanos) -> Option<f64> {
    let (first, last) = (measured.samples.iter().find(|sample| sample.at >= warm_up)?, measured.samples.last()?);
    (last.at > first.at).then(|| (last.expired_keys - first.expired_keys) as f64 / (last.at - first.at).as_secs_f64())
}

impl Pair {
    fn differs(&self) -> bool {
        let both = self.given.zip(self.fitted);
        both.is_some_and(|(given, fitted)| (fitted - given).abs() > (TOLERANCE * given).max(self.noise))
    }
}
