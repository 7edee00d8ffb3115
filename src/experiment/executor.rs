//! Makes runs on every core, within this machine's memory.

use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::error::{Problem, Result};
use crate::import::is_pipe;
use crate::metrics::Measurements;
use crate::simulation::{
    Cutoff, Run, admit, expected_seconds, free_memory, outlook, scale_of, simulate_together, warmed_up,
};
use crate::units::{Bytes, Nanos, Scale};
use crate::workload::Workload;

/// Progress counts this many steps for each run.
const STEPS: u64 = 1000;

/// Told how much work there is, and how much is done.
pub(crate) trait Progress: Sync {
    /// Before runs start. The time is that of a usual machine.
    fn announce(&self, _runs: usize, _scale: Scale, _expected: Duration) {}
    fn expect(&self, _steps: u64) {}
    fn advance(&self, _steps: u64) {}
    /// For a trace, whose end is not known ahead.
    fn reach(&self, _time: Nanos) {}
}

/// Shows nothing.
impl Progress for () {}

pub(crate) struct Executor<'a> {
    pool: rayon::ThreadPool,
    memory: Bytes,
    progress: &'a dyn Progress,
    cutoff: Cutoff,
}

/// Runs that are made together, over one reading of their traffic, by their indexes.
struct SharedPass {
    runs: Vec<usize>,
    bytes: Bytes,
}

impl<'a> Executor<'a> {
    /// With no `threads`, one for each core.
    pub(crate) fn new(threads: Option<usize>, progress: &'a dyn Progress) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build();
        let pool =
            pool.map_err(|error| Problem::new(format!("cannot start: {error}"), "ask for fewer").at("--threads"))?;
        Ok(Self { pool, memory: free_memory(), progress, cutoff: Cutoff::NONE })
    }

    /// Runs that are not done by `deadline` stop, and fail with `Error::OutOfTime`.
    pub(crate) fn until(self, deadline: Instant) -> Self {
        Self { cutoff: Cutoff(Some(deadline)), ..self }
    }

    pub(super) fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.cutoff.0.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Runs other parallel work, such as drawing, on the same threads.
    pub(crate) fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Adds runs that are yet to come to the progress bar.
    pub(crate) fn expect(&self, runs: usize) {
        self.progress.expect(runs as u64 * STEPS);
    }

    /// The run's estimated memory, if this machine has that much.
    pub(crate) fn admit(&self, run: Run) -> Result<Bytes> {
        admit(run, self.memory)
    }

    /// Hands each run's index and measurements to `keep` as it ends, and returns what was kept in the order of `runs`.
    pub(crate) fn execute<T: Send>(
        &self,
        runs: &[Run],
        keep: impl Fn(usize, Measurements) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut workloads: Vec<&Workload> = runs.iter().map(|run| run.workload).collect();
        workloads.dedup_by(|a, b| std::ptr::eq(*a, *b));
        let warmed: Vec<_> =
            self.install(|| workloads.par_iter().map(|&it| warmed_up(it, self.cutoff)).collect::<Result<_>>())?;
        let of_each = runs.chunk_by(|a, b| std::ptr::eq(a.workload, b.workload)).zip(&warmed);
        let runs: &Vec<Run> = &of_each.flat_map(|(runs, workload)| runs.iter().map(|run| run.of(workload))).collect();

        let passes = self.group(runs)?;
        self.announce(runs);
        // Neighbours with one workload and one model share a look ahead.
        let sharers = runs.chunk_by(|a, b| std::ptr::eq(a.setup, b.setup));
        let outlooks: Vec<_> =
            sharers.flat_map(|runs| std::iter::repeat_n(Arc::new(Mutex::new(None)), runs.len())).collect();
        let keep = |index: usize, mut measured: Measurements| {
            let Run { workload, setup, .. } = runs[index];
            measured.outlook = match &mut *outlooks[index].lock().expect("no holder panics") {
                Some(known) => Option::clone(known),
                unknown => unknown.insert(outlook(workload, setup, self.cutoff)?.map(Arc::new)).clone(),
            };
            keep(index, measured)
        };
        let budget = MemoryBudget { free: Mutex::new(self.memory), returned: Condvar::new() };
        let make = |pass: &SharedPass| -> Result<Vec<(usize, T)>> {
            let _reserved = budget.reserve(pass.bytes);
            let measured = self.simulate(&pass.runs.iter().map(|&index| runs[index]).collect::<Vec<_>>())?;
            pass.runs.iter().zip(measured).map(|(&index, run)| Ok((index, keep(index, run)?))).collect()
        };
        let kept: Vec<_> = self.install(|| passes.iter().par_bridge().map(make).collect::<Result<_>>())?;
        let mut kept: Vec<_> = kept.into_iter().flatten().collect();
        kept.sort_by_key(|(index, _)| *index);
        Ok(kept.into_iter().map(|(_, kept)| kept).collect())
    }

    fn announce(&self, runs: &[Run]) {
        let alike = runs.chunk_by(|a, b| std::ptr::eq(a.workload, b.workload));
        let seconds: f64 = alike.map(|runs| expected_seconds(runs[0].workload) * runs.len() as f64).sum();
        if let Some(first) = runs.first() {
            let rounds = runs.len().div_ceil(self.threads()) as f64;
            let expected = Duration::from_secs_f64(seconds / runs.len() as f64 * rounds);
            self.progress.announce(runs.len(), scale_of(first.workload), expected);
        }
    }

    fn simulate(&self, runs: &[Run]) -> Result<Vec<Measurements>> {
        let (all, mut reported) = (runs.len() as u64 * STEPS, 0);

        let measured = simulate_together(runs, self.cutoff, &mut |now| {
            let Some(duration) = runs[0].workload.duration else { return self.progress.reach(now) };
            let done = ((all as f64 * now.as_secs_f64() / duration.as_secs_f64()) as u64).clamp(reported, all);
            self.progress.advance(done - reported);
            reported = done;
        })?;
        self.progress.advance(all - reported);
        Ok(measured)
    }

    /// Generated traffic is cheap, so each such run is a pass of its own. A trace is read once for as many runs as fit.
    fn group(&self, runs: &[Run]) -> Result<Vec<SharedPass>> {
        let mut passes: Vec<SharedPass> = Vec::new();
        for (index, &run) in runs.iter().enumerate() {
            let bytes = self.admit(run)?;
            let has_room =
                |pass: &&mut SharedPass| pass.bytes + bytes <= self.memory && same_traffic(runs[pass.runs[0]], run);
            match run.workload.input.trace.as_ref().and_then(|_| passes.iter_mut().find(has_room)) {
                Some(pass) => {
                    pass.runs.push(index);
                    pass.bytes += bytes;
                }
                None => passes.push(SharedPass { runs: vec![index], bytes }),
            }
        }
        if passes.len() > 1 {
            runs.iter().try_for_each(|run| refuse_pipe(run.workload, "these runs need more than one pass over it"))?;
        }
        Ok(passes)
    }
}

fn same_traffic(a: Run, b: Run) -> bool {
    let (x, y) = (a.workload, b.workload);
    (a.seed, &x.input, &x.families, x.clients, x.shards) == (b.seed, &y.input, &y.families, y.clients, y.shards)
        && (x.duration, x.warm_up, x.sample_every) == (y.duration, y.warm_up, y.sample_every)
}

/// Fails if the workload's trace or snapshot can be read only once.
pub(super) fn refuse_pipe(workload: &Workload, why: &str) -> Result<()> {
    let mut inputs = [&workload.input.trace, &workload.input.snapshot].into_iter().filter_map(|path| path.as_deref());
    inputs.find(|path| is_pipe(path)).map_or(Ok(()), |path| {
        Err(Problem::new(format!("a pipe can be read only once, and {why}"), "save it to a file first")
            .at(path.display()))
    })
}

/// Holds a pass back until those under way have left it room.
struct MemoryBudget {
    free: Mutex<Bytes>,
    returned: Condvar,
}

struct Reserved<'a>(&'a MemoryBudget, Bytes);

impl MemoryBudget {
    fn reserve(&self, bytes: Bytes) -> Reserved<'_> {
        let free = self.free.lock().expect("no holder panics");
        *self.returned.wait_while(free, |free| *free < bytes).expect("no holder panics") -= bytes;
        Reserved(self, bytes)
    }
}

impl Drop for Reserved<'_> {
    fn drop(&mut self) {
        *self.0.free.lock().expect("no holder panics") += self.1;
        self.0.returned.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering};

    use super::*;
    use crate::error::Error;
    use crate::expiry::StrategyKind;

    #[test]
    fn a_run_of_hours_stops_at_its_deadline() {
        for scale in ["run.scale=1", "run.scale=2"] {
            let workload = &Workload::open("steady-churn").unwrap().with(&["duration=300d", scale]).unwrap();
            let run = Run { workload, setup: workload.server(), strategy: &StrategyKind::real(), seed: 1 };
            let executor = Executor::new(Some(1), &()).unwrap().until(Instant::now() + Duration::from_millis(50));
            assert!(matches!(executor.execute(&[run], |_, _| Ok(())), Err(Error::OutOfTime)));
        }
    }

    #[test]
    fn the_budget_never_lends_more_than_it_has() {
        let budget = MemoryBudget { free: Mutex::new(Bytes(10)), returned: Condvar::new() };
        let lent = AtomicU64::new(0);
        std::thread::scope(|scope| {
            for bytes in [6, 7, 4, 10, 3, 6] {
                let (budget, lent) = (&budget, &lent);
                scope.spawn(move || {
                    let _reserved = budget.reserve(Bytes(bytes));
                    assert!(lent.fetch_add(bytes, Ordering::SeqCst) + bytes <= 10);
                    std::thread::sleep(std::time::Duration::from_millis(5));
                    lent.fetch_sub(bytes, Ordering::SeqCst);
                });
            }
        });
    }
}
