//! The names and values of hashes' fields, which the engine never sees, on the primary and on the replica.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;

use super::values::Node;
use crate::request::FieldId;
use crate::request::command::Word;
use crate::units::{Key, Nanos};

#[derive(Debug, Clone)]
pub(super) struct Member {
    /// Rises with each new field, so it also gives their order.
    pub id: FieldId,
    pub value: Word,
    /// In Unix milliseconds. The engine cannot tell two far deadlines apart.
    pub deadline: Option<i64>,
}

pub(super) type Members = BTreeMap<Word, Member>;

#[derive(Debug, Default)]
pub(super) struct HashValues {
    nodes: [HashMap<Key, Members>; 2],
    in_flight: VecDeque<(Nanos, Key, Word, Option<Member>)>,
    last_id: u32,
}

impl HashValues {
    pub(super) fn members(&self, key: Key, node: Node) -> Option<&Members> {
        self.nodes[node as usize].get(&key)
    }

    pub(super) fn member(&self, key: Key, name: &[u8], node: Node) -> Option<&Member> {
        self.members(key, node)?.get(name)
    }

    /// The id of this field on the primary, or one that no field has.
    pub(super) fn id(&mut self, key: Key, name: &[u8]) -> FieldId {
        self.member(key, name, Node::Primary).map(|member| member.id).unwrap_or_else(|| {
            self.last_id = self.last_id.wrapping_add(1);
            FieldId(self.last_id)
        })
    }

    /// Changes the primary now and the replica at `arrival`.
    pub(super) fn set(&mut self, key: Key, name: Word, member: Option<Member>, arrival: Nanos) {
        self.in_flight.push_back((arrival, key, name.clone(), member.clone()));
        put(&mut self.nodes[Node::Primary as usize], key, name, member);
    }

    pub(super) fn apply_arrived(&mut self, now: Nanos) {
        let arrived = self.in_flight.iter().take_while(|(arrival, ..)| *arrival <= now).count();
        for (_, key, name, member) in self.in_flight.drain(..arrived) {
            put(&mut self.nodes[Node::Replica as usize], key, name, member);
        }
    }
}

fn put(hashes: &mut HashMap<Key, Members>, key: Key, name: Word, member: Option<Member>) {
    let members = hashes.entry(key).or_default();
    match member {
        Some(member) => members.insert(name, member),
        None => members.remove(&name),
    };
    if members.is_empty() {
        hashes.remove(&key);
    }
}
