//! Clients that wait in BLPOP and its kin. A log shows such a command once, when it is sent, and not when it is served.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::request::command::{Command, Word};
use crate::units::{Db, Key, Nanos};

/// A digest of a client's address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ClientId(pub u64);

pub(super) struct Waiter {
    pub command: Command,
    pub args: Vec<Word>,
    pub db: Db,
    pub keys: Vec<Key>,
    pub until: Nanos,
}

#[derive(Default)]
pub(super) struct Blocked {
    /// Each with its turn, which counts up as clients block.
    clients: HashMap<ClientId, (u64, Waiter)>,
    queues: BTreeMap<(Key, u64), ClientId>,
    turns: u64,
    /// How many clients were left by the last sweep.
    kept: usize,
}

impl Blocked {
    pub(super) fn is_empty(&self) -> bool {
        self.clients.is_empty()
    }

    pub(super) fn add(&mut self, client: ClientId, waiter: Waiter, now: Nanos) {
        if self.clients.len() > 2 * self.kept + 1024 {
            self.clients.retain(|_, (_, waiter)| waiter.until >= now);
            self.queues.retain(|_, client| self.clients.contains_key(client));
            self.kept = self.clients.len();
        }
        self.turns += 1;
        self.queues.extend(waiter.keys.iter().map(|&key| ((key, self.turns), client)));
        self.clients.insert(client, (self.turns, waiter));
    }

    pub(super) fn remove(&mut self, client: ClientId) {
        if let Some((turn, waiter)) = self.clients.remove(&client) {
            waiter.keys.into_iter().for_each(|key| _ = self.queues.remove(&(key, turn)));
        }
    }

    /// Who has waited longest for a key, of those whose turn is later than `after`, and their turn.
    pub(super) fn next(&self, key: Key, after: u64) -> Option<(ClientId, u64, &Waiter)> {
        let (_, client) = self.queues.range((key, after + 1)..=(key, u64::MAX)).next()?;
        self.clients.get(client).map(|(turn, waiter)| (*client, *turn, waiter))
    }
}
