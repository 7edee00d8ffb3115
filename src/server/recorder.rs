//! Counters and samples. Looking changes nothing: a sample wakes no loop and takes no time.
//!
//! The sample of an instant is taken just before the first change that comes after it.

use super::state::State;
use crate::expiry::{Outcome, Sampled, Turn};
use crate::keyspace::{Cause, Stock};
use crate::metrics::{Measurements, Sample, TimeHistogram};
use crate::units::{Bytes, FamilyId, Nanos};
use crate::workload::Workload;

/// A run of unknown length starts with samples this close, and thins them whenever it has this many.
const FINEST: Nanos = Nanos::from_millis(10);
const THIN_AT: usize = 1000;
const MOST_SAMPLES: usize = 1_000_000;

/// Counted since the warm-up.
#[derive(Debug, Default)]
pub(super) struct Tally {
    pub reads: u64,
    pub found: u64,
    pub stale_reads: u64,
    pub expired_lazy: u64,
    pub expired_active: u64,
    pub expired_early: u64,
    pub sampled: u64,
    pub slow: TimeHistogram,
    pub fast: TimeHistogram,
    pub slow_timeouts: u64,
    pub fast_timeouts: u64,
    pub cycle_time: Nanos,
    pub index_time: Nanos,
    pub asleep: Nanos,
    pub propagated: Bytes,
    pub lazyfree_peak: Bytes,
    /// By family.
    pub evicted: Vec<u64>,
    pub evicted_stale: u64,
    pub evicted_live_while_stale: u64,
    pub writes_refused: u64,
    pub writes_refused_while_stale: u64,
}

impl Tally {
    #[inline]
    pub(super) fn count_read(&mut self, found: bool, stale: bool) {
        self.reads += 1;
        self.found += u64::from(found);
        self.stale_reads += u64::from(stale);
    }
}

#[derive(Debug)]
pub(super) struct Recorder {
    pub tally: Tally,
    /// The running totals of the next sample.
    running: Sample,
    cycle_time: Nanos,
    longest_cycle: Nanos,
    /// What the cycle under way has sampled.
    in_cycle: Sampled,
    pub samples: Vec<Sample>,
    pub warm_up: Nanos,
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
    pub closed: Option<Box<Measurements>>,
}

impl Recorder {
    pub(super) fn new(workload: &Workload) -> Self {
        Self {
            tally: Tally::default(),
            running: Sample::default(),
            cycle_time: Nanos::ZERO,
            longest_cycle: Nanos::ZERO,
            in_cycle: Sampled::default(),
            samples: Vec::new(),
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

    #[inline]
    pub(super) fn count_removal(&mut self, cause: Cause) {
        self.running.expired_keys += u64::from(cause.is_expiry());
        self.tally.expired_lazy += u64::from(cause == Cause::ExpiredOnAccess);
        self.tally.expired_active += u64::from(cause == Cause::ExpiredInBackground);
    }

    /// One version counts a SET whose deadline has already come.
    pub(super) fn count_expiry_without_removal(&mut self, counts: bool) {
        self.running.expired_keys += u64::from(counts);
    }

    pub(super) fn expired_keys(&self) -> u64 {
        self.running.expired_keys
    }

    pub(super) fn evicted_keys(&self) -> u64 {
        self.running.evicted_keys
    }

    pub(super) fn count_eviction(&mut self, family: FamilyId, was_stale: bool, any_stale: bool) {
        let tally = &mut self.tally;
        self.running.evicted_keys += 1;
        tally.evicted.resize(tally.evicted.len().max(family.index() + 1), 0);
        tally.evicted[family.index()] += 1;
        tally.evicted_stale += u64::from(was_stale);
        tally.evicted_live_while_stale += u64::from(any_stale && !was_stale);
    }

    pub(super) fn count_sample(&mut self, sampled: Sampled) {
        self.in_cycle.keys += sampled.keys;
        self.in_cycle.expired += sampled.expired;
    }

    /// Returns what the cycle sampled.
    pub(super) fn count_cycle(&mut self, turn: Turn, outcome: Outcome, took: Nanos) -> Sampled {
        let tally = &mut self.tally;
        let (durations, timeouts) = match turn {
            Turn::Cron => (&mut tally.slow, &mut tally.slow_timeouts),
            Turn::BeforeSleep => (&mut tally.fast, &mut tally.fast_timeouts),
        };
        durations.record(took);
        *timeouts += u64::from(outcome == Outcome::TimedOut);
        tally.cycle_time += took;
        tally.sampled += self.in_cycle.keys;
        self.running.time_limit_hits += u64::from(outcome == Outcome::TimedOut);
        self.cycle_time += took;
        self.longest_cycle = self.longest_cycle.max(took);
        std::mem::take(&mut self.in_cycle)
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

    /// Keeps the samples that fall on a longer round interval.
    fn thin(&mut self) {
        let longer = (2..=6).map(|factor| self.every * factor).find(|&longer| longer.rounded_up() == longer);
        self.every = longer.unwrap_or(self.every * 2);
        let mut longest = 0.0;
        self.samples.retain_mut(|sample| {
            longest = sample.max_cycle_ms.unwrap_or(0.0).max(longest);
            let kept = sample.at.0.is_multiple_of(self.every.0);
            if kept {
                sample.max_cycle_ms = Some(std::mem::take(&mut longest));
            }
            kept
        });
        self.longest_cycle = self.longest_cycle.max(Nanos::from_secs_f64(longest / 1e3));
        self.next_sample = Nanos(self.next_sample.0.next_multiple_of(self.every.0));
    }
}

impl State {
    /// Comes before any change to the keys.
    #[inline]
    pub(super) fn record_if_due(&mut self) {
        if self.clock.now > self.recorder.due {
            self.record_before(self.clock.now);
        }
    }

    #[cold]
    pub(super) fn record_before(&mut self, now: Nanos) {
        while self.recorder.due < now {
            let at = self.recorder.due;
            self.frees.catch_up(at);
            if let Some(replica) = &mut self.replica {
                replica.catch_up(at);
            }
            if self.recorder.warming_up && at == self.recorder.warm_up {
                self.end_warm_up(at);
            }
            if at == self.recorder.next_sample {
                self.take_planned_sample(at);
            }
            if at == self.recorder.end {
                self.recorder.closed = Some(Box::new(self.close_books(at)));
            }
            self.recorder.schedule();
        }
    }

    fn end_warm_up(&mut self, at: Nanos) {
        self.recorder.warming_up = false;
        self.recorder.tally = Tally::default();
        self.keyspace.measure_from(at);
        if let Some(replica) = &mut self.replica {
            replica.keyspace.measure_from(at);
        }
    }

    /// Readies the keyspaces' ledgers for the samples to come: all of them, if the end is known.
    pub(super) fn plan_samples(&mut self) {
        let recorder = &mut self.recorder;
        // An end that comes to be known late may lie very many intervals ahead.
        let most = if recorder.keeps_interval { MOST_SAMPLES + 1 } else { THIN_AT };
        let room = most.saturating_sub(recorder.samples.len()).max(1);
        recorder.planned = match recorder.end {
            Nanos::NEVER if recorder.keeps_interval => (3 * recorder.samples.len()).clamp(THIN_AT, MOST_SAMPLES / 2),
            Nanos::NEVER => room,
            end => ((end.saturating_sub(recorder.next_sample).0 / recorder.every.0) as usize + 1).min(room),
        };
        let keyspaces =
            [&mut self.keyspace].into_iter().chain(self.replica.as_mut().map(|replica| &mut replica.keyspace));
        keyspaces.for_each(|keyspace| keyspace.plan_samples(recorder.next_sample, recorder.every, recorder.planned));
    }

    fn take_planned_sample(&mut self, at: Nanos) {
        let stale = self.keyspace.stale_at_next_sample();
        let on_replica = self.replica.as_mut().map(|replica| replica.keyspace.stale_at_next_sample());
        self.take_sample(at, stale, on_replica);
        let recorder = &mut self.recorder;
        recorder.next_sample += recorder.every;
        recorder.planned -= 1;
        if recorder.planned == 0 && recorder.next_sample <= recorder.end {
            if recorder.samples.len() >= if recorder.keeps_interval { MOST_SAMPLES } else { THIN_AT } {
                recorder.thin();
            }
            self.plan_samples();
        }
    }

    pub(super) fn take_sample(&mut self, at: Nanos, stale: Stock, on_replica: Option<Stock>) {
        let counts = self.keyspace.counts();
        let sample = Sample {
            at,
            keys: counts.with_deadline + counts.without,
            stale_keys: stale.keys,
            stale_bytes: stale.bytes,
            used_memory: self.used_memory().0,
            cycle_cpu_ms: Some(self.recorder.cycle_time.as_millis_f64()),
            expired_stale_perc: Some(self.stale_estimate * 100.0),
            max_cycle_ms: Some(std::mem::take(&mut self.recorder.longest_cycle).as_millis_f64()),
            keys_with_deadline: counts.with_deadline,
            index_bytes: self.index_bytes().0,
            lazyfree_bytes: self.frees.pending().0,
            replica_stale_keys: on_replica.map(|stock| stock.keys),
            replica_stale_bytes: on_replica.map(|stock| stock.bytes),
            ..self.recorder.running
        };
        self.recorder.samples.push(sample);
    }
}
