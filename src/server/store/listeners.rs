//! Everything that follows the keys. Each hears of every change once, here.

use super::Store;
use super::change::{Change, Freeing};
use super::replica::{Replica, Replicated};
use super::resident::Resident;
use super::stale_watch::StaleWatch;
use crate::expiry::IndexCost;
use crate::keyspace::Cause;
use crate::model::Settings;
use crate::request::Expiry;
use crate::units::{Bytes, Deadline, Key, Nanos};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::server) struct DeadlineChange {
    pub key: Key,
    pub old: Option<Deadline>,
    pub new: Option<Deadline>,
}

pub(in crate::server) struct Listeners {
    pub replica: Option<Box<Replica>>,
    /// What a strategy with an index has yet to be told.
    pub for_index: Option<Vec<DeadlineChange>>,
    /// Each key that was written, or that left and why. Kept only for a session, whose WATCH and events read it.
    pub log: Option<Vec<(Nanos, Key, Option<Cause>)>>,
    pub(super) stale_watch: Option<StaleWatch>,
    pub resident: Option<Box<Resident>>,
    append_only: bool,
}

impl Listeners {
    pub(super) fn new(replica: Option<Replica>, index: Option<IndexCost>, resident: Option<Box<Resident>>) -> Self {
        Self {
            replica: replica.map(Box::new),
            for_index: index.map(|_| Vec::new()),
            log: None,
            stale_watch: None,
            resident,
            append_only: false,
        }
    }

    pub(super) fn apply_settings(&mut self, settings: &Settings) {
        self.append_only = settings.append_only;
        self.stale_watch = settings.maxmemory.map(|_| StaleWatch::default());
    }

    /// The keys were replaced at once, with no change published.
    pub(super) fn forget_keys(&mut self) {
        self.for_index.iter_mut().for_each(Vec::clear);
        self.stale_watch.iter_mut().for_each(|watch| *watch = StaleWatch::default());
    }

    /// How many times each expiry and eviction is sent on.
    pub(super) fn receivers(&self) -> u64 {
        u64::from(self.append_only) + self.replica.as_ref().map_or(0, |replica| replica.count)
    }

    /// But for the stale watch, which is too cheap to be worth a call.
    #[inline]
    pub(super) fn any(&self) -> bool {
        self.replica.is_some()
            | self.for_index.is_some()
            | self.log.is_some()
            | self.resident.is_some()
            | self.append_only
    }
}

impl Store {
    #[inline(never)]
    pub(super) fn tell_listeners(&mut self, change: Change) {
        let (listeners, now) = (&mut self.listeners, self.clock.now);
        let (key, (old, new)) = (|| self.keyspace.key(change.target()), change.deadlines());
        if let Some(changes) = listeners.for_index.as_mut().filter(|_| old != new) {
            changes.push(DeadlineChange { key: key(), old, new });
        }
        if let Some(replica) = &mut listeners.replica {
            let replicated = match change {
                Change::Written { shape, expiry: Expiry::After(_), deadline: Some(deadline), .. }
                    if !self.model.commands.replicates_relative_ttl =>
                {
                    Replicated::Store(shape, Expiry::At(deadline))
                }
                Change::Written { shape, expiry, .. } => Replicated::Store(shape, expiry),
                Change::Removed { .. } => Replicated::Delete,
            };
            replica.send(key(), replicated, now);
        }
        if let Some(resident) = &mut listeners.resident {
            resident.follow(key(), &change, &self.keyspace);
        }
        if let Some(log) = &mut listeners.log {
            log.push((now, key(), if let Change::Removed { cause, .. } = change { Some(cause) } else { None }));
        }
        if let Some(fields) = self.fields.get_mut()
            && !matches!(change, Change::Written { shape, .. } if self.keyspace.is_made(shape))
        {
            fields.forget(key(), now);
        }
        let receivers = listeners.receivers();
        if let Change::Removed { entry, cause, freeing } = change
            && receivers > 0
            && (cause.is_expiry() || cause == Cause::Evicted)
        {
            let verb = if freeing == Freeing::Lazy { "UNLINK" } else { "DEL" };
            self.tally.propagated += command_bytes(verb, self.keyspace.price(entry.shape).key_size) * receivers;
        }
    }
}

/// A verb and a key in the wire protocol: `*2\r\n$3\r\nDEL\r\n$1\r\nk\r\n`.
pub(super) fn command_bytes(verb: &str, key_size: u32) -> Bytes {
    let bulk = |len: u64| 1 + u64::from(len.max(1).ilog10()) + 1 + 2 + len + 2;
    Bytes(4 + bulk(verb.len() as u64) + bulk(key_size.into()))
}
