//! Commands that add or remove elements. Removing the last one removes the key.

use super::{Command, Sent};
use crate::import::trace::shadow::Members;
use crate::model::CollectionKind::{self, Hash, List, Set, SortedSet, Stream};
use crate::request::{Expiry, Op};

impl Command<'_> {
    pub(super) fn change_collection(&mut self) -> Sent {
        let (words, len) = (self.words, self.words.len());
        let add_each = |from: usize, step: usize| {
            move |members: &mut Members| (from..len).step_by(step).for_each(|index| members.add(words.get(index), 0))
        };
        let pop = |count: u64| move |members: &mut Members| members.keep(members.len().saturating_sub(count));
        match words.get(0) {
            b"hset" | b"hmset" | b"hsetnx" | b"hincrby" | b"hincrbyfloat" => self.change(1, Some(Hash), |members| {
                (2..len).step_by(2).for_each(|index| members.add(words.get(index), words.get(index + 1).len()));
            }),
            b"sadd" => self.change(1, Some(Set), add_each(2, 1)),
            b"lpush" | b"rpush" => self.change(1, Some(List), add_each(2, 1)),
            b"lpushx" | b"rpushx" => self.change(1, None, add_each(2, 1)),
            b"linsert" => self.change(1, None, add_each(4, 1)),
            b"zincrby" => self.change(1, Some(SortedSet), add_each(3, 1)),
            b"zadd" => {
                let is_option = |&index: &usize| words.get(index).len() != 3 || words.find("inf", index) != Some(index);
                let is_word = |&index: &usize| words.get(index).iter().all(u8::is_ascii_alphabetic);
                let first_score = 2 + (2..len.min(8)).take_while(is_word).take_while(is_option).count();
                let creates = words.find("xx", 2).is_none_or(|index| index >= first_score);
                self.change(1, creates.then_some(SortedSet), add_each(first_score + 1, 2))
            }
            b"xadd" => self.add_to_stream(),
            b"hdel" | b"srem" | b"zrem" => {
                self.change(1, None, |members| (2..len).for_each(|index| members.remove(words.get(index))))
            }
            b"lpop" | b"rpop" | b"spop" | b"zpopmin" | b"zpopmax" => {
                self.change(1, None, pop(words.integer(2).unwrap_or(1).max(0) as u64))
            }
            b"lrem" => self.change(1, None, pop(1)),
            b"blpop" | b"brpop" | b"bzpopmin" | b"bzpopmax" => {
                let first_filled = (1..len - 1).find(|&index| self.live(index).is_some());
                self.change(first_filled.unwrap_or(1), None, pop(1))
            }
            b"rpoplpush" | b"brpoplpush" | b"lmove" | b"blmove" if len > 2 => {
                let size = self.live(1).map(|held| held.members.as_ref().map_or(0, |members| members.mean_size()));
                self.change(1, None, pop(1))?;
                size.map_or(Ok(Some(())), |size| self.change(2, Some(List), |members| members.add(b"", size as usize)))
            }
            name @ (b"ltrim" | b"zremrangebyrank") => {
                self.with(words.integer(2).zip(words.integer(3)), |this, range| {
                    this.change(1, None, |members| {
                        let within = ranks_within(range, members.len());
                        members.keep(if name == b"ltrim" { within } else { members.len() - within });
                    })
                })
            }
            _ => Ok(None),
        }
    }

    fn add_to_stream(&mut self) -> Sent {
        let words = self.words;
        let is_id = |&index: &usize| words.get(index) == b"*" || words.get(index).contains(&b'-');
        let id = (2..words.len()).find(is_id).unwrap_or(2);
        let longest = words.find("maxlen", 2).filter(|&index| index < id);
        let longest = longest.and_then(|index| words.integer(index + 1).or(words.integer(index + 2)));
        // Entries share the field names of their node's first.
        let size = (id + 2..words.len()).step_by(2).map(|index| words.get(index).len()).sum();
        self.change(1, Some(Stream), |members| {
            members.add(b"", size);
            members.keep(longest.map_or(u64::MAX, |longest| longest.max(1) as u64));
        })
    }

    /// A missing key becomes a collection of the kind that the command `creates`, if any.
    fn change(&mut self, index: usize, creates: Option<CollectionKind>, change: impl FnOnce(&mut Members)) -> Sent {
        let mut members = match (self.live(index).map(|held| (held.members.take(), held.value)), creates) {
            (Some((Some(members), _)), _) => members,
            (Some((None, value)), _) => return self.request(self.db, index, Op::Update, Some(value), Expiry::Never),
            (None, Some(kind)) => Box::new(Members::new(kind)),
            (None, None) => return self.plain(index, Op::Get, Expiry::Keep),
        };
        change(&mut members);
        if members.len() == 0 {
            return self.plain(index, Op::Delete, Expiry::Keep);
        }
        self.request(self.db, index, Op::Update, Some(members.value()), Expiry::Never)?;
        if let Some(held) = self.live(index) {
            held.members = Some(members);
        }
        Ok(Some(()))
    }
}

/// How many of `len` elements lie from one rank to another. A negative rank counts from the end.
fn ranks_within((first, last): (i64, i64), len: u64) -> u64 {
    let len = len as i64;
    let from_start = |rank: i64| if rank < 0 { rank + len } else { rank };
    (from_start(last).min(len - 1) + 1).saturating_sub(from_start(first).max(0)).max(0) as u64
}
