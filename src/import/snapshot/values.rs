//! Passing over a value of each RDB type, while noting what it takes in memory.

use super::bytes::damaged;
use super::field_deadlines::Field;
use super::{LONGEST_NAME, Rdb};
use crate::error::Problem;
use crate::model::CollectionKind::{self, Hash, List, Set, SortedSet, Stream};
use crate::model::{Collection, Encoding, Packs, Value};
use crate::request::FieldId;

/// What a field's deadline adds to the field, and what the first one adds to a packed hash.
const FIELD_DEADLINE: u64 = 16;
const PACKED_DEADLINES: u64 = 32;
/// A stream's consumer group or consumer, and an entry that is pending in both.
const STREAM_READER: u64 = 128;
const STREAM_PENDING: u64 = 72;
/// From the fourth revision, a pending entry is also linked in order of time and indexed by its message.
const STREAM_PENDING_LINKS: u64 = 152;
const STREAM_ID: u64 = 16;
const ARRAY_HEADER: u64 = 192;

#[derive(Clone, Copy)]
enum Pack {
    Zipmap,
    Ziplist,
    Listpack,
    Intset,
}

/// What surrounds each element of a table.
#[derive(Clone, Copy, PartialEq)]
enum Element {
    Member,
    TextScore,
    BinaryScore,
    Field,
    /// Deadlines count from this Unix millisecond.
    DeadlineThenField(i64),
    FieldThenDeadline,
}

impl Rdb<'_> {
    pub(super) fn check_known(&self, kind: u8) -> Result<(), Problem> {
        match kind {
            0..=5 | 7 | 9..=22 => Ok(()),
            23..=28 | 30 | 32 if !self.is_valkey => Ok(()),
            _ => Err(Problem::new(
                format!(
                    "type {kind} is not a value's type: the file is damaged, or from a release candidate or a fork"
                ),
                "check it with redis-check-rdb, or load it into a released server and SAVE",
            )),
        }
    }

    /// `kind` has passed [`Self::check_known`].
    pub(super) fn read_value(&mut self, kind: u8) -> Result<Value, Problem> {
        self.about.hashes_with_deadlines += u64::from(matches!(kind, 22..=25));
        self.fields.clear();
        let earliest_deadline = if matches!(kind, 24 | 25) { i64::from_le_bytes(self.bytes.array()?) } else { 1 };
        let collection = match kind {
            0 => return self.read_string(),
            7 => return self.read_module(),
            1 => self.read_plain_list()?,
            2 => self.read_table(Set, Element::Member)?,
            3 => self.read_table(SortedSet, Element::TextScore)?,
            4 => self.read_table(Hash, Element::Field)?,
            5 => self.read_table(SortedSet, Element::BinaryScore)?,
            9 => self.read_packed(Hash, Pack::Zipmap, 1)?,
            10 => self.read_packed(List, Pack::Ziplist, 1)?,
            11 => self.read_packed(Set, Pack::Intset, 1)?,
            12 => self.read_packed(SortedSet, Pack::Ziplist, 2)?,
            13 => self.read_packed(Hash, Pack::Ziplist, 2)?,
            14 => self.read_list(Pack::Ziplist)?,
            16 => self.read_packed(Hash, Pack::Listpack, 2)?,
            17 => self.read_packed(SortedSet, Pack::Listpack, 2)?,
            18 => self.read_list(Pack::Listpack)?,
            20 => self.read_packed(Set, Pack::Listpack, 1)?,
            22 if self.is_valkey => self.read_table(Hash, Element::FieldThenDeadline)?,
            22 | 24 => self.read_table(Hash, Element::DeadlineThenField(earliest_deadline.saturating_sub(1)))?,
            23 | 25 => self.read_packed_with_deadlines()?,
            30 => self.read_packed_template()?,
            32 => self.read_template_array()?,
            28 => self.read_array()?,
            stream => self.read_stream(1 + [19, 21, 26, 27].iter().filter(|&&from| stream >= from).count())?,
        };
        Ok(Value::Collection(collection))
    }

    fn read_string(&mut self) -> Result<Value, Problem> {
        const LONGEST_INTEGER: usize = 20;
        let len = self.bytes.string(&mut self.head, LONGEST_INTEGER)?;
        Ok(if len <= LONGEST_INTEGER as u64 { Value::of_string(&self.head) } else { Value::Text(len as u32) })
    }

    fn read_module(&mut self) -> Result<Value, Problem> {
        self.about.module_keys += 1;
        self.bytes.length()?;
        Ok(Value::Text(clamped(self.skip_module_value()?)))
    }

    /// Modules tag each thing that they save, so it can be passed over without them. Gives about its size.
    pub(super) fn skip_module_value(&mut self) -> Result<u64, Problem> {
        let mut size = 0u64;
        loop {
            size = size.saturating_add(match self.bytes.length()? {
                0 => return Ok(size),
                1 | 2 => self.bytes.length().map(|_| 8)?,
                3 => self.bytes.skip(4).map(|()| 4)?,
                4 => self.bytes.skip(8).map(|()| 8)?,
                5 => self.bytes.skip_string()?,
                tag => return Err(damaged(format_args!("a module's value has the unknown tag {tag}"))),
            });
        }
    }

    /// One pack's length, and the number of entries that its header gives.
    fn read_pack(&mut self, pack: Pack) -> Result<(u64, u64), Problem> {
        let count_at = match pack {
            Pack::Zipmap => 0..1,
            Pack::Ziplist => 8..10,
            Pack::Listpack => 4..6,
            Pack::Intset => 4..8,
        };
        let len = self.bytes.string(&mut self.head, count_at.end)?;
        let count = self.head.get(count_at).ok_or_else(|| damaged("a packed value is shorter than its header"))?;
        Ok((len, count.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)).min(len)))
    }

    fn read_packed(&mut self, kind: CollectionKind, pack: Pack, entries_each: u64) -> Result<Collection, Problem> {
        let (len, entries) = self.read_pack(pack)?;
        let encoding = if matches!(pack, Pack::Intset) { Encoding::integers(len) } else { Encoding::packed(len) };
        Ok(Collection::encoded(kind, clamped(entries / entries_each), encoding))
    }

    fn read_packed_with_deadlines(&mut self) -> Result<Collection, Problem> {
        let encoding = match Encoding::packed(self.bytes.string(&mut self.head, usize::MAX)?) {
            Encoding::Packed(bytes) => Encoding::Packed(bytes + PACKED_DEADLINES),
            other => other,
        };
        self.list_packed_fields()?;
        Ok(Collection::encoded(Hash, clamped(self.fields.len() as u64), encoding))
    }

    /// A hash of Redis 8.10 whose fields a template names: the template's id, then the values.
    fn read_packed_template(&mut self) -> Result<Collection, Problem> {
        let (len, entries) = self.read_pack(Pack::Listpack)?;
        Ok(Collection::encoded(Hash, clamped(entries.saturating_sub(1)), Encoding::packed(len)))
    }

    /// The same with long values: a word for each, and a string beside.
    fn read_template_array(&mut self) -> Result<Collection, Problem> {
        let id = self.bytes.length()?;
        let count = *self.templates.get(&id).ok_or_else(|| damaged("a hash names a template that is not there"))?;
        let mut values = Packs::default();
        (0..count).try_for_each(|_| self.bytes.skip_string().map(|len| values.add(1, len + 4)))?;
        let encoding = Encoding::Nodes { count: 1, bytes: 8 * count + values.bytes() };
        Ok(Collection::encoded(Hash, clamped(count), encoding))
    }

    fn read_list(&mut self, pack: Pack) -> Result<Collection, Problem> {
        const ONE_LARGE_ELEMENT: u64 = 1;
        let (mut packs, mut elements) = (Packs::default(), 0u64);
        for _ in 0..self.bytes.length()? {
            let is_plain = matches!(pack, Pack::Listpack) && self.bytes.length()? == ONE_LARGE_ELEMENT;
            let (len, count) = if is_plain { (self.bytes.skip_string()?, 1) } else { self.read_pack(pack)? };
            packs.add(1, len);
            elements = elements.saturating_add(count);
        }
        Ok(Collection::encoded(List, clamped(elements), packs.encoding(List, 0)))
    }

    fn read_plain_list(&mut self) -> Result<Collection, Problem> {
        let count = self.bytes.length()?;
        let bytes = (0..count).try_fold(0u64, |sum, _| self.bytes.skip_string().map(|len| sum.saturating_add(len)))?;
        Ok(Collection::new(List, clamped(count), clamped(bytes / count.max(1))))
    }

    fn read_table(&mut self, kind: CollectionKind, element: Element) -> Result<Collection, Problem> {
        let count = self.bytes.length()?;
        let has_deadlines = matches!(element, Element::DeadlineThenField(_) | Element::FieldThenDeadline);
        let (mut fields, mut values, mut shortest, mut longest) = (0u64, 0u64, u64::MAX, 0);
        for _ in 0..count {
            let mut deadline = None;
            if let Element::DeadlineThenField(origin) = element {
                deadline = Some(self.bytes.length()?).filter(|&it| it > 0).map(|it| origin.saturating_add_unsigned(it));
            }
            let name_kept = if has_deadlines { LONGEST_NAME } else { 0 };
            let mut field = if kind == Hash { self.bytes.string(&mut self.head, name_kept)? } else { 0 };
            let value = self.bytes.skip_string()?;
            match element {
                Element::BinaryScore => self.bytes.skip(8)?,
                Element::FieldThenDeadline => {
                    deadline = Some(i64::from_le_bytes(self.bytes.array()?)).filter(|&at| at >= 0)
                }
                // The three highest lengths stand for the infinities and NaN.
                Element::TextScore => match self.bytes.byte()? {
                    253.. => {}
                    len => self.bytes.skip(len.into())?,
                },
                _ => {}
            }
            if has_deadlines {
                let id = FieldId::of_name(&self.head);
                self.fields.push(Field { id, name_size: clamped(field), value_size: clamped(value), deadline });
                field += deadline.map_or(0, |_| FIELD_DEADLINE);
            }
            (fields, values) = (fields.saturating_add(field), values.saturating_add(value));
            (shortest, longest) = (shortest.min(value), longest.max(value));
        }
        let mean = |sum: u64| clamped(sum.saturating_add(count / 2) / count.max(1));
        let uneven = longest.saturating_sub(shortest) >= (longest / 6).max(8);
        let encoding = Encoding::Table { field: mean(fields), value: mean(values), uneven };
        Ok(Collection::encoded(kind, clamped(count), encoding))
    }

    /// Each `revision` of the stream's format, from 1 to 5, adds to the one before.
    fn read_stream(&mut self, revision: usize) -> Result<Collection, Problem> {
        let mut packs = Packs::default();
        for _ in 0..self.bytes.length()? {
            self.bytes.skip_string()?;
            packs.add(1, self.bytes.skip_string()?);
        }
        let elements = clamped(self.bytes.length()?);
        self.bytes.skip_lengths(if revision >= 2 { 7 } else { 2 })?;
        let mut beside = 0;
        for _ in 0..self.bytes.length()? {
            beside += self.read_consumer_group(revision)?;
        }
        if revision >= 4 {
            // What makes XADD idempotent: two settings, each producer's latest ids, and two counts.
            self.bytes.skip_lengths(2)?;
            for _ in 0..self.bytes.length()? {
                self.bytes.skip_string()?;
                for _ in 0..self.bytes.length()? {
                    self.bytes.skip_string()?;
                    self.bytes.skip_lengths(2)?;
                    beside += STREAM_PENDING;
                }
            }
            self.bytes.skip_lengths(2)?;
        }
        Ok(Collection::encoded(Stream, elements, packs.encoding(Stream, beside)))
    }

    /// Gives about its memory.
    fn read_consumer_group(&mut self, revision: usize) -> Result<u64, Problem> {
        self.bytes.skip_string()?;
        self.bytes.skip_lengths(if revision >= 2 { 3 } else { 2 })?;
        let pending = self.bytes.length()?;
        for _ in 0..pending {
            self.bytes.skip(STREAM_ID + 8)?;
            self.bytes.length()?;
        }
        let consumers = self.bytes.length()?;
        for _ in 0..consumers {
            self.bytes.skip_string()?;
            self.bytes.skip(if revision >= 3 { 16 } else { 8 })?;
            self.skip_stream_ids()?;
        }
        if revision >= 5 {
            self.skip_stream_ids()?;
        }
        let links = if revision >= 4 { STREAM_PENDING_LINKS } else { 0 };
        Ok((1 + consumers) * STREAM_READER + pending * (STREAM_PENDING + links))
    }

    fn skip_stream_ids(&mut self) -> Result<(), Problem> {
        let count = self.bytes.length()?;
        self.bytes.skip(count.saturating_mul(STREAM_ID))
    }

    /// Redis 8.8's sparse array, taken as a list: a word for each element, and long strings beside.
    fn read_array(&mut self) -> Result<Collection, Problem> {
        const LONG_STRING: u64 = 0;
        const SHORT_STRING: u64 = 3;
        let count = self.bytes.length()?;
        let cursors = self.bytes.length()?;
        self.bytes.skip_lengths(cursors)?;
        let mut strings = Packs::default();
        for _ in 0..count {
            self.bytes.length()?;
            match self.bytes.length()? {
                LONG_STRING => strings.add(1, self.bytes.skip_string()? + 2),
                SHORT_STRING => drop(self.bytes.skip_string()?),
                1 | 2 => self.bytes.skip(8)?,
                tag => return Err(damaged(format_args!("an array's element has the unknown tag {tag}"))),
            }
        }
        let bytes = ARRAY_HEADER + 8 * count.next_power_of_two() + strings.bytes();
        Ok(Collection::encoded(List, clamped(count), Encoding::Nodes { count: 1, bytes }))
    }
}

fn clamped(number: u64) -> u32 {
    number.min(u32::MAX.into()) as u32
}
