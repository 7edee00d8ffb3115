//! Ending a run, and adding to its figures what only the loop knows.

use super::Server;
use crate::metrics::{FamilyFigures, Measurements, Metric};
use crate::request::Catalog;
use crate::units::Nanos;

impl Server {
    /// Runs on to `end`, unless the workload has a duration of its own, and gives the results.
    pub(crate) fn finish(mut self, end: Nanos, catalog: &Catalog) -> Measurements {
        self.learn(catalog);
        if self.state.recorder.end == Nanos::NEVER {
            self.state.recorder.end_at(end);
        }
        let end = self.state.recorder.end;
        // Still far behind at the last request: it would have reached the limit in a longer run.
        let overloaded = self.overloaded
            || self.behind > (end / 20).clamp(Nanos::from_millis(100), Nanos::from_secs(1))
                && self.state.clock.now > end;
        if !self.overloaded {
            self.turn_eventfully_until(end);
        }
        // Requests that a pause still holds count with their wait so far.
        let held = self.pause.take().into_iter().flat_map(|pause| pause.held);
        self.unanswered.extend(held.filter(|&(_, is_own)| is_own).map(|(request, _)| request.at));
        self.answer();
        self.state.clock.now = self.state.clock.now.max(end + Nanos(1));
        self.catch_up();
        self.label(overloaded, catalog)
    }

    fn label(mut self, overloaded: bool, catalog: &Catalog) -> Measurements {
        let mut results = *self.state.recorder.closed.take().expect("the end has passed");
        assert!(results.books.balance(), "the books do not balance: {:?}", results.books);
        results.model = self.state.model.name.to_owned();
        results.strategy = self.turns.kind.name;
        results.seed = self.seed;
        results.marks = self.agenda.marks;
        results.slow_cycles.limit = self.first_limits.slow_budget;
        results.fast_cycles.limit = self.first_limits.fast_budget;
        results.families.resize_with(catalog.families().len(), FamilyFigures::default);
        results.families.iter_mut().zip(catalog.families()).for_each(|(family, name)| family.name.clone_from(name));
        let (summary, latencies) = (&mut results.summary, self.latencies.finish());
        summary.set_count(Metric::Requests, latencies.len());
        summary.set(Metric::RequestP50, latencies.quantile(0.5).map(Nanos::as_micros_f64));
        summary.set(Metric::RequestP99, latencies.quantile(0.99).map(Nanos::as_micros_f64));
        summary.set(Metric::RequestMax, latencies.max().map(Nanos::as_micros_f64));
        summary.set_flag(Metric::Overloaded, overloaded);
        results
    }
}
