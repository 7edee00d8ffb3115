//! A replica: it applies its primary's changes after a delay, and never expires a key by itself.
//!
//! Replicas are alike, so one stands for all.

use std::collections::VecDeque;

use crate::keyspace::{Cause, Entry, Keyspace};
use crate::model::{Clock, Costs, Settings};
use crate::request::{Expiry, ShapeId};
use crate::units::{Key, Nanos};
use crate::workload::Replication;

#[derive(Debug, Clone, Copy)]
pub(in crate::server) enum Replicated {
    Store(ShapeId, Expiry),
    Delete,
}

pub(in crate::server) struct Replica {
    pub keyspace: Keyspace,
    pub count: u64,
    pub delay: Nanos,
    /// Set to each change's time of arrival: the replica is taken to keep up.
    clock: Clock,
    in_flight: VecDeque<(Nanos, Key, Replicated)>,
}

impl Replica {
    pub(in crate::server) fn new(keyspace: Keyspace, replication: Replication, costs: Costs) -> Self {
        Self {
            keyspace,
            count: replication.replicas,
            delay: replication.delay,
            clock: Clock::new(costs),
            in_flight: VecDeque::new(),
        }
    }

    pub(in crate::server) fn send(&mut self, key: Key, change: Replicated, now: Nanos) {
        let target = self.keyspace.target(key);
        self.keyspace.database(key.db).prefetch(target.position);
        self.in_flight.push_back((now + self.delay, key, change));
    }

    /// Applies what has arrived by `now`.
    pub(in crate::server) fn apply_arrived(&mut self, now: Nanos) {
        self.apply_until(now, now);
    }

    /// Applies all that is on its way, as a failover waits for.
    pub(in crate::server) fn apply_all(&mut self, now: Nanos) {
        self.apply_until(Nanos::NEVER, now);
    }

    fn apply_until(&mut self, until: Nanos, now: Nanos) {
        while let Some(&(arrival, key, change)) = self.in_flight.front().filter(|&&(arrival, ..)| arrival <= until) {
            self.in_flight.pop_front();
            self.clock.now = arrival.min(now);
            let (at, target) = (self.clock.now, self.keyspace.target(key));
            // The primary's commands see stale keys as alive.
            match (change, self.keyspace.find(target, &mut self.clock)) {
                (Replicated::Store(shape, expiry), None) => {
                    self.keyspace.insert(target, shape, expiry.deadline(at, None), 0, &mut self.clock)
                }
                (Replicated::Store(shape, expiry), Some(old)) => {
                    self.keyspace.amend(old, shape, expiry.deadline(at, old.deadline), &mut self.clock);
                }
                (Replicated::Delete, Some(old)) => self.keyspace.remove(old, Cause::Deleted, &mut self.clock),
                (Replicated::Delete, None) => {}
            }
        }
    }

    /// Its own cron: tables are kept up, and no cycle runs.
    pub(in crate::server) fn tick(&mut self, now: Nanos, settings: &Settings, hz: u64) {
        self.apply_arrived(now);
        self.clock.now = now;
        self.keyspace.maintain(settings, hz, &mut self.clock);
    }

    /// A client's read: a stale key is missing, yet stays.
    pub(in crate::server) fn look_up(&self, key: Key, now: Nanos) -> Option<Entry> {
        self.keyspace.peek(self.keyspace.target(key)).filter(|entry| !entry.is_stale(now))
    }
}
