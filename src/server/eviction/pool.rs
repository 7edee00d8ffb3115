//! The best candidates for eviction so far. The pool outlives each eviction.

use crate::keyspace::Target;

const SIZE: usize = 16;

/// In order of score, the best last. Among equals, the one offered first is the better.
///
/// Most newcomers belong near one end, so it is a ring, which can grow at either.
#[derive(Default)]
pub(super) struct Pool {
    ring: [(i64, Target); SIZE],
    /// Where the worst lies.
    start: usize,
    len: usize,
}

impl Pool {
    #[inline(always)]
    pub(super) fn offer(&mut self, score: i64, target: Target) {
        let ring = &mut self.ring;
        if self.len == SIZE {
            if score <= ring[self.start % SIZE].0 {
                return;
            }
            (self.start, self.len) = (self.start + 1, SIZE - 1);
        }
        // A turn further on, so that no index falls below zero.
        let start = self.start % SIZE + SIZE;
        let (end, mut place) = (start + self.len, start - 1);
        if self.len > 0 && score > ring[(start + self.len / 2) % SIZE].0 {
            place = end;
            while ring[(place - 1) % SIZE].0 >= score {
                ring[place % SIZE] = ring[(place - 1) % SIZE];
                place -= 1;
            }
        } else {
            self.start = place;
            while place + 1 < end && ring[(place + 1) % SIZE].0 < score {
                ring[place % SIZE] = ring[(place + 1) % SIZE];
                place += 1;
            }
        }
        ring[place % SIZE] = (score, target);
        self.len += 1;
    }

    #[inline]
    pub(super) fn take_best(&mut self) -> Option<Target> {
        self.len = self.len.checked_sub(1)?;
        Some(self.ring[(self.start + self.len) % SIZE].1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;
    use crate::units::Db;

    #[test]
    fn it_gives_what_a_sorted_list_of_the_best_would() {
        let (mut pool, mut list, mut stream) = (Pool::default(), Vec::new(), Stream::new(1, &["pool"]));
        for step in 0..20_000 {
            // Long stretches in which it fills, and others in which it runs empty.
            if stream.below(10) < if step / 500 % 2 == 0 { 2 } else { 6 } {
                assert_eq!(pool.take_best(), list.pop().map(|(_, target)| target));
                continue;
            }
            let (score, target) = (stream.below(12) as i64, Target { db: Db(step), ..Target::default() });
            pool.offer(score, target);
            list.insert(list.partition_point(|&(other, _)| other < score), (score, target));
            list.drain(..list.len().saturating_sub(SIZE));
        }
    }
}
