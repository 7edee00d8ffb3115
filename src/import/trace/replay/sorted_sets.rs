//! Commands on sorted sets.

use std::ops::Bound;

use super::arguments::{Pop, counted, float, has_option, limited};
use super::{Missing, REFUSED, Replay, Sent};
use crate::import::trace::shadow::{Member, Members};
use crate::model::CollectionKind::SortedSet;
use crate::request::command::{Word, integer, is_option};

/// Which members a command means.
enum Range<'a> {
    Ranks(i64, i64),
    /// Both ends are in it.
    Scores(f64, f64),
    Names(Bound<&'a [u8]>, Bound<&'a [u8]>),
    Nothing,
}

impl<'a> Replay<'a> {
    pub(super) fn sorted_set_command(&mut self) -> Sent<'a> {
        let (name, rest) = self.call.args.split_first().ok_or(REFUSED)?;
        match self.call.name {
            "zadd" => {
                const OPTIONS: [&str; 6] = ["nx", "xx", "gt", "lt", "ch", "incr"];
                let options =
                    rest.iter().take_while(|word| OPTIONS.iter().any(|option| is_option(word, option))).count();
                let (pairs @ [_, ..], []) = rest[options..].as_chunks() else { return Err(REFUSED) };
                let scored = pairs.iter().map(|[score, member]| Some((float(score)?, member))).collect::<Option<_>>();
                self.add_scored(name, &rest[..options], scored.ok_or(REFUSED)?)
            }
            "zincrby" => self.add_scored(name, &[b"incr".to_vec()], vec![(float(&rest[0]).ok_or(REFUSED)?, &rest[1])]),
            "zrem" => self
                .change_members(SortedSet, name, Missing::Leave, |set| rest.iter().for_each(|it| _ = set.remove(it))),
            "zremrangebyrank" => self.remove_range(name, Range::Ranks(integer(&rest[0])?, integer(&rest[1])?)),
            "zremrangebyscore" => self.remove_range(name, Range::of_scores(&rest[0], &rest[1]).ok_or(REFUSED)?),
            "zremrangebylex" => self.remove_range(name, Range::of_names(&rest[0], &rest[1]).ok_or(REFUSED)?),
            "zpopmin" | "zpopmax" | "bzpopmin" | "bzpopmax" | "zmpop" | "bzmpop" => {
                let pop = Pop::parse(self.call.name, self.call.args)?;
                let name = self.first_filled(SortedSet, pop.names, pop.timeout)?;
                self.change_members(SortedSet, name, Missing::Leave, |set| {
                    set.remove_all(set.at_end(pop.end, pop.count))
                })
            }
            "zunionstore" | "zinterstore" | "zdiffstore" => {
                let (sources, options) = counted(rest)?;
                self.store_combined(SortedSet, sources, options)
            }
            "zrangestore" => self.store_range(name, &rest[0], &rest[1..]),
            _ => self.geo_command(),
        }
    }

    /// ZADD, with its options.
    pub(super) fn add_scored(&mut self, name: &[u8], options: &[Word], scored: Vec<(f64, &Word)>) -> Sent<'a> {
        let [nx, xx, gt, lt, adds] = ["nx", "xx", "gt", "lt", "incr"].map(|option| has_option(options, option));
        if nx && (xx || gt || lt) || gt && lt {
            return Err(REFUSED);
        }
        self.change_members(SortedSet, name, if xx { Missing::Leave } else { Missing::Create }, |set| {
            for (score, member) in scored {
                let old = set.score(member);
                let new = score + old.filter(|_| adds).unwrap_or(0.0);
                if !new.is_nan() && old.map_or(!xx, |old| !(nx || gt && new <= old || lt && new >= old)) {
                    set.set(member, new);
                }
            }
        })
    }

    fn remove_range(&mut self, name: &[u8], range: Range) -> Sent<'a> {
        self.change_members(SortedSet, name, Missing::Leave, |set| set.remove_all(range.members(set)))
    }

    /// ZRANGESTORE. With REV, ranks count from the highest score, and scores and names are given highest first.
    fn store_range(&mut self, target: &[u8], source: &[u8], words: &'a [Word]) -> Sent<'a> {
        let ([start, stop], options) = words.split_first_chunk().ok_or(REFUSED)?;
        let is_reversed = has_option(options, "rev");
        let (low, high) = if is_reversed { (stop, start) } else { (start, stop) };
        let range = if has_option(options, "byscore") {
            Range::of_scores(low, high).ok_or(REFUSED)?
        } else if has_option(options, "bylex") {
            Range::of_names(low, high).ok_or(REFUSED)?
        } else if is_reversed {
            Range::Ranks(!integer(low)?, !integer(high)?)
        } else {
            Range::Ranks(integer(low)?, integer(high)?)
        };
        self.look_up(source)?;
        let mut members = self.source(source)?.map(|set| range.members(set)).unwrap_or_default();
        if is_reversed {
            members.reverse();
        }
        let mut result = Members::new(SortedSet);
        limited(members, options)?.for_each(|(score, member)| result.set(&member, score.number()));
        self.store_members(target, result)
    }
}

impl<'a> Range<'a> {
    /// An end that opens with `(` is left out.
    fn of_scores(lowest: &[u8], highest: &[u8]) -> Option<Self> {
        let end = |word: &[u8], inwards: fn(f64) -> f64| match word {
            [b'(', number @ ..] => float(number).map(inwards),
            number => float(number),
        };
        Some(Self::Scores(end(lowest, f64::next_up)?, end(highest, f64::next_down)?))
    }

    fn of_names(lowest: &'a [u8], highest: &'a [u8]) -> Option<Self> {
        let end = |word: &'a [u8]| match word {
            b"-" | b"+" => Some(Bound::Unbounded),
            [b'(', name @ ..] => Some(Bound::Excluded(name)),
            [b'[', name @ ..] => Some(Bound::Included(name)),
            _ => None,
        };
        let names = Self::Names(end(lowest)?, end(highest)?);
        Some(if lowest == b"+" || highest == b"-" { Self::Nothing } else { names })
    }

    fn members(&self, set: &Members) -> Vec<Member> {
        match *self {
            Self::Ranks(first, last) => set.by_rank(first, last),
            Self::Scores(lowest, highest) => set.by_score(lowest, highest),
            Self::Names(lowest, highest) => set.by_name(lowest, highest),
            Self::Nothing => Vec::new(),
        }
    }
}
