//! Ending a run, and adding to its figures what only the loop knows.

use super::Server;
use super::recorder::Closing;
use super::serving::Origin;
use crate::keyspace::Target;
use crate::metrics::{CycleTimes, FamilyFigures, Measurements, Metric};
use crate::request::{Catalog, StoredKey};
use crate::units::{Bytes, Db, Nanos};

impl Server {
    /// Runs on to `time`, and lists the keys that it then holds.
    pub(crate) fn keys_at(&mut self, time: Nanos) -> Vec<StoredKey> {
        self.run_timers_until(time);
        let keyspace = &self.store.keyspace;
        let of_database =
            |&db: &Db| keyspace.database(db).positions().into_iter().map(move |position| Target { db, position });
        let entries = keyspace.in_use().iter().flat_map(of_database).filter_map(|target| keyspace.peek(target));
        entries.map(|it| StoredKey { key: keyspace.key(it.target), shape: it.shape, deadline: it.deadline }).collect()
    }

    /// Runs on to `end`, unless the workload has a duration of its own, and gives the results.
    pub(crate) fn finish(mut self, end: Nanos, catalog: &Catalog) -> Measurements {
        self.learn(catalog);
        if self.store.recorder.end == Nanos::NEVER {
            self.store.recorder.end_at(end);
        }
        let end = self.store.recorder.end;
        // Still far behind at the last request: it would have reached the limit in a longer run.
        let ends_behind =
            self.behind > (end / 20).clamp(Nanos::from_millis(100), Nanos::from_secs(1)) && self.store.clock.now > end;
        if !self.overloaded {
            self.run_timers_until(end);
        }
        self.overloaded |= ends_behind;
        // Requests that a pause still holds count with their wait so far.
        let held = self.pause.take().into_iter().flat_map(|pause| pause.held);
        self.unanswered.extend(held.filter(|&(_, origin)| origin == Origin::Client).map(|(request, _)| request.at));
        self.answer();
        self.store.clock().now = self.store.clock.now.max(end + Nanos(1));
        self.current_store();
        self.into_measurements(catalog)
    }

    fn into_measurements(mut self, catalog: &Catalog) -> Measurements {
        let Closing { mut summary, mut families, mut samples, slow_cycles, fast_cycles, books } =
            *self.store.recorder.closed.take().expect("the end has passed");
        assert!(books.balance(), "the books do not balance: {books:?}");
        let (latencies, worst) = self.latencies.finish(self.store.recorder.end, &mut samples);
        summary.set(Metric::RequestP99Worst, worst.map(Nanos::as_micros_f64));
        summary.set_count(Metric::Requests, latencies.len());
        summary.set(Metric::RequestP50, latencies.quantile(0.5).map(Nanos::as_micros_f64));
        summary.set(Metric::RequestP99, latencies.quantile(0.99).map(Nanos::as_micros_f64));
        summary.set(Metric::RequestMax, latencies.max().map(Nanos::as_micros_f64));
        summary.set_flag(Metric::Overloaded, self.overloaded);
        // A trace may name a family only after the end.
        families.resize_with(catalog.families().len(), Default::default);
        let named = catalog.families().iter().cloned().zip(families);
        Measurements {
            model: self.store.model.name.to_owned(),
            strategy: self.strategy.kind.name,
            role: self.strategy.kind.role,
            seed: self.seed,
            summary,
            families: named.map(|(name, figures)| FamilyFigures { name, figures }).collect(),
            samples,
            slow_cycles: CycleTimes { durations: slow_cycles, limit: self.first_limits.slow_budget },
            fast_cycles: CycleTimes { durations: fast_cycles, limit: self.first_limits.fast_budget },
            lasting_rss: self.store.lasting_rss(),
            large_keys: self.store.keyspace.large_by_family().iter().map(|it| (it.keys, Bytes(it.bytes))).collect(),
            marks: self.agenda.marks,
            books,
            ..Measurements::default()
        }
    }
}
