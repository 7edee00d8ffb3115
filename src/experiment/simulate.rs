//! Feeds one stream of requests to one or more simulated servers.

use super::Run;
use super::admission::{admit, free_memory};
use crate::error::{Problem, Result};
use crate::expiry::StrategyKind;
use crate::import::source_of;
use crate::metrics::{Doubt, Measurements};
use crate::request::{BATCH, Source};
use crate::server::Server;
use crate::units::Nanos;
use crate::workload::Workload;

/// Batches between two reports of progress.
const PROGRESS_EVERY: u64 = 256;

/// One run, with the keys of time zero loaded.
///
/// ```
/// use ttlsim::{Simulation, Workload, expiry::StrategyKind};
///
/// let workload = Workload::open("steady-churn")?.with(&["server.hz=100"])?;
/// let results = Simulation::new(&workload, &StrategyKind::named("combined")?, 1)?.run()?;
/// assert!(results.figure("stale_bytes_mean") > Some(0.0));
/// # Ok::<(), ttlsim::Error>(())
/// ```
pub struct Simulation(Pass);

const _: () = {
    const fn can_move_between_threads<T: Send>() {}
    can_move_between_threads::<Simulation>();
};

impl Simulation {
    /// Loads the workload's keys into a server of its model (the first, if it names several).
    /// Fails at once if the run would not fit in the memory that this process may take.
    pub fn new(workload: &Workload, strategy: &StrategyKind, seed: u64) -> Result<Self> {
        let run = Run { workload, setup: workload.server(), strategy, seed };
        admit(run, free_memory())?;
        Pass::load(&[run]).map(Self)
    }

    /// Plays the workload to its end.
    pub fn run(self) -> Result<Measurements> {
        Ok(self.0.play(&mut |_| {})?.remove(0))
    }
}

/// Makes `runs` in one pass over the traffic of the first; the caller groups only runs that share their traffic.
/// `progress` is told the virtual time now and then.
pub(crate) fn simulate_together(runs: &[Run], progress: &mut dyn FnMut(Nanos)) -> Result<Vec<Measurements>> {
    Pass::load(runs)?.play(progress)
}

struct Pass {
    name: String,
    doubts: Vec<Doubt>,
    source: Box<dyn Source + Send>,
    servers: Vec<Server>,
    duration: Option<Nanos>,
    warm_up: Nanos,
}

impl Pass {
    fn load(runs: &[Run]) -> Result<Self> {
        let Run { workload, seed, .. } = runs[0];
        let mut source = source_of(workload, seed)?;
        let mut servers: Vec<Server> =
            runs.iter().map(|run| Server::new(run.workload, run.setup, run.strategy, run.seed)).collect();
        let expected = source.expected_keys();
        servers.iter_mut().for_each(|server| server.reserve(&expected));
        let mut batch = Vec::with_capacity(BATCH);
        loop {
            source.next_stored(&mut batch)?;
            if batch.is_empty() {
                break;
            }
            servers.iter_mut().for_each(|server| server.preload(&batch, source.catalog()));
        }
        servers.iter_mut().for_each(Server::start);
        Ok(Self {
            name: workload.name.clone(),
            doubts: workload.doubts.clone(),
            source,
            servers,
            duration: workload.duration,
            warm_up: workload.warm_up,
        })
    }

    fn play(mut self, progress: &mut dyn FnMut(Nanos)) -> Result<Vec<Measurements>> {
        let until = self.duration.unwrap_or(Nanos::NEVER);
        let mut batch = Vec::with_capacity(BATCH);
        let mut reported = Nanos::ZERO;
        for count in 0u64.. {
            self.source.next_requests(&mut batch)?;
            let Some(last) = batch.last().map(|request| request.at) else { break };
            let in_time =
                if last < until { &batch[..] } else { &batch[..batch.partition_point(|request| request.at < until)] };
            self.servers.iter_mut().for_each(|server| server.feed(in_time, self.source.catalog()));
            if last >= until || self.servers.iter().all(Server::is_overloaded) {
                break;
            }
            if count.is_multiple_of(PROGRESS_EVERY) || last - reported > until / 100 {
                reported = last;
                progress(last);
            }
        }
        let end = self.duration.unwrap_or_else(|| self.source.end());
        if self.warm_up > Nanos::ZERO && self.warm_up >= end {
            let what = format!(
                "warm-up: {} leaves nothing to measure of input that ends at {:.3}s",
                self.warm_up,
                end.as_secs_f64()
            );
            return Err(Problem::new(what, "shorten it, or give --duration").at(&self.name));
        }
        let finish = |server: Server| {
            let mut measured = server.finish(end, self.source.catalog());
            measured.notes = self.source.notes();
            measured.doubts.extend(self.doubts.iter().cloned());
            measured.doubts.extend(self.source.doubts().into_iter().chain(self.source.too_short()));
            measured
        };
        Ok(self.servers.into_iter().map(finish).collect())
    }
}
