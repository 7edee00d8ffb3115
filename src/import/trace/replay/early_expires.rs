//! Notices a common fault of clients: EXPIRE is sent before the write that makes the key, so it does nothing.

use std::collections::VecDeque;

use foldhash::HashSet;

use crate::request::{Expiry, Op, Request};
use crate::units::Key;

/// The write follows closely, with only other clients' commands in between.
const MOST_MISSES: usize = 32;

#[derive(Default)]
pub(super) struct EarlyExpires {
    /// The keys that the latest EXPIREs did not find.
    misses: VecDeque<Key>,
    /// Keys that were made just after a miss, and have had no TTL since.
    endless: HashSet<Key>,
    /// EXPIREs that found no key.
    missed: u64,
}

impl EarlyExpires {
    pub(super) fn miss(&mut self, key: Key) {
        self.misses.truncate(MOST_MISSES - 1);
        self.misses.push_front(key);
        self.missed += 1;
    }

    pub(super) fn follow(&mut self, request: &Request) {
        let key = request.key();
        let sets_ttl = matches!(request.expiry, Expiry::After(_) | Expiry::At(_));
        if request.op.is_flush() {
            *self = Self::default();
        } else if sets_ttl || request.op.deletes_key() {
            self.misses.retain(|&missed| missed != key);
            self.endless.remove(&key);
        } else if matches!(request.op, Op::Set | Op::SetIfAbsent | Op::Update) && self.misses.contains(&key) {
            self.endless.insert(key);
        }
    }

    pub(super) fn note(&self) -> Option<String> {
        const MANY: u64 = 100;
        match (self.endless.len(), self.missed) {
            (0, ..MANY) => None,
            (0, missed) => Some(format!(
                "{missed} EXPIREs found no key. If they renewed keys from before the log, hits and memory are too low: \
                 add the server's dump with --snapshot"
            )),
            (count, _) => {
                Some(format!("keys with no TTL because their EXPIRE came before the write that made them: {count}"))
            }
        }
    }
}
