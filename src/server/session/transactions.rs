//! WATCH, MULTI and EXEC.

use super::Session;
use super::reply::{Answer, Reply};
use crate::keyspace::Cause;
use crate::model::Since;
use crate::request::command::{Call, Command, Word};
use crate::units::Key;

/// From it, the removal of a key that was stale when it was watched is no change.
const WATCH_FORGIVES_STALE: Since = Since::redis(7, 0);

#[derive(Default)]
pub(super) struct Transaction {
    /// `Some` after MULTI.
    pub queue: Option<Vec<(Command, Vec<Word>)>>,
    /// A command was refused while being queued.
    pub is_doomed: bool,
    /// Each key, and whether it was stale already, so that its removal is no change.
    watched: std::collections::BTreeMap<Key, bool>,
    is_broken: bool,
}

impl Transaction {
    /// A key was written, or else removed.
    pub(super) fn touch(&mut self, key: Key, removal: Option<Cause>) {
        if let Some(was_stale) = self.watched.get_mut(&key) {
            self.is_broken |= !(std::mem::take(was_stale) && removal.is_some());
        }
    }
}

impl Session {
    pub(super) fn watch(&mut self, call: Call) -> Answer {
        if self.transaction.queue.is_some() {
            return Err(Reply::error("WATCH inside MULTI is not allowed"));
        }
        for name in call.args {
            let (key, forgives) = (self.key(name), call.release.has(WATCH_FORGIVES_STALE));
            let was_stale = forgives && self.is_stale(key);
            self.transaction.watched.entry(key).or_insert(was_stale);
        }
        Reply::ok()
    }

    pub(super) fn unwatch(&mut self, _: Call) -> Answer {
        self.transaction = Transaction::default();
        Reply::ok()
    }

    pub(super) fn multi(&mut self, _: Call) -> Answer {
        if self.transaction.queue.is_some() {
            return Err(Reply::error("MULTI calls can not be nested"));
        }
        self.transaction.queue = Some(Vec::new());
        Reply::ok()
    }

    /// EXEC and DISCARD.
    pub(super) fn exec(&mut self, call: Call) -> Answer {
        let Some(queue) = self.transaction.queue.take() else {
            return Err(Reply::error(format!("{} without MULTI", call.name.to_uppercase())));
        };
        let Transaction { is_doomed, watched, is_broken, .. } = std::mem::take(&mut self.transaction);
        let went_stale = self.rules().watch_sees_stale
            && watched.into_iter().any(|(key, was_stale)| !was_stale && self.is_stale(key));
        if call.name == "discard" {
            Reply::ok()
        } else if is_doomed {
            Err(Reply::Error("EXECABORT Transaction discarded because of previous errors.".to_owned()))
        } else if is_broken || went_stale {
            Ok(Reply::Nil)
        } else {
            Ok(Reply::Array(
                queue.iter().map(|(command, args)| self.run(*command, args).unwrap_or_else(|error| error)).collect(),
            ))
        }
    }

    /// Looks without expiring.
    fn is_stale(&self, key: Key) -> bool {
        self.keyspace().peek(self.keyspace().target(key)).is_some_and(|entry| entry.is_stale(self.now()))
    }
}
