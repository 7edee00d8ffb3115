//! Turns a workload's families into keys and requests.

mod arrivals;
mod crowding;
mod draws;
mod field_preload;
mod field_requests;
mod flow;
mod popularity;
mod preload;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

pub(super) use crowding::crowding;
pub(super) use popularity::distinct_names;
pub(super) use preload::{Crowding, SteadyState};

use super::schema::{Family, Workload};
use crate::error::{Problem, Result};
use crate::request::{BATCH, Catalog, KeyCounts, Op, Request, Source, StoredField, StoredKey};
use crate::units::{Db, FamilyId, Nanos};
use draws::Shapes;
use field_requests::FieldFamily;
use flow::Flow;
use preload::Preloader;

/// Merges the flows of all families in order of time. Ties go to the flow that the file names first.
pub(crate) struct Generator {
    catalog: Catalog,
    expected_keys: Vec<(Db, KeyCounts)>,
    preloaders: VecDeque<Preloader>,
    field_families: BTreeMap<FamilyId, FieldFamily>,
    stored_fields: Vec<StoredField>,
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
        let (mut field_families, mut names_used) = (BTreeMap::new(), Vec::new());
        let placed = |problem: Problem| problem.at(&workload.name);
        let crowding = crowding(workload, Family::is_steady);
        for family in &workload.families {
            let id = catalog.add_family(&family.name);
            let shapes = if let Some(fields) = &family.fields {
                let of_fields = FieldFamily::new(family, fields, id, &mut catalog, seed).map_err(placed)?;
                names_used.push(of_fields.preloaded_names());
                field_families.entry(id).or_insert(of_fields).shapes.clone()
            } else {
                let shapes = Shapes::intern(&family.shapes, id, &mut catalog).map_err(placed)?;
                let preloader = Preloader::new(family, crowding, shapes.clone(), seed);
                names_used.push(preloader.names());
                preloaders.push_back(preloader);
                shapes
            };
            flows.extend(Flow::all_of(family, id, &shapes, workload.clients, seed, end));
        }
        Ok(Self {
            catalog,
            expected_keys: preloaders.iter().map(Preloader::expected_keys).collect(),
            names_used,
            preloaders,
            field_families,
            stored_fields: Vec::new(),
            waiting: flows.iter().enumerate().map(|(index, flow)| Reverse((flow.next_at(), index))).collect(),
            flows,
            end,
        })
    }

    /// Flows know nothing of fields' names.
    #[inline(never)]
    fn name_fields(&mut self, batch: &mut Vec<Request>) {
        for request in std::mem::replace(batch, Vec::with_capacity(BATCH)) {
            if let Op::Field(action) = request.op
                && let Some(family) = self.field_families.get_mut(&self.catalog.shapes()[request.shape.index()].family)
            {
                family.complete(request, action, batch);
            } else {
                batch.push(request);
            }
        }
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
        self.stored_fields.clear();
        for family in self.field_families.values_mut() {
            if batch.is_empty() {
                family.preload(&self.catalog, batch, &mut self.stored_fields);
            }
        }
        Ok(())
    }

    fn stored_fields(&self) -> &[StoredField] {
        &self.stored_fields
    }

    fn next_requests(&mut self, batch: &mut Vec<Request>) -> Result<()> {
        let Some(Reverse(mut first)) = self.waiting.pop() else {
            batch.clear();
            return Ok(());
        };
        // What the batch holds is written over, which is quicker than adding to it.
        batch.resize(BATCH, self.flows[first.1].next_request());
        let (room, mut filled) = (&mut batch[..], 0);
        while filled < BATCH && first.0 < self.end {
            let flow = &mut self.flows[first.1];
            let mut second = self.waiting.peek_mut();
            let until = second
                .as_ref()
                .map_or(self.end, |next| (next.0.0 + Nanos(u64::from(first.1 < next.0.1))).min(self.end));
            filled += flow.send_until(until, &mut self.names_used[flow.family().index()], &mut room[filled..]);
            first.0 = flow.next_at();
            if let Some(next) = second.as_mut().filter(|next| next.0 < first) {
                std::mem::swap(&mut next.0, &mut first);
            }
        }
        batch.truncate(filled);
        self.waiting.push(Reverse(first));
        if !self.field_families.is_empty() {
            self.name_fields(batch);
        }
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
