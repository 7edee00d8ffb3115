//! The `maxmemory` that a run needs when it had less: found by making it again with no limit.

use super::Executor;
use super::screening::screening_beside;
use crate::error::Result;
use crate::import::is_pipe;
use crate::metrics::{Measurements, Metric, SizingObstacle};
use crate::simulation::Run;
use crate::workload::{Action, Override, Workload};

enum Made<T> {
    Kept(T),
    /// It evicted keys or refused writes, so it cannot know what it needed.
    Limited(Box<Measurements>),
}

impl Executor<'_> {
    /// As [`Self::execute`], but `maxmemory_needed` is filled in for runs that met their limit too.
    pub(crate) fn execute_sized<T: Send>(
        &self,
        runs: &[Run],
        keep: impl Fn(usize, Measurements) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut made = self.execute(runs, |index, measured| {
            let met_limit = [Metric::EvictedKeys, Metric::WritesRefused].map(|it| measured.summary.get(it) > Some(0.0));
            if met_limit.contains(&true) && measured.summary.get(Metric::MaxmemoryNeeded).is_none() {
                Ok(Made::Limited(Box::new(measured)))
            } else {
                keep(index, measured).map(Made::Kept)
            }
        })?;
        let limited = made.iter_mut().zip(runs).filter_map(|(made, &run)| match made {
            Made::Limited(measured) => Some((run, &mut **measured)),
            Made::Kept(_) => None,
        });
        self.size(limited.collect())?;
        let kept = made.into_iter().enumerate().map(|(index, made)| match made {
            Made::Kept(kept) => Ok(kept),
            Made::Limited(measured) => keep(index, *measured),
        });
        kept.collect()
    }

    fn size(&self, limited: Vec<(Run, &mut Measurements)>) -> Result<()> {
        let workloads: Vec<Workload> = limited.iter().map(|(run, _)| unlimited(run.workload)).collect::<Result<_>>()?;
        // Runs that differ only in their limit share a companion.
        let (mut companions, mut identities, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
        for ((run, measured), workload) in limited.into_iter().zip(&workloads) {
            let setup = workload.servers.iter().find(|setup| setup.model.name == run.setup.model.name);
            let companion = Run { workload, setup: setup.expect("only the limit has changed"), ..run };
            measured.sizing_obstacle = self.obstacle(companion);
            if measured.sizing_obstacle.is_some() {
                continue;
            }
            let identity = (workload.simulated_toml(), run.setup.model.name, &run.strategy.name, run.seed);
            let known = identities.iter().position(|other| *other == identity);
            waiting.push((known.unwrap_or(companions.len()), measured));
            if known.is_none() {
                companions.push(companion);
                identities.push(identity);
            }
        }
        self.expect(companions.len());
        let needs = self.execute(&companions, |_, free| Ok(free.summary))?;
        for (companion, measured) in waiting {
            for metric in [Metric::MaxmemoryNeeded, Metric::MaxmemoryForStale, Metric::NeedIsLowerBound] {
                measured.summary.set(metric, needs[companion].get(metric));
            }
        }
        Ok(())
    }

    fn obstacle(&self, companion: Run) -> Option<SizingObstacle> {
        let input = &companion.workload.input;
        if [&input.trace, &input.snapshot].into_iter().flatten().any(|path| is_pipe(path)) {
            return Some(SizingObstacle::Pipe);
        }
        self.admit(companion).err().map(|_| SizingObstacle::Memory)
    }
}

/// With no limit it may hold far more keys, so it may get a scale of its own.
fn unlimited(limited: &Workload) -> Result<Workload> {
    let mut workload = screening_beside(&limited.with_all(&[Override::remove("server.maxmemory")])?, limited)?;
    workload.events.retain(|event| !matches!(&event.action, Action::Set { setting, .. } if setting == "maxmemory"));
    Ok(workload)
}
