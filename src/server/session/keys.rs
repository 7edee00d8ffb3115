//! Commands on keys of any type, and on whole databases.

use glob::Pattern;

use super::reply::{Answer, Reply, lowercase};
use super::values::Node;
use super::{Lookup, Session};
use crate::keyspace::{Cause, Keyspace, Target};
use crate::model::Since;
use crate::request::command::{Call, Refusal, Word, flush_mode, integer};
use crate::units::{Db, Key};

/// Before it, SELECT has a message of its own for a word that is no number.
const COMMON_INTEGER_ERROR: Since = Since::redis(6, 2);

impl Session {
    /// DEL and UNLINK.
    pub(super) fn del(&mut self, call: Call) -> Answer {
        let cause = if call.name == "unlink" { Cause::Unlinked } else { Cause::Deleted };
        let targets: Vec<Target> = call.args.iter().map(|name| self.target(name)).collect();
        Reply::count(targets.into_iter().filter(|&target| self.server.current_store().delete(target, cause)).count())
    }

    pub(super) fn exists(&mut self, call: Call) -> Answer {
        Reply::count(call.args.iter().filter(|name| self.find(name, Lookup::Peek).is_some()).count())
    }

    pub(super) fn select(&mut self, call: Call) -> Answer {
        let number = integer(&call.args[0]).map_err(|error| {
            if call.release.has(COMMON_INTEGER_ERROR) { error } else { Refusal::new("invalid DB index") }
        })?;
        let db = u16::try_from(number).ok().filter(|&db| db < self.server.store.settings.databases);
        self.selected[self.node as usize] = Db(db.ok_or_else(|| Reply::error("DB index is out of range"))?);
        Reply::ok()
    }

    /// Stale keys count.
    pub(super) fn dbsize(&mut self, _: Call) -> Answer {
        Reply::count(self.keyspace().database(self.db()).main.keys())
    }

    /// FLUSHDB and FLUSHALL.
    pub(super) fn flush(&mut self, call: Call) -> Answer {
        let mode = flush_mode(&call)?;
        let databases = if call.name == "flushall" { self.keyspace().in_use().to_vec() } else { vec![self.db()] };
        databases.into_iter().for_each(|db| self.server.current_store().flush(db, mode));
        Reply::ok()
    }

    pub(super) fn scan(&mut self, call: Call) -> Answer {
        let cursor = lowercase(&call.args[0]).parse().map_err(|_| Reply::error("invalid cursor"))?;
        let (count, pattern) = parse_scan_options(&call.args[1..])?;
        let (db, now, node, values) = (self.db(), self.now(), self.node, &self.values);
        let matching_name = |key: Key| {
            let name = &values.get(key, node)?.name;
            pattern
                .as_ref()
                .is_none_or(|pattern| pattern.matches(&String::from_utf8_lossy(name)))
                .then(|| Reply::Bulk(name.clone()))
        };
        let mut names = Vec::new();
        let next = match &self.server.store.listeners.replica {
            Some(replica) if node == Node::Replica => {
                let mut positions = Vec::new();
                let next = replica.keyspace.database(db).scan(cursor, count, &mut positions);
                let keys = positions.into_iter().map(|position| replica.keyspace.key(Target { db, position }));
                names.extend(keys.filter(|&key| replica.look_up(key, now).is_some()).filter_map(matching_name));
                next
            }
            _ => self.server.current_store().scan(
                db,
                cursor,
                count,
                |key| matching_name(key).is_some(),
                |key| names.extend(matching_name(key)),
            ),
        };
        Ok(Reply::Array(vec![Reply::text(next), Reply::Array(names)]))
    }

    /// Of the node being asked.
    pub(super) fn keyspace(&self) -> &Keyspace {
        let store = &self.server.store;
        store
            .listeners
            .replica
            .as_ref()
            .filter(|_| self.node == Node::Replica)
            .map_or(&store.keyspace, |replica| &replica.keyspace)
    }
}

fn parse_scan_options(words: &[Word]) -> Result<(u64, Option<Pattern>), Reply> {
    let (mut count, mut pattern) = (10, None);
    for option in words.chunks(2) {
        match (lowercase(&option[0]).as_str(), option.get(1)) {
            ("count", Some(word)) => {
                count = u64::try_from(integer(word)?).ok().filter(|&count| count > 0).ok_or_else(Refusal::syntax)?
            }
            ("match", Some(word)) => {
                // The crate spells a negated class with `!`, and gives `**` a meaning of its own.
                let mut glob: Vec<char> = String::from_utf8_lossy(word).replace("[^", "[!").chars().collect();
                glob.dedup_by(|next, last| *next == '*' && *last == '*');
                pattern = Some(Pattern::new(&String::from_iter(glob)).map_err(|error| Reply::error(error.msg))?);
            }
            _ => return Err(Refusal::syntax().into()),
        }
    }
    Ok((count, pattern))
}
