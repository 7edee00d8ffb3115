//! Where a server is heading, by a run of its fitted workload. Only a model that reproduces the server is believed.

use crate::analysis::fit_check::{Course, FitCheck, keys_pile_up};
use crate::analysis::{Group, Row};
use crate::diagnosis::{CauseKind, Held, Judgement, Signs, When, largest_holder};
use crate::error::Error;
use crate::experiment::{Executor, screening};
use crate::expiry::StrategyKind;
use crate::metrics::doubt::{DiagnosisDoubt, Doubt, Source};
use crate::metrics::{Measurements, Metric};
use crate::observe::{Basis, Observation, Range, StaleKeys};
use crate::simulation::{Run, scale_of, scale_within};
use crate::units::Nanos;
use crate::workload::Workload;

/// In requests: about a second's.
const MOST_WORK: f64 = 1e7;
/// The cycle tolerates a tenth of stale keys by design, so a forecast of less is no alarm.
const COMING_SHARE: f64 = 0.1;
/// As near as `expired_stale_perc` pins a model down.
const ERROR_BY_LOG: f64 = 0.3;

pub(crate) struct Forecast {
    pub(super) fitted: Workload,
    pub run: Measurements,
    pub row: Row,
    pub check: FitCheck,
}

impl Forecast {
    /// It fails with the reason that there is none.
    pub(super) fn make(fitted: Workload, seen: &Observation, executor: &Executor) -> Result<Self, DiagnosisDoubt> {
        let run = || {
            let scale = scale_within(&fitted, MOST_WORK, 1).max(scale_of(&fitted));
            // A storm's run has no warm-up. A miniature of it needs the window that is played at full size.
            let is_storm = fitted.warm_up == Nanos::ZERO && !scale.is_exact();
            let workload = &if is_storm { fitted.clone() } else { screening(&fitted, scale)? };
            let runs = [Run { workload, setup: workload.server(), strategy: &StrategyKind::real(), seed: 1 }];
            executor.execute(&runs, |_, measured| Ok(measured))
        };
        match run().map(|mut runs| runs.remove(0)) {
            Ok(run) => Ok(Self { row: Row::of(&fitted, &run), check: FitCheck::of(seen, &run), run, fitted }),
            Err(Error::OutOfTime) => Err(DiagnosisDoubt::ModelTooSlow),
            Err(_) => Err(DiagnosisDoubt::ModelTooLarge),
        }
    }

    /// Why nothing is predicted, if that is so.
    pub(super) fn doubt(made: Option<&Result<Self, DiagnosisDoubt>>, seen: &Observation) -> Option<Doubt> {
        let check = match made? {
            Ok(forecast) if forecast.course().is_some() => return None,
            Ok(forecast) => forecast.check.decisive().map(|pair| (pair.figure, pair.given, pair.fitted)),
            Err(doubt) => return Some(doubt.clone().into()),
        };
        let sources = [
            (Source::Keys, seen.inventory.is_none()),
            (Source::Readings, seen.readings.is_none()),
            (Source::Log, seen.traffic.is_none()),
        ];
        let lacks = sources.into_iter().find_map(|(source, is_lacking)| is_lacking.then_some(source));
        Some(DiagnosisDoubt::NotReproduced { check, lacks }.into())
    }

    /// `None` unless the model is believed.
    pub(crate) fn course(&self) -> Option<Course> {
        self.check.course
    }

    pub(crate) fn believed(&self, metric: Metric) -> Option<f64> {
        self.course().and(self.row.summary.get(metric))
    }

    /// A doubt for each cause of the server that the run does not have.
    pub(super) fn causes_left_out(&self, judgement: &Judgement) -> Vec<Doubt> {
        let modelled = Judgement::of(&Signs::of_runs(Group(std::slice::from_ref(&self.row))));
        let left_out =
            judgement.found().iter().filter(|cause| judgement.is_worth_fixing(cause.kind) && !modelled.has(cause.kind));
        left_out.map(|cause| DiagnosisDoubt::NotModelled(cause.kind.name()).into()).collect()
    }

    fn has_many_stale_keys(&self) -> bool {
        self.row.summary.get(Metric::StaleShare) >= Some(COMING_SHARE)
    }

    /// The run has many stale keys, and the server may be on its way there.
    pub(super) fn may_be_building(&self, seen: &Observation) -> bool {
        self.has_many_stale_keys() && seen.inventory.is_some() && keys_pile_up(seen)
    }

    /// Adds the level that stale keys are piling up to.
    pub(super) fn foresee(&self, signs: &mut Signs) {
        let (Some(Course::Building(_)), Some(stale)) = (self.course(), &mut signs.stale_keys) else { return };
        let figures = self.believed(Metric::StaleBytesMean).zip(self.believed(Metric::UsedMemoryMean));
        let settled = figures.map(|(bytes, memory)| Held { bytes, memory, when: When::Settled });
        stale.levels.extend(settled.filter(|_| self.has_many_stale_keys()));
        let holder = largest_holder(Group(std::slice::from_ref(&self.row)));
        stale.holder = stale.holder.take().or(holder.map(|(family, share)| (family.to_owned(), share)));
    }

    /// With INFO alone the sizes of stale keys are a guess. A log gives them, so a model that INFO bears out knows better.
    pub(super) fn stale_by_log(&self, seen: &Observation) -> Option<StaleKeys> {
        let about =
            |likely: f64| Range { low: likely * (1.0 - ERROR_BY_LOG), likely, high: likely * (1.0 + ERROR_BY_LOG) };
        let (keys, bytes) =
            (about(self.believed(Metric::StaleKeysMean)?), about(self.believed(Metric::StaleBytesMean)?));
        (seen.traffic.is_some() && seen.inventory.is_none()).then_some(StaleKeys {
            keys,
            bytes,
            basis: Basis::Inferred,
        })
    }

    pub(crate) fn plays_storm(&self, judgement: &Judgement) -> bool {
        judgement.is_worth_fixing(CauseKind::Storm) && self.believed(Metric::TimeLimitHits) > Some(0.0)
    }

    /// Whether a search of the settings could help.
    pub(super) fn is_worth_tuning(&self, judgement: &Judgement) -> bool {
        matches!(self.course(), Some(Course::Settled | Course::Building(_)))
            && (judgement.is_worth_fixing(CauseKind::StaleKeys) || self.plays_storm(judgement))
    }
}
