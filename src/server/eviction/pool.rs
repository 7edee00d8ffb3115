//! The best candidates for eviction so far. The pool outlives each eviction.

use crate::keyspace::Target;

const SIZE: usize = 16;

/// In order of score, the best last. Among equals, the one offered first is the better.
#[derive(Default)]
pub(super) struct Pool {
    scores: [i64; SIZE],
    targets: [Target; SIZE],
    len: usize,
}

impl Pool {
    #[inline]
    pub(super) fn offer(&mut self, score: i64, target: Target) {
        let mut place = self.len;
        if self.len < SIZE {
            self.len += 1;
            while place > 0 && self.scores[place - 1] >= score {
                (self.scores[place], self.targets[place]) = (self.scores[place - 1], self.targets[place - 1]);
                place -= 1;
            }
        } else if score > self.scores[0] {
            place = 0;
            while place + 1 < SIZE && self.scores[place + 1] < score {
                (self.scores[place], self.targets[place]) = (self.scores[place + 1], self.targets[place + 1]);
                place += 1;
            }
        } else {
            return;
        }
        (self.scores[place], self.targets[place]) = (score, target);
    }

    #[inline]
    pub(super) fn take_best(&mut self) -> Option<Target> {
        self.len = self.len.checked_sub(1)?;
        Some(self.targets[self.len])
    }
}
