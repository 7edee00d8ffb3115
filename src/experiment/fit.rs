//! Runs a fitted workload, to see how near it comes to its observation.

use super::{Executor, screening};
use crate::analysis::fit_check::FitCheck;
use crate::error::Result;
use crate::expiry::StrategyKind;
use crate::fit::Fit;
use crate::import::is_pipe;
use crate::metrics::Measurements;
use crate::observe::Observation;
use crate::simulation::{Run, scale_within, work_of};
use crate::units::Scale;
use crate::workload::Workload;

/// In requests: what a comparison aims at, and past which it is left to the user.
const WANTED_WORK: f64 = 3e7;
const MOST_WORK: f64 = 2e8;

/// Under the real expiry. `None` if the input is a pipe, or the run too large to make at once.
pub(crate) fn check_fit(observation: &Observation, fit: &Fit, executor: &Executor) -> Result<Option<FitCheck>> {
    let (strategy, server) = (StrategyKind::real(), &observation.server);
    let run = |workload: &'_ Workload| -> Result<Measurements> {
        executor.expect(1);
        let runs = [Run { workload, setup: workload.server(), strategy: &strategy, seed: 1 }];
        Ok(executor.execute(&runs, |_, measured| Ok(measured))?.remove(0))
    };
    let log =
        observation.traffic.as_ref().filter(|_| observation.readings.is_none() && observation.inventory.is_none());
    let fitted = &match log {
        Some(log) => screening(&fit.as_logged(log.length).workload()?, Scale::EXACT)?,
        None => fit.workload().and_then(|it| screening(&it, scale_within(&it, WANTED_WORK, 1)))?,
    };
    let whole = Run { workload: fitted, setup: fitted.server(), strategy: &strategy, seed: 1 };
    let is_piped = log.is_some() && server.input.trace.as_deref().is_some_and(is_pipe);
    if is_piped || work_of(fitted) > MOST_WORK || executor.admit(whole).is_err() {
        return Ok(None);
    }
    let run_of_fit = run(fitted)?;
    Ok(Some(if log.is_some() {
        FitCheck::of_replay(&run(server)?, &run_of_fit)
    } else {
        FitCheck::of(observation, &run_of_fit)
    }))
}
