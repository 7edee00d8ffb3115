//! Feeds one stream of requests to one or more simulated servers.

use super::{Cutoff, Run};
use crate::error::{Problem, Result};
use crate::import::source_of;
use crate::metrics::{Doubt, Measurements, Metric};
use crate::request::{BATCH, Catalog, Source, StoredKey};
use crate::server::Server;
use crate::units::Nanos;

/// Batches between two reports of progress.
const PROGRESS_EVERY: u64 = 256;

pub(super) struct HeldKeys {
    pub keys: Vec<StoredKey>,
    pub catalog: Catalog,
}

pub(super) struct Pass {
    name: String,
    doubts: Vec<Doubt>,
    source: Box<dyn Source + Send>,
    servers: Vec<Server>,
    duration: Option<Nanos>,
    warm_up: Nanos,
    cutoff: Cutoff,
}

impl Pass {
    pub(super) fn load(runs: &[Run], cutoff: Cutoff) -> Result<Self> {
        // A steady preload stops where this model's memory is full.
        let Run { workload, setup, seed, .. } = runs[0];
        Self::load_from(source_of(&workload.only(setup), seed)?, runs, cutoff)
    }

    pub(super) fn load_from(mut source: Box<dyn Source + Send>, runs: &[Run], cutoff: Cutoff) -> Result<Self> {
        let workload = runs[0].workload;
        let mut servers: Vec<Server> =
            runs.iter().map(|run| Server::new(run.workload, run.setup, run.strategy, run.seed)).collect();
        let expected = source.expected_keys();
        servers.iter_mut().for_each(|server| server.reserve(&expected));
        let mut batch = Vec::with_capacity(BATCH);
        loop {
            cutoff.check()?;
            source.next_stored(&mut batch)?;
            if batch.is_empty() {
                break;
            }
            servers.iter_mut().for_each(|server| server.preload(&batch, source.stored_fields(), source.catalog()));
        }
        servers.iter_mut().for_each(Server::start);
        Ok(Self {
            name: workload.name.clone(),
            doubts: workload.doubts.clone(),
            source,
            servers,
            duration: workload.duration,
            warm_up: workload.warm_up,
            cutoff,
        })
    }

    /// What the first server holds at `time`.
    pub(super) fn keys_at(mut self, time: Nanos) -> Result<HeldKeys> {
        self.feed_until(time, &mut |_| {})?;
        Ok(HeldKeys { keys: self.servers[0].keys_at(time), catalog: self.source.catalog().clone() })
    }

    fn feed_until(&mut self, until: Nanos, progress: &mut dyn FnMut(Nanos)) -> Result<()> {
        let mut batch = Vec::with_capacity(BATCH);
        let mut reported = Nanos::ZERO;
        for count in 0u64.. {
            self.cutoff.check()?;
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
        Ok(())
    }

    /// `progress` is told the virtual time now and then.
    pub(super) fn play(mut self, progress: &mut dyn FnMut(Nanos)) -> Result<Vec<Measurements>> {
        self.feed_until(self.duration.unwrap_or(Nanos::NEVER), progress)?;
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
            // Overload stops the reading, so then the source does not know its own length.
            let too_short = self.source.too_short(end).filter(|_| !server.is_overloaded());
            let mut measured = server.finish(end, self.source.catalog());
            measured.warm_up = self.warm_up;
            measured.summary.set_count(Metric::Scale, 1);
            measured.notes = self.source.notes();
            measured.doubts.extend(self.doubts.iter().cloned());
            measured.doubts.extend(self.source.doubts().into_iter().chain(too_short));
            measured
        };
        Ok(self.servers.into_iter().map(finish).collect())
    }
}
