//! Turns a workload's families into keys and requests.

mod arrivals;
mod draws;
mod flow;
mod popularity;
mod preload;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

pub(super) use popularity::distinct_names;
pub(super) use preload::steady_keys;

use super::Workload;
use crate::error::Result;
use crate::request::{BATCH, Catalog, KeyCounts, Request, Source, StoredKey};
use crate::units::{Db, Nanos};
use draws::Shapes;
use flow::Flow;
use preload::Preloader;

/// Merges the flows of all families in order of time. Ties go to the flow that the file names first.
pub(crate) struct Generator {
    catalog: Catalog,
    expected_keys: Vec<(Db, KeyCounts)>,
    preloaders: VecDeque<Preloader>,
    flows: Vec<Flow>,
    /// Each flow that has more to send, by the time of its next request.
    waiting: BinaryHeap<Reverse<(Nanos, usize)>>,
    /// For each family with no population, how many names it has used.
    names_used: Vec<u64>,
    end: Nanos,
}

impl Generator {
    /// Sends requests until `end`.
    pub(crate) fn new(workload: &Workload, seed: u64, end: Nanos) -> Result<Self> {
        let mut catalog = Catalog::default();
        let (mut preloaders, mut flows) = (VecDeque::new(), Vec::new());
        for family in &workload.families {
            let id = catalog.add_family(&family.name);
            let shapes = Shapes::intern(family, id, &mut catalog).map_err(|problem| problem.at(&workload.name))?;
            flows.extend(Flow::all_of(family, id, &shapes, workload.clients, seed, end));
            preloaders.push_back(Preloader::new(family, shapes, seed));
        }
        Ok(Self {
            catalog,
            expected_keys: preloaders.iter().map(Preloader::expected_keys).collect(),
            names_used: preloaders.iter().map(Preloader::names).collect(),
            preloaders,
            waiting: flows.iter().enumerate().map(|(index, flow)| Reverse((flow.next_at(), index))).collect(),
            flows,
            end,
        })
    }
}

impl Source for Generator {
    fn next_stored(&mut self, batch: &mut Vec<StoredKey>) -> Result<()> {
        batch.clear();
        while let Some(preloader) = self.preloaders.front_mut().filter(|_| batch.is_empty()) {
            batch.extend(preloader.take(BATCH));
            if batch.len() < BATCH {
                self.preloaders.pop_front();
            }
        }
        Ok(())
    }

    fn next_requests(&mut self, batch: &mut Vec<Request>) -> Result<()> {
        batch.clear();
        let Some(Reverse(mut first)) = self.waiting.pop() else { return Ok(()) };
        while batch.len() < BATCH && first.0 < self.end {
            let flow = &mut self.flows[first.1];
            let mut second = self.waiting.peek_mut();
            let until = second
                .as_ref()
                .map_or(self.end, |next| (next.0.0 + Nanos(u64::from(first.1 < next.0.1))).min(self.end));
            flow.send_until(until, &mut self.names_used[flow.family().index()], batch);
            first.0 = flow.next_at();
            if let Some(next) = second.as_mut().filter(|next| next.0 < first) {
                std::mem::swap(&mut next.0, &mut first);
            }
        }
        self.waiting.push(Reverse(first));
        Ok(())
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn expected_keys(&self) -> Vec<(Db, KeyCounts)> {
        self.expected_keys.clone()
    }

    fn end(&self) -> Nanos {
        self.end
    }
}
