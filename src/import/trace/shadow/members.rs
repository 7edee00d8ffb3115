//! A sorted set, or a set, which is kept as one whose scores are all 1.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use super::list::End;
use super::sizes::{LONGEST_PACKED, PACK_HEADER, mean, narrow, packed_integer, packed_word, ranks};
use crate::model::{Collection, CollectionKind, Encoding, Value, packed_entry};

const MOST_PACKED: usize = 128;
const MOST_INTEGERS: usize = 512;
const INTSET_HEADER: u64 = 8;
/// A score with a fraction is kept as text.
const FRACTION_DIGITS: u64 = 17;

/// A score in a form that has a total order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Score(i64);

impl Score {
    pub(crate) fn new(number: f64) -> Self {
        // Adding zero turns -0 into 0.
        Self(Self::flip((number + 0.0).to_bits() as i64))
    }

    pub(crate) fn number(self) -> f64 {
        f64::from_bits(Self::flip(self.0) as u64)
    }

    /// The bits of negative numbers run backwards.
    fn flip(bits: i64) -> i64 {
        if bits < 0 { bits ^ i64::MAX } else { bits }
    }
}

pub(crate) type Member = (Score, Arc<[u8]>);

#[derive(Debug, Clone)]
pub(crate) struct Members {
    kind: CollectionKind,
    scores: BTreeMap<Arc<[u8]>, Score>,
    order: BTreeSet<Member>,
    name_bytes: u64,
    packed_bytes: u64,
    /// The bytes of each member, while a set holds only integers. Like the next, it never goes back.
    integer_width: Option<u64>,
    is_table: bool,
}

impl Members {
    pub(crate) fn new(kind: CollectionKind) -> Self {
        let (scores, order) = Default::default();
        let integer_width = (kind == CollectionKind::Set).then_some(2);
        Self { kind, scores, order, name_bytes: 0, packed_bytes: 0, integer_width, is_table: false }
    }

    pub(crate) fn kind(&self) -> CollectionKind {
        self.kind
    }

    pub(crate) fn len(&self) -> usize {
        self.scores.len()
    }

    pub(crate) fn score(&self, name: &[u8]) -> Option<f64> {
        self.scores.get(name).map(|score| score.number())
    }

    /// From the lowest score.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &Member> {
        self.order.iter()
    }

    pub(crate) fn set(&mut self, name: &[u8], score: f64) {
        self.remove(name);
        let member: Member = (Score::new(score), name.into());
        self.name_bytes += name.len() as u64;
        self.packed_bytes += self.packed_size(&member);
        self.scores.insert(member.1.clone(), member.0);
        self.order.insert(member);
        let width = Value::canonical_integer(name).filter(|_| self.len() <= MOST_INTEGERS).map(|number| match number {
            -0x8000..0x8000 => 2,
            -0x8000_0000..0x8000_0000 => 4,
            _ => 8,
        });
        self.integer_width = self.integer_width.zip(width).map(|(old, new)| old.max(new));
        self.is_table |= self.integer_width.is_none() && (self.len() > MOST_PACKED || name.len() > LONGEST_PACKED);
    }

    /// Says whether it was there.
    pub(crate) fn remove(&mut self, name: &[u8]) -> bool {
        let Some((name, score)) = self.scores.remove_entry(name) else { return false };
        let member = (score, name);
        self.name_bytes -= member.1.len() as u64;
        self.packed_bytes -= self.packed_size(&member);
        self.order.remove(&member)
    }

    pub(crate) fn remove_all(&mut self, members: Vec<Member>) {
        members.into_iter().for_each(|(_, name)| _ = self.remove(&name));
    }

    /// The `count` members at one end.
    pub(crate) fn at_end(&self, end: End, count: usize) -> Vec<Member> {
        match end {
            End::First => self.iter().take(count).cloned().collect(),
            End::Last => self.iter().rev().take(count).cloned().collect(),
        }
    }

    pub(crate) fn by_rank(&self, first: i64, last: i64) -> Vec<Member> {
        let ranks = ranks(first, last, self.len());
        let from_last = self.len() - ranks.end;
        if ranks.is_empty() {
            Vec::new()
        } else if ranks.start <= from_last {
            self.iter().skip(ranks.start).take(ranks.len()).cloned().collect()
        } else {
            self.iter().rev().skip(from_last).take(ranks.len()).cloned().collect()
        }
    }

    /// Both ends are in the range.
    pub(crate) fn by_score(&self, lowest: f64, highest: f64) -> Vec<Member> {
        let from = self.order.range((Score::new(lowest), Arc::default())..);
        from.take_while(|(score, _)| *score <= Score::new(highest)).cloned().collect()
    }

    pub(crate) fn by_name(&self, lowest: Bound<&[u8]>, highest: Bound<&[u8]>) -> Vec<Member> {
        let is_within = |name: &[u8]| std::ops::RangeBounds::<[u8]>::contains(&(Bound::Unbounded, highest), name);
        let from = self.scores.range::<[u8], _>((lowest, Bound::Unbounded));
        from.take_while(|(name, _)| is_within(name)).map(|(name, &score)| (score, name.clone())).collect()
    }

    fn packed_size(&self, (score, name): &Member) -> u64 {
        packed_word(name)
            + match score.number() {
                _ if self.kind == CollectionKind::Set => 0,
                whole if whole == whole as i64 as f64 => packed_integer(whole as i64),
                _ => packed_entry(FRACTION_DIGITS),
            }
    }

    pub(super) fn collection(&self) -> Collection {
        let encoding = match self.integer_width {
            Some(width) => Encoding::integers(INTSET_HEADER + self.len() as u64 * width),
            None if self.is_table => {
                Encoding::Table { field: 0, value: mean(self.name_bytes, self.len()), uneven: false }
            }
            None => Encoding::packed(PACK_HEADER + self.packed_bytes),
        };
        Collection::encoded(self.kind, narrow(self.len()), encoding)
    }
}
