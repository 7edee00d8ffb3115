//! Runs and tunes the fitted workload, for no longer than the user was promised.

use std::time::{Duration, Instant};

use crate::analysis::diagnose::{Forecast, Reproduction, Saving};
use crate::analysis::{Cause, Row};
use crate::error::{Error, Result};
use crate::experiment::tune::{Advice, Tuned};
use crate::experiment::{Executor, Tuning, screening};
use crate::expiry::StrategyKind;
use crate::metrics::{Doubt, Measurements, Metric};
use crate::observe::Observation;
use crate::report::words::changes;
use crate::simulation::{Run, scale_of, scale_within};
use crate::units::Nanos;
use crate::workload::Workload;

const LONGEST_TUNING: Duration = Duration::from_secs(12);
/// The rest is for a run that ends late.
const TUNING_SHARE_OF_TIME_LEFT: f64 = 0.7;
/// In requests: about a second's.
const MOST_WORK: f64 = 1e7;

/// Also gives the run. It fails with the reason that there is none.
pub(super) fn make(
    fitted: Workload,
    evidence: &Observation,
    causes: &[Cause],
    deadline: Instant,
) -> Result<(Forecast, Measurements), Doubt> {
    let remedy = "use `ttlsim run workload.toml`, and compare its stale memory with what was measured";
    let failed = |why: &str| Doubt::new(format!("the model {why}, so nothing is predicted"), remedy);
    let not_run = |error| match error {
        Error::OutOfTime => failed("could not be run in the time"),
        _ => failed("is too large to run here"),
    };
    let executor = &Executor::new(None, &()).map_err(not_run)?.until(deadline);
    let run = run_once(&fitted, executor).map_err(not_run)?;
    let check = Reproduction::of(evidence, &run);
    let mut forecast = Forecast { row: Row::of(&fitted, &run), check, savings: None };
    if forecast.is_worth_tuning(causes) {
        let time =
            deadline.saturating_duration_since(Instant::now()).mul_f64(TUNING_SHARE_OF_TIME_LEFT).min(LONGEST_TUNING);
        forecast.savings = Tuning::advise(&fitted, time, executor).ok().map(|advice| savings(advice, evidence));
    }
    Ok((forecast, run))
}

fn run_once(fitted: &Workload, executor: &Executor) -> Result<Measurements> {
    let scale = scale_within(fitted, MOST_WORK, 1).max(scale_of(fitted));
    // A storm's run has no warm-up. A miniature of it needs the window that is played at full size.
    let workload =
        &if fitted.warm_up == Nanos::ZERO && !scale.is_exact() { fitted.clone() } else { screening(fitted, scale)? };
    let runs = [Run { workload, setup: workload.server(), strategy: &StrategyKind::real(), seed: 1 }];
    Ok(executor.execute(&runs, |_, measured| Ok(measured))?.remove(0))
}

/// The choice, and then SCAN ahead of the other alternatives, since it needs no change to the application.
fn savings(tuned: Tuned, evidence: &Observation) -> Vec<Saving> {
    let mut advice = tuned.advice();
    advice[usize::from(tuned.tried.choice().is_some())..].sort_by_key(|it| it.change.needs_application());
    // The families of a model that was fitted to INFO alone are guesses, which no application could act on.
    advice.retain(|it| evidence.inventory.is_some() || evidence.traffic.is_some() || !it.change.needs_application());
    let saving = |advice: &Advice| {
        let stale = advice.effects.iter().find(|effect| effect.measure == Metric::StaleBytesMean.into());
        Saving {
            figure: stale.and_then(|it| Some(("stale_bytes", it.before, it.after?))),
            name: changes::name(&advice.change),
            lines: changes::config_lines(&advice.change),
            needs_setting: advice.change.needs_setting(),
            effect: changes::effect(advice),
        }
    };
    advice.iter().map(saving).collect()
}
