//! A list of slots' indexes that can be added to with no branch.

use super::WINDOW;

#[derive(Debug, Default)]
pub(in crate::keyspace) struct Indexes {
    items: Vec<usize>,
    len: usize,
}

impl Indexes {
    #[inline(always)]
    pub(super) fn push_where(&mut self, first: usize, wanted: [bool; WINDOW]) {
        if self.items.len() < self.len + WINDOW {
            self.items.resize(2 * (self.len + WINDOW), 0);
        }
        let (room, mut added) = (&mut self.items[self.len..self.len + WINDOW], 0);
        for (index, is_wanted) in (first..).zip(wanted) {
            room[added % WINDOW] = index;
            added += usize::from(is_wanted);
        }
        self.len += added;
    }

    #[inline]
    pub(in crate::keyspace) fn as_slice(&self) -> &[usize] {
        &self.items[..self.len]
    }

    #[inline]
    pub(in crate::keyspace) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(in crate::keyspace) fn clear(&mut self) {
        self.len = 0;
    }

    /// Keeps, of those from `start` on, the ones that `change` gives a new value.
    pub(in crate::keyspace) fn filter_map_from(
        &mut self,
        start: usize,
        mut change: impl FnMut(usize) -> Option<usize>,
    ) {
        let end = std::mem::replace(&mut self.len, start);
        for place in start..end {
            if let Some(index) = change(self.items[place]) {
                self.items[self.len] = index;
                self.len += 1;
            }
        }
    }
}
