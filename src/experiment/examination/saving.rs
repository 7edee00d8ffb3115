//! What to change on a diagnosed server, and what each change saves.

use std::time::Duration;

use crate::diagnosis::{CauseKind, Judgement, Remedy, closed_settings};
use crate::experiment::{Advice, Executor, Tuning};
use crate::metrics::Metric;
use crate::observe::Observation;
use crate::workload::Workload;

const LONGEST_TUNING: Duration = Duration::from_secs(12);
/// The rest is for a run that ends late.
const SHARE_OF_TIME_LEFT: f64 = 0.7;
/// A pass of defragmentation starts only while holes are over this share of what is allocated.
const HOLES_LEFT_ALONE: f64 = 0.1;

pub(crate) enum Saving {
    /// Measured on the model.
    Tuned(Advice),
    /// It needs no model: it frees so many stale bytes as were measured.
    OneScan(f64),
    /// A remedy that is a setting, with resident bytes before and after if it frees some.
    Set(Remedy, Option<(f64, f64)>),
}

impl Saving {
    pub(crate) fn needs_setting(&self) -> bool {
        match self {
            Self::Tuned(advice) => advice.change.needs_setting(),
            Self::OneScan(_) => false,
            Self::Set(..) => true,
        }
    }

    /// Stale bytes before and after.
    pub(crate) fn stale_bytes(&self) -> Option<(f64, f64)> {
        match self {
            Self::Tuned(advice) => {
                let stale = advice.effects.iter().find(|effect| effect.measure == Metric::StaleBytesMean.into())?;
                Some((stale.before, stale.after?))
            }
            Self::OneScan(bytes) => Some((*bytes, 0.0)),
            Self::Set(..) => None,
        }
    }
}

/// `tunable` is the model, if it is believed and a search could help.
pub(super) fn all(
    seen: &Observation,
    judgement: &Judgement,
    tunable: Option<&Workload>,
    executor: &Executor,
) -> Vec<Saving> {
    let mut savings = tunable.map_or(Vec::new(), |fitted| tuned(fitted, seen, executor));
    if savings.is_empty() && judgement.is_worth_fixing(CauseKind::StaleKeys) {
        let counted = seen.stale.filter(|_| seen.inventory.is_some());
        savings.extend(counted.map(|stale| Saving::OneScan(stale.bytes.likely)));
    }
    // The sort is stable, so the best of each kind stays first.
    let is_config_refused = seen.visit.as_ref().is_some_and(|visit| visit.is_config_refused);
    savings.sort_by_key(|saving| is_config_refused && saving.needs_setting());
    let firsts = judgement.found().iter().filter_map(|cause| cause.finding.remedies.first());
    savings.extend(
        firsts.filter(|it| !it.settings().is_empty()).map(|it| Saving::Set(it.clone(), defragmented(it, seen))),
    );
    savings
}

/// The choice, and then SCAN ahead of the other alternatives, since it needs no change to the application.
fn tuned(fitted: &Workload, seen: &Observation, executor: &Executor) -> Vec<Saving> {
    let time = executor.time_left().map_or(LONGEST_TUNING, |left| left.mul_f64(SHARE_OF_TIME_LEFT).min(LONGEST_TUNING));
    let Ok(tuned) = Tuning::advise(fitted, time, &closed_settings(seen), executor) else { return Vec::new() };
    let mut advice = tuned.advice();
    advice[usize::from(tuned.tried.choice().is_some())..].sort_by_key(|it| it.change.needs_application());
    // The families of a model that was fitted to INFO alone are guesses, which no application could act on.
    advice.retain(|it| seen.inventory.is_some() || seen.traffic.is_some() || !it.change.needs_application());
    advice.into_iter().map(Saving::Tuned).collect()
}

fn defragmented(remedy: &Remedy, seen: &Observation) -> Option<(f64, f64)> {
    let (Remedy::Defragment { ignored, .. }, memory) = (remedy, seen.readings.as_ref()?.now().memory?) else {
        return None;
    };
    let ignored =
        ignored.map_or(seen.server.server().settings.defrag.ignore_bytes.0, |_| Remedy::LOW_IGNORE_BYTES) as f64;
    let (resident, holes) = (memory.resident?.0 as f64, memory.holes?.0 as f64);
    Some((resident, resident - (holes - ignored.max(HOLES_LEFT_ALONE * memory.used.0 as f64)).max(0.0)))
}
