//! Whether a run of the fitted workload gives a figure that was measured and that the fit did not use.

use crate::fit::{Evidence, Stale};
use crate::metrics::{Doubt, Measurements, Metric, Sample, Unit, human};

const TOLERANCE: f64 = 0.15;
/// A rate over a few seconds follows the stretch of the table that the cursor is in.
const RATE_TOLERANCE: f64 = 0.35;
/// Differences under this share of memory change no decision.
const NEGLIGIBLE: f64 = 0.01;

/// Where the server is on the way that the run takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Course {
    Settled,
    /// Stale keys pile up for so many more seconds.
    Building(f64),
    /// No more are written, and those that there are take so many seconds to go.
    Draining(f64),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Reproduction {
    pub figure: &'static str,
    pub unit: Unit,
    pub measured: f64,
    pub modelled: f64,
    /// `None` if they differ.
    pub course: Option<Course>,
}

impl Reproduction {
    /// `None` if nothing was measured that could check the run.
    pub(crate) fn of(evidence: &Evidence, run: &Measurements) -> Option<Self> {
        match evidence.contents.as_ref() {
            Some(contents) => Self::by_stale_keys(evidence, contents.stale?, contents.bytes(), run),
            None => Self::by_own_estimate(evidence, run),
        }
    }

    fn by_stale_keys(evidence: &Evidence, stale: Stale, memory: f64, run: &Measurements) -> Option<Self> {
        let opening = run.samples.iter().take(3).map(|sample| sample.stale_bytes as f64).fold(0.0, f64::max);
        let (settled, measured) = (run.summary.get(Metric::StaleBytesMean)?, stale.bytes.value);
        let (low, high) = stale.bytes.bounds();
        let slack = (TOLERANCE * measured).max(NEGLIGIBLE * memory);
        let agrees = (low.min(measured - slack)..=high.max(measured + slack)).contains(&settled);
        let level = Self { figure: "stale memory", unit: Unit::Bytes, measured, modelled: settled, course: None };
        if agrees {
            return Some(Self { course: Some(Course::Settled), ..level });
        }
        // A level on the way to another says nothing alone, but how fast keys expire at that level does.
        let reaches = |bytes: f64| run.samples.iter().position(|sample| sample.stale_bytes as f64 >= bytes);
        let seconds = |index: usize| run.samples[index].at.as_secs_f64();
        let (index, course) = if settled > measured && Self::keys_pile_up(evidence) {
            let (now, later) = (reaches(measured)?, reaches(0.95 * settled).map_or(run.warm_up.as_secs_f64(), seconds));
            let then =
                run.samples.partition_point(|sample| sample.at.as_secs_f64() < seconds(now) - evidence.expiry_rate_age);
            (then, Course::Building((later - seconds(now)).max(0.0)))
        } else if settled < measured && opening >= (1.0 - RATE_TOLERANCE) * measured {
            let is_gone = |sample: &Sample| (sample.stale_bytes as f64) < settled + 0.05 * measured;
            (2, Course::Draining(run.samples.iter().skip(3).find(|sample| is_gone(sample))?.at.as_secs_f64()))
        } else {
            return Some(level);
        };
        let Some((measured, modelled)) = evidence.expiry_rate.zip(expiry_rate_at(&run.samples, index)) else {
            return Some(level);
        };
        let agrees = (modelled - measured).abs() <= RATE_TOLERANCE * measured.max(modelled) + 2.0;
        let rate =
            Self { figure: "keys expired a second", unit: Unit::MeanCount, measured, modelled, course: Some(course) };
        Some(if agrees { rate } else { level })
    }

    /// Whether keys with a TTL come faster than they expire.
    pub(super) fn keys_pile_up(evidence: &Evidence) -> bool {
        let births = evidence.info.as_ref().and_then(|(_, fit)| fit.birth_rate);
        births.zip(evidence.expiry_rate).is_some_and(|(born, expired)| expired < (1.0 - TOLERANCE) * born)
    }

    fn by_own_estimate(evidence: &Evidence, run: &Measurements) -> Option<Self> {
        let (observed, _) =
            evidence.info.as_ref().filter(|(it, fit)| fit.doubts.is_empty() && it.draining_keys().is_none())?;
        let shown: Vec<f64> = observed.recent().iter().filter_map(|reading| reading.stale_percent).collect();
        let measured = Some(shown.iter().sum::<f64>() / shown.len() as f64).filter(|mean| mean.is_finite())?;
        let modelled = run.summary.get(Metric::ExpiredStalePercMean)?;
        // It follows the last few dozen samples, and so scatters by a few points.
        let agrees = (modelled - measured).abs() <= 3.0 + TOLERANCE * measured;
        Some(Self {
            figure: "`expired_stale_perc`",
            unit: Unit::Percent,
            measured,
            modelled,
            course: agrees.then_some(Course::Settled),
        })
    }

    /// Such as `stale memory: 31 MiB, against 30 MiB measured`.
    pub(crate) fn comparison(&self) -> String {
        let [modelled, measured] = [self.modelled, self.measured].map(|value| human(self.unit, value));
        format!("{}: {modelled}, against {measured} measured", self.figure)
    }

    /// Why nothing is predicted. `check` is `None` if there was none to make.
    pub(crate) fn doubt(check: Option<&Self>, evidence: &Evidence) -> Doubt {
        let why = match check {
            Some(check) => format!("the fitted model does not reproduce the server ({})", check.comparison()),
            None => "no measured figure could check a model of the server".to_owned(),
        };
        let remedy = match (evidence.contents.is_some(), evidence.info.is_some(), evidence.has_log) {
            (false, ..) => "add `--url`, or a dump (`--snapshot`)",
            (_, false, _) => "add `--url`, or two INFOs a minute apart (`--info`)",
            (.., false) => {
                "add a minute of MONITOR (`--trace`), which shows reads and renewals, or run it again when traffic is steady"
            }
            _ => "run it again when traffic has been steady for a while, and check the settings in workload.toml",
        };
        Doubt::new(format!("{why}, so nothing is predicted"), remedy)
    }
}

fn expiry_rate_at(samples: &[Sample], index: usize) -> Option<f64> {
    let (from, to) = (samples.get(index.saturating_sub(2))?, samples.get(index + 2)?);
    Some((to.expired_keys - from.expired_keys) as f64 / (to.at - from.at).as_secs_f64())
}
