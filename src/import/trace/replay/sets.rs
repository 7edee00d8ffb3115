//! Commands on sets, and the unions, intersections and differences that sets and sorted sets share.

use super::arguments::{count, float};
use super::{Missing, REFUSED, Replay, Sent, UNMODELLED, UNSEEN};
use crate::import::trace::shadow::{Content, End, Members};
use crate::model::CollectionKind;
use crate::request::command::{Word, is_option};
use crate::request::{Expiry, Op};

/// The score of every member of a set, as ZUNIONSTORE takes it.
const SET_SCORE: f64 = 1.0;

impl<'a> Replay<'a> {
    pub(super) fn set_command(&mut self) -> Sent<'a> {
        let (name, rest) = self.call.args.split_first().ok_or(REFUSED)?;
        let kind = CollectionKind::Set;
        match self.call.name {
            "sadd" => self
                .change_members(kind, name, Missing::Create, |set| rest.iter().for_each(|it| set.set(it, SET_SCORE))),
            "srem" => {
                self.change_members(kind, name, Missing::Leave, |set| rest.iter().for_each(|it| _ = set.remove(it)))
            }
            "spop" => {
                // The log does not show which members the server picked.
                let count = rest.first().map_or(Ok(1), |word| count(word))?;
                self.change_members(kind, name, Missing::Leave, |set| set.remove_all(set.at_end(End::First, count)))
            }
            "smove" if *name == rest[0] => self.look_up(name),
            "smove" => {
                self.holds_a(kind, &rest[0])?;
                let mut is_member = self.holds_a(kind, name)?;
                self.change_members(kind, name, Missing::Leave, |set| is_member = set.remove(&rest[1]))?;
                if !is_member {
                    return Ok(());
                }
                self.change_members(kind, &rest[0], Missing::Create, |set| set.set(&rest[1], SET_SCORE))
            }
            "sunionstore" | "sinterstore" | "sdiffstore" => self.store_combined(kind, rest, &[]),
            _ => Err(UNMODELLED),
        }
    }

    pub(super) fn change_members(
        &mut self,
        kind: CollectionKind,
        name: &[u8],
        missing: Missing,
        change: impl FnOnce(&mut Members),
    ) -> Sent<'a> {
        let change_content = |content: &mut Content| {
            let Content::Members(members) = content else { return None };
            change(members);
            Some(())
        };
        self.change(kind, name, missing, change_content).map(drop)
    }

    /// The set or sorted set that a STORE command reads, if the key exists.
    pub(super) fn source(&mut self, name: &[u8]) -> Sent<'a, Option<&Members>> {
        match self.live(name).map(|held| &held.content) {
            None => Ok(None),
            Some(Content::Members(members)) => Ok(Some(members)),
            Some(Content::Sized(_)) => Err(UNSEEN),
            Some(_) => Err(REFUSED),
        }
    }

    pub(super) fn store_members(&mut self, name: &[u8], members: Members) -> Sent<'a> {
        self.store(name, Op::Set, Content::Members(members.into()), Expiry::Never)
    }

    /// Stores under the first argument the union, intersection or difference that the command's name asks for.
    pub(super) fn store_combined(&mut self, kind: CollectionKind, sources: &[Word], options: &[Word]) -> Sent<'a> {
        let (scoring, operation) = (Scoring::parse(options, sources.len()).ok_or(REFUSED)?, &self.call.name[1..]);
        let (mut result, none) = (Members::new(kind), Members::new(kind));
        for (index, name) in sources.iter().enumerate() {
            self.look_up(name)?;
            let source = self.source(name)?.unwrap_or(&none);
            if index == 0 || operation == "unionstore" {
                for (score, member) in source.iter() {
                    result.set(member, scoring.add(result.score(member), index, score.number()));
                }
                continue;
            }
            for (score, member) in std::mem::replace(&mut result, Members::new(kind)).iter() {
                match (operation, source.score(member)) {
                    ("interstore", Some(other)) => result.set(member, scoring.add(Some(score.number()), index, other)),
                    ("diffstore", None) => result.set(member, score.number()),
                    _ => {}
                }
            }
        }
        self.store_members(&self.call.args[0], result)
    }
}

/// WEIGHTS and AGGREGATE.
struct Scoring<'a> {
    weights: Vec<f64>,
    aggregate: &'a [u8],
}

impl<'a> Scoring<'a> {
    fn parse(mut options: &'a [Word], sources: usize) -> Option<Self> {
        let mut scoring = Self { weights: vec![1.0; sources], aggregate: b"sum" };
        while let [option, rest @ ..] = options {
            let operands;
            (operands, options) = rest.split_at_checked(if is_option(option, "weights") { sources } else { 1 })?;
            if is_option(option, "weights") {
                scoring.weights = operands.iter().map(|word| float(word)).collect::<Option<_>>()?;
            } else {
                scoring.aggregate = is_option(option, "aggregate").then_some(&operands[0])?;
            }
        }
        Some(scoring)
    }

    /// A member's score so far, with the one that it has in source number `index`.
    fn add(&self, so_far: Option<f64>, index: usize, score: f64) -> f64 {
        let weighted = self.weights[index] * if is_option(self.aggregate, "count") { 1.0 } else { score };
        let result = match so_far {
            Some(so_far) if is_option(self.aggregate, "min") => so_far.min(weighted),
            Some(so_far) if is_option(self.aggregate, "max") => so_far.max(weighted),
            _ => so_far.unwrap_or(0.0) + weighted,
        };
        if result.is_nan() { 0.0 } else { result }
    }
}
