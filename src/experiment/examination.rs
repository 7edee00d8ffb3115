//! From what was observed of a server to its diagnosis: judge it, fit a model, check that, and tune it.

mod forecast;
mod saving;
mod what_if;

pub(crate) use forecast::Forecast;
pub(crate) use saving::Saving;
pub(crate) use what_if::WhatIf;

use super::Executor;
use crate::analysis::{Group, Row};
use crate::diagnosis::{Books, Cause, CauseKind, Judgement, Scope, Signs, causes_of_primaries};
use crate::error::{Problem, Result};
use crate::expiry::StrategyKind;
use crate::fit::Fit;
use crate::import::is_pipe;
use crate::metrics::Doubt;
use crate::observe::{Observation, ProbeCost};
use crate::simulation::Run;

pub(crate) struct Diagnosis {
    /// The only server, or the primary that is worst off. It alone is modelled.
    pub seen: Observation,
    pub judgement: Judgement,
    /// Of all servers together. Empty only for an all-clear.
    pub causes: Vec<Cause>,
    pub books: Books,
    /// Of a cluster, by their addresses.
    pub primaries: Vec<(String, Books)>,
    pub cost: Option<ProbeCost>,
    pub fit: Option<Fit>,
    pub forecast: Option<Forecast>,
    /// In the order in which to consider them.
    pub savings: Vec<Saving>,
}

/// As `run --trace` finds them. A log that cannot be played again, or not in time, adds none: its own doubts stand.
fn causes_in_log(seen: &Observation, executor: &Executor) -> Vec<Cause> {
    let mut workload = seen.server.clone();
    workload.input.snapshot = None;
    if workload.input.trace.as_deref().is_none_or(is_pipe) {
        return Vec::new();
    }
    let runs = [Run {
        workload: &workload,
        setup: workload.server(),
        strategy: &StrategyKind::real(),
        seed: workload.seeds[0],
    }];
    let Ok(rows) = executor.execute(&runs, |_, run| Ok(Row::of(&workload, &run))) else { return Vec::new() };
    let found = Judgement::of(&Signs::of_runs(Group(&rows)));
    found.found().iter().map(|cause| Cause { scope: Scope::Log, ..cause.clone() }).collect()
}

impl Diagnosis {
    /// With no savings yet. Simulation that the executor cuts off is given up, with a doubt. With no executor,
    /// it has only what was measured.
    pub(crate) fn of(mut servers: Vec<Observation>, executor: Option<&Executor>) -> Result<Self> {
        let mut judgements: Vec<Judgement> =
            servers.iter().map(|seen| Judgement::of(&Signs::of_observation(seen))).collect();
        let rank = |index: usize| {
            let harm = judgements[index].found().first().map(|cause| (cause.finding.severity, cause.finding.harm));
            (servers[index].keys() > Some(0.0), harm, servers[index].used_memory)
        };
        let worst = (0..servers.len()).reduce(|worst, index| if rank(index) > rank(worst) { index } else { worst });
        let worst = worst.ok_or_else(|| Problem::new("there is no server", "name one").at("--url"))?;

        let seen = &mut servers[worst];
        let mut fit = (executor.is_some() && !seen.is_recalled()).then(|| Fit::of(seen)).flatten();
        let made = fit
            .as_ref()
            .zip(executor)
            .map(|(fit, executor)| Ok(Forecast::make(fit.workload()?.or_auto_scale()?, seen, executor)))
            .transpose()?;
        let forecast = made.as_ref().and_then(|made| made.as_ref().ok());
        seen.stale = forecast.and_then(|forecast| forecast.stale_by_log(seen)).or(seen.stale);
        let mut signs = Signs::of_observation(seen);
        forecast.iter().for_each(|forecast| forecast.foresee(&mut signs));
        let mut judgement = Judgement::of(&signs);
        judgement.add(executor.into_iter().flat_map(|executor| causes_in_log(seen, executor)));
        if judgement.is_worth_fixing(CauseKind::StaleKeys)
            || forecast.is_some_and(|forecast| forecast.may_be_building(seen))
        {
            Forecast::doubt(made.as_ref(), seen).into_iter().for_each(|doubt| judgement.doubt(doubt));
        }
        fit.iter_mut().for_each(|fit| keep(fit, forecast.map_or(Vec::new(), |it| it.causes_left_out(&judgement))));
        let is_ruled_out = judgement.ruled_out.contains(&CauseKind::StaleKeys);
        fit.iter_mut().for_each(|fit| fit.checked.stale_keys_ruled_out = is_ruled_out);
        judgements[worst] = judgement;
        judgements.iter_mut().zip(&servers).for_each(|(judgement, seen)| judgement.recall(seen));

        let address = |seen: &Observation| seen.address().unwrap_or_default().to_owned();
        let causes: Vec<_> = servers.iter().zip(&judgements).map(|(seen, it)| (address(seen), it.causes())).collect();
        let each: Vec<Books> = servers.iter().zip(&judgements).map(|(seen, it)| it.books(seen)).collect();
        Ok(Self {
            causes: causes_of_primaries(&causes),
            books: Books::of_all(&each),
            primaries: servers.iter().map(address).zip(each).filter(|_| servers.len() > 1).collect(),
            cost: servers.iter().filter_map(|seen| Some(seen.visit.as_ref()?.cost)).reduce(|sum, cost| sum + cost),
            judgement: judgements.swap_remove(worst),
            seen: servers.swap_remove(worst),
            forecast: made.and_then(Result::ok),
            fit,
            savings: Vec::new(),
        })
    }

    /// Gives the model every doubt of the diagnosis, so that no run of it gives an all-clear that this did not.
    pub(crate) fn keep_doubts(&mut self) {
        self.fit.iter_mut().for_each(|fit| keep(fit, self.judgement.doubts().to_vec()));
    }

    pub(crate) fn find_savings(&mut self, executor: &Executor) {
        let tunable = self.forecast.as_ref().filter(|forecast| forecast.is_worth_tuning(&self.judgement));
        self.savings = saving::all(&self.seen, &self.judgement, tunable.map(|forecast| &forecast.fitted), executor);
    }
}

fn keep(fit: &mut Fit, mut doubts: Vec<Doubt>) {
    doubts.retain(|doubt| !fit.doubts.contains(doubt));
    fit.doubts.extend(doubts);
}
