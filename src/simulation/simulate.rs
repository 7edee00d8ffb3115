//! Makes a run, exactly or in miniature as its workload asks.

use super::admission::{admit, free_memory};
use super::look_ahead::warmed_up;
use super::pass::Pass;
use super::scaling::{self, scale_of};
use super::{Cutoff, Run};
use crate::error::Result;
use crate::expiry::StrategyKind;
use crate::metrics::Measurements;
use crate::units::{Nanos, Scale};
use crate::workload::Workload;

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
    match scale_of(runs[0].workload) {
        Scale::EXACT => Pass::load(runs, cutoff)?.play(progress),
        scale => runs.iter().map(|&run| scaling::measure(run, scale, cutoff, progress)).collect(),
    }
}
