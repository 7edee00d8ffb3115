//! The sentences for what lower layers hold as data.

pub(crate) mod amounts;
mod causes;
pub(crate) mod changes;
mod doubts;
mod labels;
mod measures;
mod miniatures;
mod runs;
mod settling;
mod warnings;
mod what_if;

pub(crate) use causes::troubles;
pub(crate) use labels::{capitalized, label};
pub(crate) use measures::{caveat, figure, lacking_room, measure_name};
pub(crate) use miniatures::scale_note;
pub(crate) use runs::{doubts_of, main_cause, note, stale_holder, title, told};
pub(crate) use warnings::warnings;
pub(crate) use what_if::{advised_limit, unchecked};
