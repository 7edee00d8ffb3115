//! For searches that make many runs of nearly one workload.

use crate::error::Result;
use crate::simulation::{Cutoff, scale_of, scale_within, warmed_up, work_of};
use crate::units::Scale;
use crate::workload::{Purpose, WantedScale, Workload};

/// With `auto` worked out for the scale and the warm-up, so that every workload derived from it has the same.
pub(crate) fn pinned(workload: &Workload) -> Result<Workload> {
    let mut warmed = warmed_up(workload, Cutoff::NONE)?.into_owned();
    warmed.is_pinned = true;
    warmed.at_scale(&scale_of(&warmed).to_string())
}

/// Its runs, and those of workloads derived from it, are one miniature each: no second scale, window or look ahead.
pub(crate) fn screening(workload: &Workload, scale: Scale) -> Result<Workload> {
    let mut screened = workload.at_scale(&scale.to_string())?;
    screened.purpose = Purpose::Screening;
    Ok(screened)
}

/// For a run that is made only for its memory: with an automatic scale, no more than a few times the work of `asked`.
pub(super) fn screening_beside(workload: &Workload, asked: &Workload) -> Result<Workload> {
    /// Work that is never worth saving, in requests.
    const SLIGHT_WORK: f64 = 5e6;
    /// Memory holds at scales that are too coarse for the cycle.
    const COARSER: u64 = 8;
    let full = pinned(workload)?;
    let mut scale = scale_of(&full);
    if workload.wanted_scale == Some(WantedScale::Auto) {
        scale = scale.max(scale_within(&full, SLIGHT_WORK.max(2.0 * work_of(asked)), COARSER));
    }
    screening(&full, scale)
}
