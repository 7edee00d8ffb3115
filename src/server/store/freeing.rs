//! The background thread that frees large values, and the memory that waits for it.

use std::collections::VecDeque;

use crate::units::{Bytes, Nanos};

#[derive(Debug, Default)]
pub(in crate::server) struct BackgroundFrees {
    /// When each value will have been freed. The thread takes them one at a time.
    queue: VecDeque<(Nanos, Bytes)>,
    pending: Bytes,
}

impl BackgroundFrees {
    pub(in crate::server) fn hand_over(&mut self, time: Nanos, bytes: Bytes, now: Nanos) {
        self.release_finished(now);
        let start = self.queue.back().map_or(now, |&(busy_until, _)| busy_until);
        self.queue.push_back(((start + time).min(Nanos::NEVER), bytes));
        self.pending += bytes;
    }

    #[inline]
    pub(in crate::server) fn release_finished(&mut self, now: Nanos) {
        while let Some(&(_, bytes)) = self.queue.front().filter(|&&(done, _)| done <= now) {
            self.pending -= bytes;
            self.queue.pop_front();
        }
    }

    pub(in crate::server) fn pending(&self) -> Bytes {
        self.pending
    }
}
