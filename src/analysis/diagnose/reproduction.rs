//! Whether a run of the fitted workload gives a figure that was measured and that the fit did not use.

use crate::analysis::fit_check::{Course, FitCheck};
use crate::metrics::{Doubt, Measurements, Unit, human};
use crate::observe::Observation;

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
    pub(crate) fn of(evidence: &Observation, run: &Measurements) -> Option<Self> {
        let check = FitCheck::of(evidence, run);
        let pair = check.decisive()?;
        Some(Self {
            figure: pair.figure.name(),
            unit: pair.figure.unit(),
            measured: pair.given,
            modelled: pair.fitted,
            course: check.course,
        })
    }

    /// Such as `stale memory: 31 MiB, against 30 MiB measured`.
    pub(crate) fn comparison(&self) -> String {
        let [modelled, measured] = [self.modelled, self.measured].map(|value| human(self.unit, value));
        format!("{}: {modelled}, against {measured} measured", self.figure)
    }

    /// Why nothing is predicted. `check` is `None` if there was none to make.
    pub(crate) fn doubt(check: Option<&Self>, evidence: &Observation) -> Doubt {
        let why = match check {
            Some(check) => format!("the fitted model does not reproduce the server ({})", check.comparison()),
            None => "no measured figure could check a model of the server".to_owned(),
        };
        let remedy = match (evidence.inventory.is_some(), evidence.readings.is_some(), evidence.traffic.is_some()) {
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
