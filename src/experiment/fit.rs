//! Runs a fitted workload, to see how near it comes to its observation.

use super::{Executor, screening};
use crate::analysis::fit_check::FitCheck;
use crate::error::Result;
use crate::expiry::StrategyKind;
use crate::fit::Fit;
use crate::import::is_pipe;
use crate::metrics::{Measurements, Metric};
use crate::observe::{Observation, Traffic};
use crate::simulation::{Run, scale_within, work_of};
use crate::units::{Nanos, Scale};
use crate::workload::{Override, Workload};

/// In requests: what a comparison aims at, and past which it is left to the user.
const WANTED_WORK: f64 = 3e7;
const MOST_WORK: f64 = 2e8;
/// A log with more of its reads on keys that it has not written opened on a running server.
const WARM: f64 = 0.01;

/// Under the real expiry. `None` if the input is a pipe, or the run too large to make at once.
pub(crate) fn check_fit(observation: &Observation, fit: &Fit, executor: &Executor) -> Result<Option<FitCheck>> {
    let (strategy, server) = (StrategyKind::real(), &observation.server);
    let run = |workload: &'_ Workload| -> Result<Measurements> {
        executor.expect(1);
        let runs = [Run { workload, setup: workload.server(), strategy: &strategy, seed: 1 }];
        Ok(executor.execute(&runs, |_, measured| Ok(measured))?.remove(0))
    };
    let log = observation.traffic.as_ref().filter(|_| observation.is_of_a_log_alone());
    // A log that opens on a running cache has hits on keys that it never wrote, and a replay lacks those until they expire.
    let warm = log.filter(|log| fit.reads_keep_keys() && log.acts.unproven > WARM * log.acts.reads);
    let fitted = &match log.filter(|_| warm.is_none()) {
        Some(log) => screening(&fit.as_logged(log.length).workload()?, Scale::EXACT)?,
        None => fit.workload().and_then(|it| screening(&it, scale_within(&it, WANTED_WORK, 1)))?,
    };
    let whole = Run { workload: fitted, setup: fitted.server(), strategy: &strategy, seed: 1 };
    let is_piped = log.is_some() && server.input.trace.as_deref().is_some_and(is_pipe);
    if is_piped || work_of(fitted) > MOST_WORK || executor.admit(whole).is_err() {
        return Ok(None);
    }
    let run_of_fit = run(fitted)?;
    Ok(Some(match (log, warm) {
        (None, _) => FitCheck::of(observation, &run_of_fit),
        (_, Some(Traffic { acts, length, groups, .. })) => {
            let ttl = groups.iter().filter_map(|it| it.ttls.bins().last()).map(|it| Nanos::from_millis(it.high)).max();
            let warm_up = ttl
                .filter(|&ttl| ttl + ttl / 4 <= *length)
                .map(|ttl| Override::text("warm-up", &ttl.to_string(), "fit"));
            let replay = warm_up.map(|warm_up| run(&server.with_all(&[warm_up])?)).transpose()?;
            FitCheck::of_log(replay.as_ref(), Some(1.0 - (acts.misses - acts.unproven) / acts.reads), &run_of_fit)
        }
        _ => run(server)
            .map(|replay| FitCheck::of_log(Some(&replay), replay.summary.get(Metric::HitRatio), &run_of_fit))?,
    }))
}
