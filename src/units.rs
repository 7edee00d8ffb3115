//! Time, size and id newtypes, and how people write them.

mod date;
mod ids;
mod scalar;
mod scale;
mod size;
mod time;

pub(crate) use date::parse_date;
pub use ids::{Db, Key};
pub(crate) use ids::{FamilyId, KeyId};
pub(crate) use scalar::{parse_choice, parse_count, parse_number, parse_switch};
pub(crate) use scale::Scale;
pub use size::Bytes;
pub(crate) use size::float;
pub(crate) use time::Millis;
pub use time::{Deadline, Nanos};
