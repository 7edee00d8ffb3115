//! For searches that make many runs of nearly one workload.

use super::look_ahead::warmed_up;
use super::scaling::scale_of;
use crate::error::Result;
use crate::units::Scale;
use crate::workload::{Purpose, Workload};

/// With `auto` worked out for the scale and the warm-up, so that every workload derived from it has the same.
pub(crate) fn pinned(workload: &Workload) -> Result<Workload> {
    let mut warmed = warmed_up(workload)?.into_owned();
    warmed.is_pinned = true;
    warmed.at_scale(&scale_of(&warmed).to_string())
}

/// Its runs, and those of workloads derived from it, are one miniature each: no second scale, window or look ahead.
pub(crate) fn screening(workload: &Workload, scale: Scale) -> Result<Workload> {
    let mut screened = workload.at_scale(&scale.to_string())?;
    screened.purpose = Purpose::Screening;
    Ok(screened)
}
