//! Feeds one stream of requests to one or more simulated servers.

use crate::error::{Problem, Result};
use crate::expiry::StrategyKind;
use crate::import::{estimate_input_keys, source_of};
use crate::metrics::Measurements;
use crate::model::Pick;
use crate::request::{BATCH, Source};
use crate::server::Server;
use crate::units::{Bytes, Nanos};
use crate::workload::{ServerSetup, Workload};

/// Batches between two reports of progress.
const PROGRESS_EVERY: u64 = 256;

/// One server to simulate.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub workload: &'a Workload,
    /// One of the workload's `servers`.
    pub setup: &'a ServerSetup,
    pub strategy: &'a StrategyKind,
    pub seed: u64,
}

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

impl Simulation {
    /// Loads the workload's keys into a server of its model (the first, if it names several).
    pub fn new(workload: &Workload, strategy: &StrategyKind, seed: u64) -> Result<Self> {
        Pass::load(&[Run { workload, setup: &workload.servers[0], strategy, seed }]).map(Self)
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
    source: Box<dyn Source>,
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
        let finish =
            |server: Server| Measurements { notes: self.source.notes(), ..server.finish(end, self.source.catalog()) };
        Ok(self.servers.into_iter().map(finish).collect())
    }
}

/// About how much of this machine's memory a run takes at its peak.
pub(crate) fn host_bytes(run: Run) -> Bytes {
    const PER_KEY: f64 = 32.0;
    const PER_KEY_IN_INDEX: f64 = 48.0;
    const PER_KEY_FOR_EVICTION: f64 = 24.0;
    const PER_CHANGE_IN_FLIGHT: f64 = 96.0;
    const PER_SAMPLE: f64 = 400.0;
    const PER_FAMILY: f64 = 1.5e6;
    const BASE: f64 = 8e6;
    /// No key takes less of the simulated server's memory.
    const SMALLEST_KEY: f64 = 48.0;

    let Run { workload, setup, strategy, .. } = run;
    let instance = strategy.make();
    // Under heavy churn, random sampling leaves over half of the keys stale, and a cursor up to a third.
    let stored_per_live = if setup.model.cycle.pick == Pick::Random { 2.5 } else { 1.5 };
    let mut keys = workload.peak_keys((strategy.name != StrategyKind::LAZY).then_some(stored_per_live))
        + estimate_input_keys(&workload.input);
    let mut per_key = PER_KEY + if instance.index().is_some() { PER_KEY_IN_INDEX } else { 0.0 };
    if let Some(limit) = setup.settings.maxmemory {
        keys =
            keys.min(limit.0 as f64 / SMALLEST_KEY + workload.preloaded_keys() + estimate_input_keys(&workload.input));
        per_key += PER_KEY_FOR_EVICTION;
    }
    let duration = workload.duration.unwrap_or_default();
    let in_flight = workload.replication.map_or(0.0, |replication| {
        per_key += PER_KEY;
        workload.expected_requests() * (replication.delay.0 as f64 / duration.0.max(1) as f64).min(1.0)
    });
    let samples = workload.sample_every.map_or(0, |every| duration.0 / every.0) as f64;
    let families = workload.families.len() as f64;
    Bytes(
        (BASE + keys * per_key + in_flight * PER_CHANGE_IN_FLIGHT + samples * PER_SAMPLE + families * PER_FAMILY)
            as u64,
    )
}
