//! Holds the engine for fields, which is made only when a run first has a field.

use crate::fields::{Fields, Indexing, StaleFields};
use crate::keyspace::OwnedSlots;
use crate::model::Model;
use crate::random::Stream;
use crate::units::{Bytes, Nanos, Scale};
use crate::workload::Workload;

pub(in crate::server) struct FieldKeeper {
    engine: Option<Box<Fields>>,
    /// Fixed before the first field.
    pub indexing: Indexing,
    scale: Scale,
    /// In cluster mode.
    pub(super) slots: OwnedSlots,
    seed: u64,
    /// The samples still to come, for an engine that is made in mid-run.
    next_sample: Nanos,
    every: Nanos,
    samples_left: usize,
    tick: Nanos,
}

impl FieldKeeper {
    pub(in crate::server) fn new(workload: &Workload, seed: u64) -> Self {
        let (scale, slots) = (workload.shrunk_by, OwnedSlots::new(workload.shards, workload.shrunk_by));
        let (next_sample, every, tick) = (Nanos::ZERO, Nanos::from_millis(1), Nanos::ZERO);
        Self { engine: None, indexing: Indexing::Model, scale, slots, seed, next_sample, every, samples_left: 0, tick }
    }

    #[inline]
    pub(in crate::server) fn get(&self) -> Option<&Fields> {
        self.engine.as_deref()
    }

    #[inline]
    pub(in crate::server) fn get_mut(&mut self) -> Option<&mut Fields> {
        self.engine.as_deref_mut()
    }

    pub(super) fn engine(&mut self, model: &'static Model) -> &mut Fields {
        self.engine.get_or_insert_with(|| {
            let mut fields =
                Fields::new(model, self.indexing, self.scale, Stream::new(self.seed, &["primary", "fields"]));
            fields.plan_samples(self.next_sample, self.every, self.samples_left, self.tick);
            Box::new(fields)
        })
    }

    pub(in crate::server) fn scale(&self) -> Scale {
        self.scale
    }

    #[inline]
    pub(in crate::server) fn list_bytes(&self) -> Bytes {
        self.get().map_or(Bytes(0), Fields::list_bytes)
    }

    pub(in crate::server) fn plan_samples(&mut self, first: Nanos, every: Nanos, count: usize, tick: Nanos) {
        (self.next_sample, self.every, self.samples_left, self.tick) = (first, every, count, tick);
        self.engine.iter_mut().for_each(|fields| fields.plan_samples(first, every, count, tick));
    }

    pub(in crate::server) fn stale_at_next_sample(&mut self) -> Option<StaleFields> {
        self.next_sample += self.every;
        self.samples_left -= 1;
        self.get_mut().map(Fields::stale_at_next_sample)
    }
}
