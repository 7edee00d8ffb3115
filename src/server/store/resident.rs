//! The listener that follows keys into the allocator, for resident memory and `activedefrag`.

use super::Store;
use super::change::{Change, ValueIs};
use crate::allocator::{Defragmented, Defragmenter, Heap, PlacedKey, Rewrite};
use crate::keyspace::Keyspace;
use crate::model::{KeyAllocations, Model, SmallIntegers};
use crate::random::Stream;
use crate::request::{Catalog, ShapeId, StoredKey};
use crate::units::{Bytes, Deadline, Key, Nanos};
use crate::workload::{Action, ServerSetup, Workload};

/// What a command allocates and frees in passing: a read for its arguments, and INFO for its long reply.
const TRAFFIC_OF_READ: Bytes = Bytes(160);
const TRAFFIC_OF_INFO: Bytes = Bytes(74_000);

pub(in crate::server) struct Resident {
    heap: Heap,
    defragmenter: Defragmenter,
    /// By shape.
    allocations: Vec<KeyAllocations>,
    model: &'static Model,
    small_integers: SmallIntegers,
    reads_counted: u64,
}

impl Resident {
    /// `None` unless the workload asks for resident memory, or defragments at some time.
    pub(super) fn if_needed(workload: &Workload, setup: &ServerSetup, seed: u64) -> Option<Box<Self>> {
        let ServerSetup { model, settings, .. } = setup;
        let switches_defrag =
            |action: &Action| matches!(action, Action::Set { setting, .. } if setting == "activedefrag");
        let defragments = settings.defrag.enabled || workload.events.iter().any(|event| switches_defrag(&event.action));
        (workload.rss || defragments).then(|| {
            Box::new(Self {
                heap: Heap::new(&model.allocator, workload.shrunk_by, Stream::new(seed, &["primary", "heap"]).u64()),
                defragmenter: Defragmenter::default(),
                allocations: Vec::new(),
                model,
                small_integers: settings.small_integers(),
                reads_counted: 0,
            })
        })
    }

    pub(in crate::server) fn learn(&mut self, catalog: &Catalog) {
        let new = catalog.shapes()[self.allocations.len()..].iter();
        self.allocations.extend(new.map(|it| self.model.allocations(it.key_size, it.value, self.small_integers)));
    }

    pub(in crate::server) fn preload(&mut self, batch: &[StoredKey], keyspace: &Keyspace) {
        for stored in batch {
            if let Some(key) = self.heap.placed(stored.key) {
                self.write(key, stored.shape, stored.deadline, Rewrite::WhereResized, keyspace);
            }
        }
    }

    #[inline]
    pub(super) fn follow(&mut self, key: Key, change: &Change, keyspace: &Keyspace) {
        let Some(key) = self.heap.placed(key) else { return };
        match *change {
            Change::Written { shape, deadline, value: ValueIs::New, .. } => {
                self.write(key, shape, deadline, Rewrite::WholeValue, keyspace)
            }
            Change::Written { shape, deadline, .. } => {
                self.write(key, shape, deadline, Rewrite::WhereResized, keyspace)
            }
            Change::Removed { .. } => self.heap.remove(key),
        }
    }

    fn write(
        &mut self,
        key: PlacedKey,
        shape: ShapeId,
        deadline: Option<Deadline>,
        rewrite: Rewrite,
        keyspace: &Keyspace,
    ) {
        let made;
        let KeyAllocations { with_deadline, without_deadline } = match self.allocations.get(shape.index()) {
            Some(listed) => listed,
            None => {
                let shape = keyspace.shape(shape);
                made = self.model.allocations(shape.key_size, shape.value, self.small_integers);
                &made
            }
        };
        self.heap.write(key, if deadline.is_some() { with_deadline } else { without_deadline }, rewrite);
    }

    pub(in crate::server) fn count_info(&mut self) {
        self.heap.count_passing(TRAFFIC_OF_INFO);
    }
}

impl Store {
    /// What the server's resident memory is above an empty server's, if the run follows it.
    pub(in crate::server) fn rss(&self, at: Nanos) -> Option<Bytes> {
        self.rss_with(at, self.used_memory())
    }

    /// The same, with `used_memory` at a peak that it had since the last tick.
    pub(in crate::server) fn rss_with(&self, at: Nanos, used_memory: Bytes) -> Option<Bytes> {
        self.listeners.resident.as_ref().map(|resident| resident.heap.resident(at, used_memory))
    }

    pub(in crate::server) fn lasting_rss(&self) -> Option<Bytes> {
        self.listeners.resident.as_ref().map(|resident| resident.heap.lasting(self.used_memory()))
    }

    /// Cron's part. Returns the percentage of the time that defragmenting may take, if a pass is under way.
    pub(in crate::server) fn update_resident(&mut self) -> Option<u64> {
        let (now, used_memory) = (self.clock.now, self.used_memory());
        let resident = self.listeners.resident.as_mut()?;
        // The tally starts again after the warm-up.
        let reads = self.tally.reads.saturating_sub(std::mem::replace(&mut resident.reads_counted, self.tally.reads));
        resident.heap.count_passing(TRAFFIC_OF_READ * reads);
        resident.heap.update_pages(now, used_memory);
        if self.settings.defrag.enabled {
            resident.defragmenter.check_if_due(now, &resident.heap, &self.settings.defrag, used_memory);
        } else {
            resident.defragmenter = Defragmenter::default();
        }
        self.defrag_cpu_percent()
    }

    /// `None` unless a pass is under way and may go on: it waits for a fork's child to end.
    pub(in crate::server) fn defrag_cpu_percent(&self) -> Option<u64> {
        self.listeners.resident.as_ref()?.defragmenter.cpu_percent().filter(|_| !self.keyspace.resizing.forked)
    }

    pub(in crate::server) fn defragment_for(&mut self, time: Nanos) {
        let (rules, settings) = (&self.model.allocator.defrag, &self.settings.defrag);
        let server = Defragmented { rules, settings, used_memory: self.used_memory() };
        if let Some(resident) = &mut self.listeners.resident {
            resident.defragmenter.work(self.clock.now + time, &mut resident.heap, &mut self.clock, server);
        }
    }
}
