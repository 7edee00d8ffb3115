//! Takes the samples, ends the warm-up and closes the books, each at its instant. Looking wakes no loop and takes no time.
//!
//! The store can be changed only through [`RecordedStore::change`], which first records every instant that has passed.

mod field_figures;
mod peaks;
mod summary;

use std::ops::Deref;

pub(super) use summary::Closing;

use super::store::{DeadlineChange, Store, Tally};
use crate::keyspace::Stock;
use crate::metrics::Sample;
use crate::model::Clock;
use crate::units::Nanos;
use crate::workload::Workload;
use peaks::Peaks;

/// A run of unknown length starts with samples this close, and thins them whenever it has this many.
const FINEST: Nanos = Nanos::from_millis(10);
const THIN_AT: usize = 1000;
const MOST_SAMPLES: usize = 1_000_000;

pub(super) struct RecordedStore {
    store: Store,
    pub recorder: Recorder,
}

impl Deref for RecordedStore {
    type Target = Store;

    #[inline(always)]
    fn deref(&self) -> &Store {
        &self.store
    }
}

impl RecordedStore {
    pub(super) fn new(store: Store, workload: &Workload) -> Self {
        Self { store, recorder: Recorder::new(workload) }
    }

    /// The store, for one step that no sample may fall within: a command, a round of eviction, one key's expiry.
    #[inline(always)]
    pub(super) fn change(&mut self) -> &mut Store {
        if self.store.clock.now > self.recorder.due {
            self.recorder.record_past(&mut self.store);
        }
        &mut self.store
    }

    /// No sample reads the clock or the tally, so these need no recording first.
    #[inline(always)]
    pub(super) fn clock(&mut self) -> &mut Clock {
        &mut self.store.clock
    }

    #[inline(always)]
    pub(super) fn tally(&mut self) -> &mut Tally {
        &mut self.store.tally
    }

    pub(super) fn take_index_changes(&mut self) -> impl Iterator<Item = DeadlineChange> {
        self.store.listeners.for_index.iter_mut().flat_map(|changes| changes.drain(..))
    }

    #[inline]
    pub(super) fn look_for_peaks(&mut self) {
        let now = self.store.clock.now;
        self.recorder.look_for_peaks(&mut self.store, now);
    }

    /// Readies the ledgers for the samples to come, after a preload or a failover has put keys there at once.
    pub(super) fn plan_samples(&mut self) {
        self.store.keyspace.stale_history();
        self.recorder.plan_samples(&mut self.store);
    }
}

#[derive(Debug)]
pub(super) struct Recorder {
    samples: Vec<Sample>,
    /// The peaks so far of the next sample.
    coming: Sample,
    peaks: Peaks,
    /// Each family's keys with no deadline at the end of the warm-up.
    no_ttl_at_start: Vec<Stock>,
    warm_up: Nanos,
    warming_up: bool,
    /// `NEVER` until it is known.
    pub end: Nanos,
    every: Nanos,
    keeps_interval: bool,
    next_sample: Nanos,
    planned: usize,
    /// The next instant at which there is something to record.
    pub due: Nanos,
    /// Set once the end has passed. The server may serve a backlog after that, unseen.
    pub closed: Option<Box<Closing>>,
}

impl Recorder {
    fn new(workload: &Workload) -> Self {
        Self {
            samples: Vec::new(),
            coming: Sample::default(),
            peaks: Peaks::default(),
            no_ttl_at_start: Vec::new(),
            warm_up: workload.warm_up,
            warming_up: workload.warm_up > Nanos::ZERO,
            end: workload.duration.unwrap_or(Nanos::NEVER),
            every: workload.sample_every.unwrap_or(FINEST),
            keeps_interval: workload.sample_every.is_some(),
            next_sample: Nanos::ZERO,
            planned: 0,
            due: Nanos::ZERO,
            closed: None,
        }
    }

    /// Ends the run at `end`, or at the last sample if that is later.
    pub(super) fn end_at(&mut self, end: Nanos) {
        self.end = end.max(self.samples.last().map_or(end, |last| last.at));
        self.schedule();
    }

    fn schedule(&mut self) {
        let warm_up = if self.warming_up { self.warm_up } else { Nanos::NEVER };
        self.due = if self.closed.is_some() { Nanos::NEVER } else { self.next_sample.min(warm_up).min(self.end) };
    }

    #[cold]
    fn record_past(&mut self, store: &mut Store) {
        while self.due < store.clock.now {
            let at = self.due;
            store.frees.release_finished(at);
            if let Some(replica) = &mut store.listeners.replica {
                replica.apply_arrived(at);
            }
            if self.warming_up && at == self.warm_up {
                self.warming_up = false;
                store.tally = Tally::default();
                store.keyspaces().for_each(|keyspace| keyspace.measure_from(at));
                store.fields.get_mut().into_iter().for_each(|fields| fields.measure_from(at));
            }
            if at == self.warm_up {
                self.no_ttl_at_start = store.keyspace.no_ttl_by_family();
                self.restart_peaks(store, at);
            }
            if at == self.next_sample {
                self.take_planned_sample(store, at);
            }
            if at == self.end {
                self.closed = Some(Box::new(self.close_books_with_fields(store, at)));
            }
            self.schedule();
        }
    }

    /// Plans all the samples, if the end is known.
    fn plan_samples(&mut self, store: &mut Store) {
        // An end that comes to be known late may lie very many intervals ahead.
        let most = if self.keeps_interval { MOST_SAMPLES + 1 } else { THIN_AT };
        let room = most.saturating_sub(self.samples.len()).max(1);
        self.planned = match self.end {
            Nanos::NEVER if self.keeps_interval => (3 * self.samples.len()).clamp(THIN_AT, MOST_SAMPLES / 2),
            Nanos::NEVER => room,
            end => ((end.saturating_sub(self.next_sample).0 / self.every.0) as usize + 1).min(room),
        };
        store.keyspaces().for_each(|keyspace| keyspace.plan_samples(self.next_sample, self.every, self.planned));
        store.fields.plan_samples(self.next_sample, self.every, self.planned, Nanos::from_secs(1) / store.settings.hz);
    }

    fn take_planned_sample(&mut self, store: &mut Store, at: Nanos) {
        let stale = store.keyspace.stale_at_next_sample();
        let on_replica = store.listeners.replica.as_mut().map(|replica| replica.keyspace.stale_at_next_sample());
        self.take_sample(store, at, stale, on_replica);
        let stale_fields = store.fields.stale_at_next_sample();
        self.add_fields_to_sample(store, stale_fields);
        self.next_sample += self.every;
        self.planned -= 1;
        if self.planned == 0 && self.next_sample <= self.end {
            if self.samples.len() >= if self.keeps_interval { MOST_SAMPLES } else { THIN_AT } {
                store.totals.longest_cycle = store.totals.longest_cycle.max(self.thin());
            }
            self.plan_samples(store);
        }
    }

    fn take_sample(&mut self, store: &mut Store, at: Nanos, stale: Stock, on_replica: Option<Stock>) {
        let (counts, longest_cycle) = (store.keyspace.counts(), std::mem::take(&mut store.totals.longest_cycle));
        let totals = &store.totals;
        let mut sample = Sample {
            at,
            keys: counts.total(),
            stale_keys: stale.keys,
            stale_bytes: stale.bytes,
            used_memory: store.used_memory().0,
            expired_keys: totals.expired_keys,
            time_limit_hits: totals.time_limit_hits,
            cycle_cpu_ms: Some(totals.cycle_time.as_millis_f64()),
            expired_stale_perc: Some(totals.stale_estimate * 100.0),
            max_cycle_ms: Some(longest_cycle.as_millis_f64()),
            keys_with_deadline: counts.with_deadline,
            evicted_keys: totals.evicted_keys,
            index_bytes: store.index_bytes().0,
            lazyfree_bytes: store.frees.pending().0,
            replica_stale_keys: on_replica.map(|stock| stock.keys),
            replica_stale_bytes: on_replica.map(|stock| stock.bytes),
            rss: store.rss(at).map(|rss| rss.0),
            no_ttl_bytes: store.keyspace.no_ttl_bytes().0,
            table_bytes: store.keyspace.table_bytes().0,
            rehash_bytes: store.keyspace.rehash_bytes().0,
            ..Sample::default()
        };
        self.add_peaks(store, &mut sample);
        self.samples.push(sample);
    }

    /// Keeps the samples that fall on a longer round interval. Returns the longest cycle after the last that it keeps.
    fn thin(&mut self) -> Nanos {
        let longer = (2..=6).map(|factor| self.every * factor).find(|&longer| longer.rounded_up() == longer);
        self.every = longer.unwrap_or(self.every * 2);
        let mut longest = 0.0;
        self.samples.retain_mut(|sample| {
            longest = sample.max_cycle_ms.unwrap_or(0.0).max(longest);
            sample.keep_peaks_of(&std::mem::take(&mut self.coming));
            let kept = sample.at.0.is_multiple_of(self.every.0);
            if kept {
                sample.max_cycle_ms = Some(std::mem::take(&mut longest));
            } else {
                self.coming.keep_peaks_of(sample);
            }
            kept
        });
        self.next_sample = Nanos(self.next_sample.0.next_multiple_of(self.every.0));
        Nanos::from_secs_f64(longest / 1e3)
    }
}
