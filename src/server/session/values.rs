//! Names and values, which the engine never sees, on the primary and on the replica.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::units::{Key, Nanos};

#[derive(Debug, Clone, Default)]
pub(super) struct Stored {
    pub name: Vec<u8>,
    pub value: Vec<u8>,
    /// In Unix milliseconds: a deadline too far off for the engine, which then holds its latest one.
    pub far_deadline: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Node {
    Primary,
    Replica,
}

#[derive(Debug, Default)]
pub(super) struct Values {
    primary: HashMap<Key, Stored>,
    replica: HashMap<Key, Stored>,
    in_flight: VecDeque<(Nanos, Key, Option<Stored>)>,
}

impl Values {
    pub(super) fn get(&self, key: Key, node: Node) -> Option<&Stored> {
        if node == Node::Replica { &self.replica } else { &self.primary }.get(&key)
    }

    /// Changes the primary now and the replica at `arrival`. Returns what was there.
    pub(super) fn set(&mut self, key: Key, stored: Option<Stored>, arrival: Nanos) -> Option<Stored> {
        self.in_flight.push_back((arrival, key, stored.clone()));
        put(&mut self.primary, key, stored)
    }

    pub(super) fn apply_arrived(&mut self, now: Nanos) {
        let arrived = self.in_flight.iter().take_while(|(arrival, ..)| *arrival <= now).count();
        for (_, key, stored) in self.in_flight.drain(..arrived) {
            put(&mut self.replica, key, stored);
        }
    }
}

fn put(map: &mut HashMap<Key, Stored>, key: Key, stored: Option<Stored>) -> Option<Stored> {
    match stored {
        Some(stored) => map.insert(key, stored),
        None => map.remove(&key),
    }
}
