//! Makes a run, exactly or in miniature as its workload asks.

use super::admission::{admit, free_memory};
use super::look_ahead::warmed_up;
use super::pass::Pass;
use super::scaling::{self, scale_of};
use super::{Cutoff, Run};
use crate::error::Result;
use crate::expiry::StrategyKind;
use crate::import::is_pipe;
use crate::metrics::{Measurements, Metric, Sample};
use crate::units::{Nanos, Scale};
use crate::workload::{Purpose, Workload};

/// One run, ready to play. It is exact unless the workload sets `run.scale`.
///
/// ```
/// use ttlsim::{Simulation, Workload, expiry::StrategyKind};
///
/// let workload = Workload::open("steady-churn")?.with(&["server.hz=100"])?;
/// let results = Simulation::new(&workload, &StrategyKind::named("combined")?, 1)?.run()?;
/// assert!(results.figure("stale_bytes_mean") > Some(0.0));
/// # Ok::<(), ttlsim::Error>(())
/// ```
pub struct Simulation(Prepared);

enum Prepared {
    Exact(Pass),
    /// Its miniatures are loaded one after another.
    Scaled(Box<Workload>, StrategyKind, u64),
}

const _: () = {
    const fn can_move_between_threads<T: Send>() {}
    can_move_between_threads::<Simulation>();
};

impl Simulation {
    /// Loads the workload's keys into a server of its model (the first, if it names several).
    /// Fails at once if the run would not fit in the memory that this process may take.
    pub fn new(workload: &Workload, strategy: &StrategyKind, seed: u64) -> Result<Self> {
        let workload = &*warmed_up(workload, Cutoff::NONE)?;
        let run = Run { workload, setup: workload.server(), strategy, seed };
        admit(run, free_memory())?;
        Ok(Self(match scale_of(workload) {
            Scale::EXACT => Prepared::Exact(Pass::load(&[run], Cutoff::NONE)?),
            _ => Prepared::Scaled(Box::new(workload.clone()), strategy.clone(), seed),
        }))
    }

    /// Plays the workload to its end.
    pub fn run(self) -> Result<Measurements> {
        let mut measured = match self.0 {
            Prepared::Exact(pass) => pass.play(&mut |_| {})?,
            Prepared::Scaled(ref workload, ref strategy, seed) => simulate_together(
                &[Run { workload, setup: workload.server(), strategy, seed }],
                Cutoff::NONE,
                &mut |_| {},
            )?,
        };
        Ok(measured.remove(0))
    }
}

/// Makes `runs` in one pass over the traffic of the first; the caller groups only runs that share their traffic.
/// `progress` is told the virtual time now and then.
pub(crate) fn simulate_together(
    runs: &[Run],
    cutoff: Cutoff,
    progress: &mut dyn FnMut(Nanos),
) -> Result<Vec<Measurements>> {
    let mut play = |runs: &[Run]| match scale_of(runs[0].workload) {
        Scale::EXACT => Pass::load(runs, cutoff)?.play(progress),
        scale => runs.iter().map(|&run| scaling::measure(run, scale, cutoff, progress)).collect(),
    };
    let measured: Vec<Measurements> = play(runs)?;
    if !runs.iter().zip(&measured).any(|(run, measured)| has_unseen_holes(run.workload, measured)) {
        return Ok(measured);
    }
    let mut with_rss: Vec<Workload> = runs.iter().map(|run| run.workload.clone()).collect();
    with_rss.iter_mut().for_each(|workload| workload.rss |= !workload.is_rss_given);
    play(&runs.iter().zip(&with_rss).map(|(run, workload)| run.of(workload)).collect::<Vec<_>>())
}

/// Whether a run whose workload did not foretell it, such as a trace's, saw memory fall or its keys change in size.
fn has_unseen_holes(workload: &Workload, run: &Measurements) -> bool {
    /// Holes are fragmentation from two fifths of memory, and from 4 MiB.
    const LEAST_CHANGE: f64 = 1.35;
    const LEAST_BYTES: f64 = 4e6;
    let is_piped = [&workload.input.trace, &workload.input.snapshot].into_iter().flatten().any(|path| is_pipe(path));
    let (Some(last), Some(peak)) = (run.samples.last(), run.summary.get(Metric::UsedMemoryPeak)) else { return false };
    if last.rss.is_some()
        || workload.is_rss_given
        || workload.purpose != Purpose::Answer
        || is_piped
        || peak < LEAST_BYTES
    {
        return false;
    }
    let size = |sample: &Sample| (sample.used_memory - sample.table_bytes) as f64 / sample.keys.max(1) as f64;
    let has_shifted = |earlier: &Sample| size(earlier).max(size(last)) > LEAST_CHANGE * size(earlier).min(size(last));
    // Generated sizes shift only where the workload foretells it.
    let may_shift = workload.input.is_given();
    let mut well_filled = run.samples.iter().filter(|sample| 2 * sample.used_memory >= last.used_memory);
    well_filled.any(|it| it.used_memory as f64 > LEAST_CHANGE * last.used_memory as f64 || may_shift && has_shifted(it))
}
