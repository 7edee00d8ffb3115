//! Why an answer cannot be supported, and what to bring or to do.

mod about_diagnosis;
mod about_fit;
mod about_input;
mod about_probe;
mod about_run;

use crate::metrics::doubt::{Doubt, Reason, Stated};

impl Doubt {
    pub(crate) fn words(&self) -> Stated {
        match &self.reason {
            Reason::Input(doubt) => about_input::words(doubt),
            Reason::Probe(doubt) => about_probe::words(doubt),
            Reason::Fit(doubt) => about_fit::words(doubt),
            Reason::Run(doubt) => about_run::words(doubt),
            Reason::Diagnosis(doubt) => about_diagnosis::words(doubt),
            Reason::Stated(stated) => stated.clone(),
        }
    }
}
