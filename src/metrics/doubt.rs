//! Why an answer cannot be supported. `report/words/doubts/` has the words for each reason.

mod of_diagnosis;
mod of_fit;
mod of_input;
mod of_probe;
mod of_run;

pub(crate) use of_diagnosis::{DiagnosisDoubt, Source, Unseen};
pub(crate) use of_fit::{FitDoubt, FittedFigure, InfoPart, Shortfall};
pub(crate) use of_input::{Distortion, InputDoubt};
pub(crate) use of_probe::{Missed, ProbeDoubt, Stop, Unlearnt};
pub(crate) use of_run::{RunDoubt, UncheckedPart};

use super::{Metric, Unsettled};

/// A gap in the input, the run or the model. It rules out an all-clear, and the verdict states it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Doubt {
    pub reason: Reason,
    /// The family of keys, if it concerns only one.
    pub family: Option<String>,
    /// If it concerns only some figures, which are then left empty, those.
    pub only_of: Vec<Metric>,
}

/// By where the doubt arose.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Reason {
    Input(InputDoubt),
    Probe(ProbeDoubt),
    Fit(FitDoubt),
    Run(RunDoubt),
    Diagnosis(DiagnosisDoubt),
    /// As a workload file or a stored sweep has it.
    Stated(Stated),
}

/// A doubt in words.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Stated {
    /// A clause, such as "the log is shorter than its TTLs".
    pub why: String,
    /// What to bring or to do, such as "record for 10 minutes".
    pub remedy: String,
}

impl Stated {
    pub(crate) fn new(why: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { why: why.into(), remedy: remedy.into() }
    }
}

impl Doubt {
    /// Whether they differ only in their figures.
    pub(crate) fn is_of_one_kind_with(&self, other: &Self) -> bool {
        use std::mem::discriminant as kind;
        match (&self.reason, &other.reason) {
            (Reason::Probe(a), Reason::Probe(b)) => kind(a) == kind(b),
            (Reason::Fit(a), Reason::Fit(b)) => kind(a) == kind(b),
            (Reason::Diagnosis(a), Reason::Diagnosis(b)) => kind(a) == kind(b),
            (a, b) => a == b,
        }
    }

    /// The same, of one family alone.
    pub(crate) fn about(self, family: &str) -> Self {
        Self { family: Some(family.to_owned()), ..self }
    }
}

impl Unsettled {
    pub(crate) fn doubt(&self) -> Doubt {
        RunDoubt::Unsettled(self.clone()).into()
    }
}

macro_rules! doubt_from {
    ($($variant:ident($origin:ty)),*) => {$(
        impl From<$origin> for Doubt {
            fn from(reason: $origin) -> Self {
                Self { reason: Reason::$variant(reason), family: None, only_of: Vec::new() }
            }
        }
    )*};
}

doubt_from!(
    Input(InputDoubt),
    Probe(ProbeDoubt),
    Fit(FitDoubt),
    Run(RunDoubt),
    Diagnosis(DiagnosisDoubt),
    Stated(Stated)
);
