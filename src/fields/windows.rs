//! Valkey's index of one hash's deadlines (`vset.c`), once they outgrow a sorted vector: a tree of time windows.
//!
//! A window's fields are reclaimed only when its end has passed. A new window ends on a grid of 8,192 ms; a full one is
//! narrowed or split on a grid of 16 ms. Only counts are kept, since a window is a range of the hash's own order.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use super::members::Members;
use crate::random::Stream;
use crate::units::{Deadline, Nanos, Scale};

pub(crate) const MOST_IN_VECTOR: u64 = 127;
const NARROWEST_MILLIS: i64 = 16;
const WIDEST_MILLIS: i64 = 8192;

/// Places the run's times on the server's clock, to which windows are aligned.
#[derive(Debug, Clone, Copy)]
pub(crate) struct WindowGrid {
    /// A miniature's millisecond stands for this many.
    factor: i64,
    offset: i64,
}

impl WindowGrid {
    pub(super) fn new(scale: Scale, stream: &mut Stream) -> Self {
        Self { factor: scale.factor() as i64, offset: stream.below(WIDEST_MILLIS as u64) as i64 }
    }

    /// One whose windows start with the run.
    pub(crate) fn aligned(scale: Scale) -> Self {
        Self { factor: scale.factor() as i64, offset: 0 }
    }

    pub(crate) fn time(self, deadline: Deadline) -> i64 {
        deadline.millis() * self.factor + self.offset
    }

    /// The first deadline at or after this time.
    fn deadline_from(self, time: i64) -> Deadline {
        Deadline::from_millis((time - self.offset + self.factor - 1).div_euclid(self.factor))
    }
}

fn end_after(time: i64, width: i64) -> i64 {
    (time.div_euclid(width) + 1) * width
}

/// Where a new window for this time ends. None that ends later may hold it.
pub(crate) fn widest_end(time: i64) -> i64 {
    end_after(time, WIDEST_MILLIS)
}

pub(crate) fn narrowest_end(time: i64) -> i64 {
    end_after(time, NARROWEST_MILLIS)
}

/// How a full window makes room.
pub(crate) enum Room {
    /// It ends here from now on.
    Narrow(i64),
    /// Its first `members` move to a new window with this end.
    Split { end: i64, members: usize },
    /// It becomes a hash table, which has no limit.
    Table,
}

impl Room {
    /// Narrows it to its latest member, or else splits it near the middle, or else makes it a table.
    /// `ends` has each member's [`narrowest_end`], in order.
    pub(crate) fn in_window(end: i64, ends: &[i64]) -> Self {
        let latest = ends[ends.len() - 1];
        if latest != end {
            return Self::Narrow(latest);
        }
        let splits = (1..ends.len()).filter(|&index| ends[index - 1] < ends[index]);
        let middle = splits.min_by_key(|index| index.abs_diff(ends.len() / 2));
        middle.map_or(Self::Table, |members| Self::Split { end: ends[members - 1], members })
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Window {
    fields: u64,
    /// It could not be split when it was full, so it became a hash table, which has no limit.
    is_table: bool,
}

#[derive(Debug)]
pub(super) struct Windows {
    grid: WindowGrid,
    by_end: BTreeMap<i64, Window>,
}

impl Windows {
    /// Indexes a field that is about to join `members`, of which `indexed` have a deadline.
    pub(super) fn add(
        windows: &mut Option<Box<Self>>,
        grid: WindowGrid,
        deadline: Deadline,
        members: &Members,
        indexed: u64,
    ) {
        if windows.is_none() && indexed >= MOST_IN_VECTOR {
            let mut by_end = BTreeMap::<i64, Window>::new();
            for (deadline, _) in members.due_from(Deadline::EARLIEST) {
                by_end.entry(widest_end(grid.time(deadline))).or_default().fields += 1;
            }
            *windows = Some(Box::new(Self { grid, by_end }));
        }
        if let Some(windows) = windows {
            windows.insert(grid.time(deadline), members);
        }
    }

    pub(super) fn len(&self) -> u64 {
        self.by_end.len() as u64
    }

    fn window_of(&mut self, time: i64) -> Option<(i64, &mut Window)> {
        let (&end, window) = self.by_end.range_mut((Excluded(time), Unbounded)).next()?;
        (end <= widest_end(time)).then_some((end, window))
    }

    fn insert(&mut self, time: i64, members: &Members) {
        loop {
            match self.window_of(time) {
                None => {
                    self.by_end.insert(widest_end(time), Window { fields: 1, is_table: false });
                    return;
                }
                Some((_, window)) if window.is_table || window.fields < MOST_IN_VECTOR => return window.fields += 1,
                Some((end, _)) => self.make_room(end, members),
            }
        }
    }

    fn make_room(&mut self, mut end: i64, members: &Members) {
        let start = self.by_end.range(..end).next_back().map(|(&start, _)| self.grid.deadline_from(start));
        let ends: Vec<i64> = members
            .due_from(start.unwrap_or(Deadline::EARLIEST))
            .take(MOST_IN_VECTOR as usize)
            .map(|(deadline, _)| narrowest_end(self.grid.time(deadline)))
            .collect();
        let mut window = self.by_end.remove(&end).expect("it was just found");
        match Room::in_window(end, &ends) {
            Room::Narrow(earlier) => end = earlier,
            Room::Split { end, members } => {
                self.by_end.insert(end, Window { fields: members as u64, is_table: false });
                window.fields -= members as u64;
            }
            Room::Table => window.is_table = true,
        }
        self.by_end.insert(end, window);
    }

    pub(super) fn remove(&mut self, deadline: Deadline) {
        let (end, window) = self.window_of(self.grid.time(deadline)).expect("every deadline has a window");
        window.fields -= 1;
        window.is_table &= window.fields > 1;
        if window.fields == 0 {
            self.by_end.remove(&end);
        }
    }

    /// Whether the server would go back to a sorted vector, which is exact.
    pub(super) fn fits_a_vector(&self) -> bool {
        self.by_end.len() <= 1 && self.by_end.values().all(|window| !window.is_table && window.fields < MOST_IN_VECTOR)
    }

    /// The fields in windows that have ended, up to `most`.
    pub(super) fn ended(&self, now: Nanos, most: u64) -> u64 {
        let now = self.grid.time(Deadline::from_millis(now.whole_millis().0 as i64));
        let mut fields = 0;
        for window in self.by_end.range(..=now).map(|(_, window)| window) {
            fields += window.fields;
            if fields >= most {
                return most;
            }
        }
        fields
    }
}
