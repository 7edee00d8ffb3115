//! A list: the size of each element, and a digest by which LREM and LINSERT find it.

use std::collections::VecDeque;

use super::sizes::{mean, narrow, packed_word, ranks};
use crate::model::{Collection, CollectionKind, packed_entry};

#[derive(Debug, Clone, Default)]
pub(crate) struct List {
    elements: VecDeque<Element>,
    bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Element {
    /// Zero for an element of a snapshot, which may be any.
    digest: u32,
    size: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    /// A list's left, or a sorted set's lowest score.
    First,
    Last,
}

impl Element {
    pub(crate) fn new(bytes: &[u8]) -> Self {
        let size = narrow((packed_word(bytes) - packed_entry(0)).min(bytes.len() as u64));
        Self { digest: (xxhash_rust::xxh3::xxh3_64(bytes) as u32).max(1), size }
    }
}

impl List {
    /// One whose elements are known only by their number and mean size. `None` if they are too many to list.
    pub(crate) fn sized(collection: Collection) -> Option<Self> {
        const MOST_ELEMENTS: u32 = 1 << 24;
        let element = Element { digest: 0, size: collection.element_size };
        (collection.elements <= MOST_ELEMENTS)
            .then(|| std::iter::repeat_n(element, collection.elements as usize).collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.elements.len()
    }

    pub(crate) fn elements(&self) -> impl Iterator<Item = Element> {
        self.elements.iter().copied()
    }

    pub(crate) fn push(&mut self, end: End, element: Element) {
        self.insert(if end == End::First { 0 } else { self.len() }, element);
    }

    pub(crate) fn pop(&mut self, end: End) -> Option<Element> {
        self.take(if end == End::First { 0 } else { self.len().checked_sub(1)? })
    }

    /// LINSERT. Which side of the pivot it goes changes no size.
    pub(crate) fn insert_beside(&mut self, pivot: Element, element: Element) {
        if let Some(index) = self.find(pivot, End::First) {
            self.insert(index, element);
        }
    }

    /// LSET.
    pub(crate) fn replace(&mut self, rank: i64, element: Element) {
        if let Some(index) = ranks(rank, rank, self.len()).next() {
            let old = std::mem::replace(&mut self.elements[index], element);
            self.bytes = self.bytes - u64::from(old.size) + u64::from(element.size);
        }
    }

    /// LREM: up to `count` that are equal, from the last if it is negative, and all if it is zero.
    pub(crate) fn remove_equal(&mut self, count: i64, element: Element) {
        let (from, before) = (if count < 0 { End::Last } else { End::First }, self.len());
        if count == 0 || count.unsigned_abs() >= before as u64 {
            self.elements.retain(|&other| other != element);
            self.bytes -= (before - self.len()) as u64 * u64::from(element.size);
        } else {
            for _ in 0..count.unsigned_abs() {
                let Some(index) = self.position(from, |other| other == element) else { break };
                self.take(index);
            }
        }
        if self.len() == before {
            self.find(element, from).map(|unknown| self.take(unknown));
        }
    }

    /// LTRIM.
    pub(crate) fn keep_ranks(&mut self, first: i64, last: i64) {
        let kept = ranks(first, last, self.len());
        (kept.end..self.len()).for_each(|_| _ = self.pop(End::Last));
        (0..kept.start).for_each(|_| _ = self.pop(End::First));
    }

    /// An equal element, or else one of a snapshot.
    fn find(&self, element: Element, from: End) -> Option<usize> {
        self.position(from, |other| other == element).or_else(|| self.position(from, |other| other.digest == 0))
    }

    fn position(&self, from: End, is_wanted: impl Fn(Element) -> bool) -> Option<usize> {
        let mut elements = self.elements.iter().copied();
        if from == End::First { elements.position(is_wanted) } else { elements.rposition(is_wanted) }
    }

    fn insert(&mut self, index: usize, element: Element) {
        self.elements.insert(index, element);
        self.bytes += u64::from(element.size);
    }

    fn take(&mut self, index: usize) -> Option<Element> {
        self.elements.remove(index).inspect(|element| self.bytes -= u64::from(element.size))
    }

    pub(super) fn collection(&self) -> Collection {
        Collection::new(CollectionKind::List, narrow(self.len()), mean(self.bytes, self.len()))
    }
}

impl FromIterator<Element> for List {
    fn from_iter<T: IntoIterator<Item = Element>>(elements: T) -> Self {
        let elements: VecDeque<_> = elements.into_iter().collect();
        Self { bytes: elements.iter().map(|element| u64::from(element.size)).sum(), elements }
    }
}
