//! Runs a miniature in place of the server, and gives its figures in the server's own units.

mod bursts;
mod choice;
mod dump;
mod enlarge;
mod expected_time;
mod limits;
mod miniatures;
mod trust;
mod window;
mod worst_window;

pub(crate) use choice::{SECONDS_A_REQUEST, scale_of, scale_within, work_of};
pub(super) use choice::{coarsest_scale, shrink_of, work_at};
pub(crate) use expected_time::expected_seconds;
pub(super) use miniatures::Miniatures;
pub(super) use window::MOST_KEYS as MOST_WINDOW_KEYS;

use super::{Cutoff, Run};
use crate::error::Result;
use crate::metrics::Measurements;
use crate::units::{Nanos, Scale};
use crate::workload::Purpose;

/// `progress` is told the full server's time now and then.
pub(super) fn measure(run: Run, scale: Scale, cutoff: Cutoff, progress: &mut dyn FnMut(Nanos)) -> Result<Measurements> {
    let miniatures = Miniatures::new(run, scale, cutoff)?;
    let mut measured = miniatures.play(progress)?;
    let bursts = bursts::find(&miniatures, &measured);
    let mut windows = Vec::new();
    if run.workload.purpose == Purpose::Answer {
        let mut coarser = miniatures.play_coarser()?;
        windows = window::play_largest(&miniatures, &bursts)?;
        for window in &windows {
            window.correct(&miniatures, &mut measured);
            window.correct(&miniatures, &mut coarser);
        }
        trust::estimate_errors(&miniatures, &bursts, &coarser, &mut measured);
    }
    limits::leave_out_unresolved(&miniatures, &bursts, &windows, &mut measured);
    Ok(measured)
}
