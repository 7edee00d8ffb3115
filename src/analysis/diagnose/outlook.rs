//! Where a server is heading, and what to change. Only a model that reproduces the server is believed.

use super::now::StaleNow;
use super::saving::{Saving, one_scan, settings_in_remedy};
use super::{Now, Reproduction};
use crate::analysis::fit_check::{Course, keys_pile_up};
use crate::analysis::stale::WORTH_TUNING;
use crate::analysis::{Cause, CauseKind, Group, Harm, Row, causes, largest_holder};
use crate::metrics::{Doubt, Metric, Unit, human};
use crate::observe::{Basis, Observation, Range};

/// The cycle tolerates a tenth of stale keys by design, so a forecast of less is no alarm.
const COMING_SHARE: f64 = 2.0 * WORTH_TUNING;

/// A run of the fitted workload, and the changes that were tried on it.
pub(crate) struct Forecast {
    pub row: Row,
    pub check: Option<Reproduction>,
    /// The best first. `None` if there was no time to search.
    pub savings: Option<Vec<Saving>>,
}

#[derive(Default)]
pub(crate) struct Outlook {
    /// Sentences.
    pub heading: Vec<String>,
    pub check: Option<Reproduction>,
    /// What stale keys hold now, if only the model can say.
    pub inferred_stale: Option<StaleNow>,
    /// What stale keys will hold, if a model can say.
    pub settled_stale_bytes: Option<f64>,
    /// In the order in which to consider them.
    pub savings: Vec<Saving>,
    pub advice: Vec<String>,
}

fn has(causes: &[Cause], kind: CauseKind) -> bool {
    causes.iter().any(|cause| cause.kind == kind)
}

impl Forecast {
    fn course(&self) -> Option<Course> {
        self.check.as_ref()?.course
    }

    fn group(&self) -> Group<'_> {
        Group(std::slice::from_ref(&self.row))
    }

    /// Whether a search of the settings could help with `causes`, or with what the run shows to be coming.
    pub(crate) fn is_worth_tuning(&self, causes: &[Cause]) -> bool {
        let has_stale_keys = has(causes, CauseKind::StaleKeys) || self.coming_stale_keys().is_some();
        matches!(self.course(), Some(Course::Settled | Course::Building(_)))
            && (has_stale_keys || self.plays_storm(causes))
    }

    /// The run has many stale keys, and the server may be on its way there.
    fn may_be_building(&self, evidence: &Observation) -> bool {
        let has_many = self.row.summary.get(Metric::StaleShare) >= Some(COMING_SHARE);
        has_many && evidence.inventory.is_some() && keys_pile_up(evidence)
    }

    /// With INFO alone the sizes of stale keys are a guess. A log gives them, so a model that INFO bears out knows better.
    fn stale_by_log(&self, evidence: &Observation) -> Option<(StaleNow, Option<Cause>)> {
        /// As near as `expired_stale_perc` pins the model down.
        const ERROR: f64 = 0.3;
        let likely = self
            .row
            .summary
            .get(Metric::StaleBytesMean)
            .filter(|_| evidence.traffic.is_some() && evidence.inventory.is_none())?;
        let bytes = Range { low: likely * (1.0 - ERROR), likely, high: likely * (1.0 + ERROR) };
        let stale = StaleNow { keys: self.row.summary.get(Metric::StaleKeysMean)?, bytes, basis: Basis::Inferred };
        let matters = self.row.summary.get(Metric::StaleShare) >= Some(WORTH_TUNING);
        Some((stale, causes(self.group()).into_iter().find(|cause| matters && cause.kind == CauseKind::StaleKeys)))
    }

    fn plays_storm(&self, causes: &[Cause]) -> bool {
        has(causes, CauseKind::Storm) && self.row.summary.get(Metric::TimeLimitHits) > Some(0.0)
    }

    fn coming_stale_keys(&self) -> Option<Cause> {
        let Some(Course::Building(_)) = self.course() else { return None };
        let share = self.row.summary.get(Metric::StaleShare)?;
        let family = largest_holder(self.group())?.0;
        (share >= COMING_SHARE).then(|| Cause {
            kind: CauseKind::StaleKeys,
            family: Some(family.to_owned()),
            text: format!("Stale keys hold little now, but they are piling up, most of them under `{family}`."),
            remedy: "`ttlsim tune` finds the settings that free them.".to_owned(),
            harm: Harm::wasted_memory(share / 2.0),
        })
    }

    fn heading(&self, causes: &[Cause]) -> Option<Vec<String>> {
        let show = |metric: Metric| self.row.summary.get(metric).map(|value| human(metric.unit(), value));
        let (stale, used) = (show(Metric::StaleBytesMean)?, show(Metric::UsedMemoryMean)?);
        let time = |seconds: f64| human(Unit::Seconds, seconds.round());
        let course = match self.course()? {
            _ if self.plays_storm(causes) => format!(
                "the storm keeps the cycle at its time limit for {}, in cycles of up to {}",
                show(Metric::TimeAtLimit)?,
                show(Metric::CycleMax)?
            ),
            Course::Settled => format!("with this traffic, stale keys stay near {stale}"),
            Course::Building(left) => format!("stale keys pile up for about {} more, to {stale} of {used}", time(left)),
            Course::Draining(left) => {
                format!("no more of these keys are written, and the cycle frees them in about {}", time(left))
            }
        };
        let check = self.check.as_ref()?.comparison();
        Some(vec![
            format!("Where it is heading: {course}."),
            format!("The model was checked by a figure that its fit did not use ({check})."),
        ])
    }
}

impl Outlook {
    /// Adds to `causes` what the forecast shows, or why there is none. `forecast` fails with a doubt if it could not be made.
    pub(crate) fn of(
        evidence: &Observation,
        forecast: Option<Result<&Forecast, &Doubt>>,
        settings_are_open: bool,
        causes: &mut Vec<Cause>,
    ) -> Self {
        let made = forecast.and_then(Result::ok);
        let mut outlook = Self { check: made.and_then(|it| it.check.clone()), ..Self::default() };
        if let Some(forecast) = made.filter(|it| it.course().is_some()) {
            if let Some((stale, cause)) = forecast.stale_by_log(evidence) {
                causes.retain(|known| known.kind != CauseKind::StaleKeys);
                causes.extend(cause);
                outlook.inferred_stale = Some(stale);
            }
            causes.extend(forecast.coming_stale_keys().filter(|_| !has(causes, CauseKind::StaleKeys)));
            let simulated = self::causes(forecast.group()).into_iter();
            causes.extend(
                simulated.filter(|it| it.kind == CauseKind::BigKeys && !has(causes, it.kind)).collect::<Vec<_>>(),
            );
            // Beside a leak or eviction, whose own texts say where they lead, calm stale keys are beside the point.
            let is_of_interest = causes.is_empty() || has(causes, CauseKind::StaleKeys) || forecast.plays_storm(causes);
            outlook.heading = forecast.heading(causes).filter(|_| is_of_interest).unwrap_or_default();
            outlook.settled_stale_bytes = forecast.row.summary.get(Metric::StaleBytesMean);
            outlook.savings = forecast.savings.clone().unwrap_or_default();
            if forecast.savings.is_none() && forecast.is_worth_tuning(causes) {
                outlook
                    .heading
                    .push("There was no time to search the settings: use `ttlsim tune workload.toml`.".to_owned());
            }
        } else if has(causes, CauseKind::StaleKeys) || made.is_some_and(|it| it.may_be_building(evidence)) {
            let doubt = forecast.and_then(Result::err).cloned();
            causes.push(Cause::from(&doubt.unwrap_or_else(|| Reproduction::doubt(outlook.check.as_ref(), evidence))));
        } else if let Some(forecast) = made.filter(|_| evidence.readings.is_none() && evidence.inventory.is_none()) {
            let of_log = self::causes(forecast.group()).into_iter().filter(|it| it.kind != CauseKind::CannotTell);
            causes.extend(of_log.map(|it| Cause { text: format!("By the log alone: {}", it.text), ..it }));
        }
        Cause::rank(causes);
        // The sort is stable, so the best of each kind stays first.
        outlook.savings.sort_by_key(|saving| !settings_are_open && saving.needs_setting);
        outlook.advise(evidence, causes);
        outlook
    }

    fn advise(&mut self, evidence: &Observation, causes: &mut [Cause]) {
        let is_tuned = |cause: &&mut Cause| matches!(cause.kind, CauseKind::StaleKeys | CauseKind::Storm);
        if let Some(first) = self.savings.first() {
            self.advice = first.lines.clone();
            if let Some(setting) =
                self.savings.iter().find(|saving| saving.needs_setting).filter(|_| !first.needs_setting)
            {
                self.advice.push("# Or else, with settings:".to_owned());
                self.advice.extend(setting.lines.iter().cloned());
            }
            if let Some(cause) = causes.iter_mut().find(is_tuned).filter(|cause| cause.kind == CauseKind::StaleKeys) {
                cause.remedy = format!("Use `{}`.", first.name);
            }
        } else if has(causes, CauseKind::StaleKeys) {
            self.add(one_scan(&Now::of(&[evidence])));
        }
        for cause in causes.iter().filter(|cause| matches!(cause.kind, CauseKind::Fragmentation | CauseKind::BigKeys)) {
            self.add(settings_in_remedy(cause, evidence));
        }
    }

    fn add(&mut self, saving: Option<Saving>) {
        if let Some(saving) = saving.filter(|saving| !saving.lines.iter().all(|line| self.advice.contains(line))) {
            self.advice.extend(saving.lines.iter().cloned());
            self.savings.push(saving);
        }
    }
}
