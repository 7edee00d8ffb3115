//! Commands on keys of any type, and on whole databases.

use glob::Pattern;

use super::Session;
use super::dispatch::Call;
use super::reply::{Answer, Reply, integer, lowercase};
use crate::keyspace::{Cause, Keyspace, Target};
use crate::units::{Db, Key};

impl Session {
    /// DEL and UNLINK.
    pub(super) fn del(&mut self, call: Call) -> Answer {
        let cause = if call.name == "unlink" { Cause::Unlinked } else { Cause::Deleted };
        let targets: Vec<Target> = call.args.iter().map(|name| self.target(name)).collect();
        Reply::count(targets.into_iter().filter(|&target| self.server.current_store().delete(target, cause)).count())
    }

    pub(super) fn exists(&mut self, call: Call) -> Answer {
        Reply::count(call.args.iter().filter(|name| self.find(name, false).is_some()).count())
    }

    pub(super) fn select(&mut self, call: Call) -> Answer {
        let number = integer(&call.args[0])
            .map_err(|error| if self.rules().has_6_2_commands { error } else { Reply::error("invalid DB index") })?;
        let db = u16::try_from(number).ok().filter(|&db| db < self.server.store.settings.databases);
        self.selected[usize::from(self.on_replica)] = Db(db.ok_or_else(|| Reply::error("DB index is out of range"))?);
        Reply::ok()
    }

    /// Stale keys count.
    pub(super) fn dbsize(&mut self, _: Call) -> Answer {
        Reply::count(self.keyspace().database(self.db()).main.keys())
    }

    /// FLUSHDB and FLUSHALL.
    pub(super) fn flush(&mut self, call: Call) -> Answer {
        let is_mode = |word: &str| word == "async" || word == "sync" && self.rules().has_6_2_commands;
        if call.args.len() > 1 || !call.args.iter().all(|word| is_mode(&lowercase(word))) {
            return Err(Reply::syntax_error());
        }
        let databases = if call.name == "flushall" { self.keyspace().in_use().to_vec() } else { vec![self.db()] };
        databases.into_iter().for_each(|db| self.server.current_store().flush(db));
        Reply::ok()
    }

    pub(super) fn scan(&mut self, call: Call) -> Answer {
        let cursor = lowercase(&call.args[0]).parse().map_err(|_| Reply::error("invalid cursor"))?;
        let (count, pattern) = parse_scan_options(&call.args[1..])?;
        let (db, now, on_replica, values) = (self.db(), self.now(), self.on_replica, &self.values);
        let matching_name = |key: Key| {
            let name = &values.get(key, on_replica)?.name;
            pattern
                .as_ref()
                .is_none_or(|pattern| pattern.matches(&String::from_utf8_lossy(name)))
                .then(|| Reply::Bulk(name.clone()))
        };
        let mut names = Vec::new();
        let next = match &self.server.store.listeners.replica {
            Some(replica) if on_replica => {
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
            .filter(|_| self.on_replica)
            .map_or(&store.keyspace, |replica| &replica.keyspace)
    }
}

fn parse_scan_options(words: &[Vec<u8>]) -> Result<(u64, Option<Pattern>), Reply> {
    let (mut count, mut pattern) = (10, None);
    for option in words.chunks(2) {
        match (lowercase(&option[0]).as_str(), option.get(1)) {
            ("count", Some(word)) => {
                count = u64::try_from(integer(word)?).ok().filter(|&count| count > 0).ok_or_else(Reply::syntax_error)?
            }
            ("match", Some(word)) => {
                // The crate spells a negated class with `!`, and gives `**` a meaning of its own.
                let mut glob: Vec<char> = String::from_utf8_lossy(word).replace("[^", "[!").chars().collect();
                glob.dedup_by(|next, last| *next == '*' && *last == '*');
                pattern = Some(Pattern::new(&String::from_iter(glob)).map_err(|error| Reply::error(error.msg))?);
            }
            _ => return Err(Reply::syntax_error()),
        }
    }
    Ok((count, pattern))
}
