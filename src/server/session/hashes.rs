//! The plain commands on hashes, and the steps that all commands on fields share.

use super::hash_values::Member;
use super::reply::{Answer, Reply};
use super::values::Node;
use super::{Lookup, Session};
use crate::model::{FieldSizes, StaleAccess, Value};
use crate::request::command::{Call, Refusal, When, Word, integer, is_option};
use crate::server::store::OpenHash;
use crate::units::{FamilyId, Key, Nanos};

/// The most fields that HRANDFIELD repeats.
const MOST_PICKS: u64 = 1_000_000;

pub(super) fn wrong_type() -> Reply {
    Reply::Error("WRONGTYPE Operation against a key holding the wrong kind of value".to_owned())
}

fn size(word: &[u8]) -> u32 {
    u32::try_from(word.len()).unwrap_or(u32::MAX)
}

impl Session {
    /// HSET and HMSET.
    pub(super) fn hset(&mut self, call: Call) -> Answer {
        if call.args.len().is_multiple_of(2) {
            return Err(Refusal::arity(call.name).into());
        }
        self.change_hash(&call.args[0], |session, hash| {
            let pairs = call.args[1..].chunks(2);
            let new = pairs.filter(|pair| session.write_field(hash, &pair[0], &pair[1], When::NEVER)).count();
            if call.name == "hmset" { Reply::ok() } else { Reply::count(new) }
        })
    }

    pub(super) fn hsetnx(&mut self, call: Call) -> Answer {
        let (field, value) = (&call.args[1], &call.args[2]);
        self.change_hash(&call.args[0], |session, hash| {
            Reply::count(
                session.read_field(hash, field).is_none() && session.write_field(hash, field, value, When::NEVER),
            )
        })
    }

    pub(super) fn hincrby(&mut self, call: Call) -> Answer {
        let (field, step) = (&call.args[1], integer(&call.args[2])?);
        self.change_hash(&call.args[0], |session, hash| {
            let old = session.read_field(hash, field).map_or(Some(0), |digits| Value::canonical_integer(&digits));
            let old = old.ok_or_else(|| Reply::error("hash value is not an integer"))?;
            let count = old.checked_add(step).ok_or_else(|| Reply::error("increment or decrement would overflow"))?;
            session.write_field(hash, field, count.to_string().as_bytes(), When::KEEP);
            Ok(Reply::Integer(count))
        })
    }

    pub(super) fn hdel(&mut self, call: Call) -> Answer {
        self.change_hash(&call.args[0], |session, hash| {
            Reply::count(call.args[1..].iter().filter(|field| session.delete_field(hash, field)).count())
        })
    }

    /// HGET, HMGET, HEXISTS and HSTRLEN.
    pub(super) fn hget(&mut self, call: Call) -> Answer {
        let (name, fields) = (&call.args[0], &call.args[1..]);
        let mut values: Vec<Option<Word>> = if self.node == Node::Replica || self.server.store.paused {
            let key = self.find_hash(name)?;
            fields.iter().map(|field| Some(self.live_member(key?, field)?.value.clone())).collect()
        } else {
            self.change_hash(name, |session, hash| Ok(fields.iter().map(|it| session.read_field(hash, it)).collect()))?
        };
        let reply = |value: Option<Word>| value.map_or(Reply::Nil, Reply::Bulk);
        match call.name {
            "hexists" => Reply::count(values[0].is_some()),
            "hstrlen" => Reply::count(values[0].as_ref().map_or(0, Vec::len)),
            "hget" => Ok(reply(values.remove(0))),
            _ => Ok(Reply::Array(values.into_iter().map(reply).collect())),
        }
    }

    /// Stale fields count.
    pub(super) fn hlen(&mut self, call: Call) -> Answer {
        let key = self.find_hash(&call.args[0])?;
        Reply::count(key.and_then(|key| self.hashes.members(key, self.node)).map_or(0, |members| members.len()))
    }

    /// HGETALL, HKEYS and HVALS. They hide stale fields, and leave them there.
    pub(super) fn hgetall(&mut self, call: Call) -> Answer {
        let parts = match call.name {
            "hkeys" => 0..1,
            "hvals" => 1..2,
            _ => 0..2,
        };
        let pairs = self.live_pairs(&call.args[0])?;
        Ok(Reply::Array(pairs.iter().flat_map(|pair| pair[parts.clone()].to_vec()).collect()))
    }

    /// Redis first expires all the hash's stale fields. A session picks the oldest, where a server picks at random.
    pub(super) fn hrandfield(&mut self, call: Call) -> Answer {
        let (count, parts) = match &call.args[1..] {
            [] => (None, 1),
            [count] => (Some(integer(count)?), 1),
            [count, option] if is_option(option, "withvalues") => (Some(integer(count)?), 2),
            _ => return Err(Refusal::syntax().into()),
        };
        if count.is_some_and(|count| count < 0 && count.unsigned_abs() > MOST_PICKS) {
            return Err(Reply::error(format!("over the limit of {MOST_PICKS} repeated fields")));
        }
        let store = &self.server.store;
        let expires =
            store.model.fields.stale_access == StaleAccess::Deletes && !store.paused && self.node == Node::Primary;
        if let Some(key) = self.find_hash(&call.args[0])?.filter(|_| expires) {
            self.server.current_store().reclaim_fields(key, u64::MAX);
            self.follow_log();
        }
        let pairs = self.live_pairs(&call.args[0])?;
        let Some(count) = count else { return Ok(pairs.first().map_or(Reply::Nil, |[name, _]| name.clone())) };
        let picks = if count < 0 { count.unsigned_abs() as usize } else { pairs.len().min(count as usize) };
        Ok(Reply::Array(pairs.iter().cycle().take(picks).flat_map(|pair| pair[..parts].to_vec()).collect()))
    }

    /// In the order in which they were added.
    fn live_pairs(&mut self, name: &[u8]) -> Result<Vec<[Reply; 2]>, Reply> {
        let members = self.find_hash(name)?.and_then(|key| self.hashes.members(key, self.node));
        let mut live: Vec<_> = members.into_iter().flatten().filter(|(_, member)| !self.hides(member)).collect();
        live.sort_by_key(|(_, member)| member.id);
        Ok(live.into_iter().map(|(name, member)| [name, &member.value].map(|word| Reply::Bulk(word.clone()))).collect())
    }

    /// The key, if the node being asked has it.
    pub(super) fn find_hash(&mut self, name: &[u8]) -> Result<Option<Key>, Reply> {
        let key = self.find(name, Lookup::Use).map(|_| self.key(name));
        self.follow_log();
        if key.is_some() && !self.is_hash(name) { Err(wrong_type()) } else { Ok(key) }
    }

    pub(super) fn is_hash(&self, name: &[u8]) -> bool {
        self.hashes.members(self.key(name), self.node).is_some()
    }

    fn hides(&self, member: &Member) -> bool {
        let checks = self.node == Node::Replica || self.server.store.checks_on_access();
        checks && member.deadline.is_some_and(|deadline| deadline < self.unix_millis())
    }

    /// Looks without the effects of the lazy check.
    pub(super) fn live_member(&self, key: Key, field: &[u8]) -> Option<&Member> {
        self.hashes.member(key, field, self.node).filter(|member| !self.hides(member))
    }

    /// Runs `work` on a hash of the primary, which is made if it is absent and gains a field.
    pub(super) fn change_hash<T>(
        &mut self,
        name: &[u8],
        work: impl FnOnce(&mut Self, &mut OpenHash) -> Result<T, Reply>,
    ) -> Result<T, Reply> {
        let (exists, target) = (self.find_hash(name)?.is_some(), self.target(name));
        self.server.learn(&self.catalog);
        let mut hash = self.server.current_store().open_hash(target, FamilyId(0), size(name)).ok_or_else(wrong_type)?;
        let result = work(self, &mut hash);
        self.server.current_store().close_hash(hash);
        if !exists {
            self.remember(name, |_| {});
        }
        result
    }

    /// With the lazy check.
    pub(super) fn read_field(&mut self, hash: &mut OpenHash, field: &[u8]) -> Option<Word> {
        let Member { id, value, .. } = self.hashes.member(hash.key, field, Node::Primary)?.clone();
        let found = self.server.current_store().read_field(hash, id);
        if self.server.store.stored_field(hash.key, id).is_none() {
            self.set_member(hash.key, field, None);
        }
        found.map(|_| value)
    }

    /// Says whether the field is new.
    pub(super) fn write_field(&mut self, hash: &mut OpenHash, field: &[u8], value: &[u8], when: When) -> bool {
        let (id, sizes) = (self.hashes.id(hash.key, field), FieldSizes { name: size(field), value: size(value) });
        let is_new = self.server.current_store().set_field(hash, id, sizes, when.expiry);
        let kept = self.hashes.member(hash.key, field, Node::Primary).and_then(|old| old.deadline);
        let member = self.server.store.stored_field(hash.key, id).map(|stored| Member {
            id,
            value: value.to_vec(),
            deadline: stored.deadline.and(when.unix_millis.or(kept)),
        });
        self.set_member(hash.key, field, member);
        is_new
    }

    pub(super) fn delete_field(&mut self, hash: &mut OpenHash, field: &[u8]) -> bool {
        let id = self.hashes.id(hash.key, field);
        let was_there = self.server.current_store().delete_field(hash, id);
        if was_there {
            self.set_member(hash.key, field, None);
        }
        was_there
    }

    pub(super) fn set_member(&mut self, key: Key, field: &[u8], member: Option<Member>) {
        self.hashes.set(key, field.to_vec(), member, self.now() + self.replication_delay());
    }

    /// The engine has changed this key. Forgets the fields that it no longer has, on the replica at `arrival`.
    pub(super) fn follow_fields(&mut self, key: Key, arrival: Nanos) {
        let (store, Some(members)) = (&self.server.store, self.hashes.members(key, Node::Primary)) else { return };
        if store.fields.get().map_or(0, |fields| fields.len(key)) != members.len() as u64 {
            let gone = members.iter().filter(|(_, member)| store.stored_field(key, member.id).is_none());
            for name in gone.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
                self.hashes.set(key, name, None, arrival);
            }
        }
    }
}
