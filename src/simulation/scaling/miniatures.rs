//! Makes and plays the miniatures of one run.

use super::dump::Dump;
use super::enlarge::enlarge;
use crate::error::Result;
use crate::metrics::Measurements;
use crate::simulation::pass::Pass;
use crate::simulation::{Cutoff, Run};
use crate::units::{Nanos, Scale};
use crate::workload::{Shrink, Workload};

pub(in crate::simulation) struct Miniatures<'a> {
    run: Run<'a>,
    pub(super) cutoff: Cutoff,
    /// At full size, with only the run's model, and with a duration.
    pub(super) workload: Workload,
    pub(super) shrink: Shrink,
    pub(super) dump: Option<Dump>,
}

impl<'a> Miniatures<'a> {
    pub(in crate::simulation) fn new(run: Run<'a>, scale: Scale, cutoff: Cutoff) -> Result<Self> {
        let mut workload = run.workload.only(run.setup);
        let shrink = super::choice::shrink_of(&workload, scale);
        let dump = workload
            .input
            .snapshot
            .is_some()
            .then(|| Dump::read(&workload, shrink.keys, run.seed, cutoff))
            .transpose()?;
        if let (None, Some(dump)) = (workload.duration, &dump) {
            workload.end_at(dump.end())?;
        }
        Ok(Self { run, cutoff, workload, shrink, dump })
    }

    /// The run's strategy and seed on a workload that was derived from its own.
    pub(super) fn run_of<'b>(&'b self, workload: &'b Workload) -> Run<'b> {
        self.run.of(workload)
    }

    pub(super) fn load(&self, shrink: Shrink) -> Result<Pass> {
        let mut small = self.workload.miniature(shrink);
        small.clients.latency_window = small_latency_window(&self.workload, shrink.run);
        match &self.dump {
            Some(dump) => Pass::load_from(dump.source(&small, self.run.seed)?, &[self.run_of(&small)], self.cutoff),
            None => Pass::load(&[self.run_of(&small)], self.cutoff),
        }
    }

    /// `progress` is told the full server's time now and then.
    pub(in crate::simulation) fn play(&self, progress: &mut dyn FnMut(Nanos)) -> Result<Measurements> {
        self.play_at(self.shrink, progress)
    }

    pub(super) fn play_coarser(&self) -> Result<Measurements> {
        let twice = |scale: Scale| Scale::new(2 * scale.factor());
        self.play_at(Shrink { keys: twice(self.shrink.keys), run: twice(self.shrink.run) }, &mut |_| {})
    }

    fn play_at(&self, shrink: Shrink, progress: &mut dyn FnMut(Nanos)) -> Result<Measurements> {
        let mut measured = self.load(shrink)?.play(&mut |now| progress(shrink.run.full_time(now)))?.remove(0);
        enlarge(&mut measured, &self.workload, shrink);
        Ok(measured)
    }
}

/// A window has to span ticks, so it cannot shrink with the run, and a miniature has fewer of them to take the worst of.
/// The worst of `n` windows strays from the usual by `ln n` over their length, so that ratio is kept.
pub(super) fn small_latency_window(workload: &Workload, scale: Scale) -> Nanos {
    let full = workload.clients.latency_window;
    let Some(measured) = workload.duration.map(|duration| duration - workload.warm_up) else { return full };
    let log_of_windows = |span: Nanos, window: Nanos| libm::log(1.0 + span.as_secs_f64() / window.as_secs_f64());
    let closer = |window, _| {
        let share = log_of_windows(scale.small_time(measured), window) / log_of_windows(measured, full);
        Nanos::from_secs_f64(full.as_secs_f64() * share).max(workload.tick()).min(full)
    };
    (0..8).fold(full, closer)
}
