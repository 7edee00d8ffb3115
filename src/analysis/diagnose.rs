//! From what was measured of a real server to what its memory holds, the causes, and whether a model may speak for it.

mod causes;
mod now;
mod outlook;
mod reproduction;
mod saving;

pub(crate) use causes::{causes_for_fit, measured_causes, merged_causes};
pub(crate) use now::Now;
pub(crate) use outlook::{Forecast, Outlook};
pub(crate) use reproduction::Reproduction;
pub(crate) use saving::Saving;

use super::Cause;
use super::observed::Figure;
use crate::observe::ProbeCost;

/// All that `diagnose` has to say.
pub(crate) struct Diagnosis {
    /// What was examined, such as `redis-7.2.11 at db.example:6379`.
    pub subject: String,
    pub now: Now,
    /// What INFO shows, if no source shows more.
    pub figures: Vec<Figure>,
    /// Of a cluster, by their addresses.
    pub primaries: Vec<(String, Now)>,
    /// The most harmful first.
    pub causes: Vec<Cause>,
    pub outlook: Outlook,
    pub disagreements: Vec<String>,
    pub assumptions: Vec<String>,
    pub cost: Option<ProbeCost>,
}
