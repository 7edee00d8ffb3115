//! The sentences for what lower layers hold as data.

pub(crate) mod changes;
mod doubts;
mod measures;
mod miniatures;
mod runs;
mod settling;
mod warnings;

pub(crate) use measures::{caveat, figure, measure_name};
pub(crate) use miniatures::scale_note;
pub(crate) use runs::{doubts_of, main_cause, note, title, told};
pub(crate) use warnings::warnings;

pub(crate) use crate::analysis::{capitalized, label};
