//! A stream: a chain of nodes, each of which is freed only with its last entry, and what its consumer groups hold.

use std::collections::{BTreeMap, VecDeque};

use super::list::End;
use super::sizes::{PACK_HEADER, narrow, packed_integer, packed_word};
use crate::model::{Collection, CollectionKind, Packs, STREAM_NODE_BYTES};
use crate::request::command::Word;

/// The default of `stream-node-max-entries`.
const NODE_ENTRIES: u32 = 100;
/// A node opens with its counts of entries and fields.
const NODE_HEADER: u64 = PACK_HEADER + 8;
/// An entry's flags, sequence number and count of elements.
const ENTRY_HEADER: u64 = 6;
/// A group with one consumer, and an entry that is pending in both.
const GROUP_BYTES: u64 = 256;
const PENDING_BYTES: u64 = 72;
/// The log's clock is read a little after the one that made an entry's id.
const ID_SLACK_MILLIS: u64 = 2;

/// Unix milliseconds, and a sequence number.
pub(crate) type StreamId = (u64, u64);

#[derive(Debug, Clone, Default)]
pub(crate) struct Stream {
    nodes: VecDeque<Node>,
    len: u64,
    bytes: u64,
    last_id: StreamId,
    /// How many entries it has ever had.
    added: u64,
    groups: BTreeMap<Word, Group>,
}

#[derive(Debug, Clone)]
struct Node {
    first_id: StreamId,
    ids: VecDeque<StreamId>,
    /// These two take in the entries that have been deleted.
    entries: u32,
    bytes: u64,
    /// A digest of the first entry's field names, which later ones share if they can.
    names: u64,
}

#[derive(Debug, Clone, Copy)]
struct Group {
    /// How many of the entries ever added it has read.
    read: u64,
    pending: u64,
}

/// The sizes of one entry.
pub(crate) struct Entry {
    names: u64,
    name_bytes: u64,
    value_bytes: u64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Trim {
    pub to: TrimTo,
    /// With `~`, only whole nodes go, and no more entries than this.
    pub whole_nodes_up_to: Option<u64>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum TrimTo {
    Len(u64),
    Id(StreamId),
}

impl Entry {
    /// From fields and their values in turn.
    pub(crate) fn new(words: &[Word]) -> Self {
        let every_other = |first: usize| words.iter().skip(first).step_by(2);
        Self {
            names: every_other(0).fold(0, |seed, name| xxhash_rust::xxh3::xxh3_64_with_seed(name, seed)),
            name_bytes: every_other(0).map(|name| packed_word(name)).sum(),
            value_bytes: every_other(1).map(|value| packed_word(value)).sum(),
        }
    }
}

impl Stream {
    /// The id that `*` stands for at a time, or `TIME-*`.
    pub(crate) fn next_id(&self, millis: u64) -> StreamId {
        (millis, 0).max((self.last_id.0, self.last_id.1.saturating_add(1)))
    }

    /// An id that is not past the last one is refused.
    pub(crate) fn add(&mut self, id: StreamId, entry: &Entry) {
        if id <= self.last_id {
            return;
        }
        let size = entry.name_bytes + entry.value_bytes;
        if self.nodes.back().is_none_or(|node| node.entries >= NODE_ENTRIES || node.bytes + size >= STREAM_NODE_BYTES) {
            let bytes = NODE_HEADER + entry.name_bytes;
            self.nodes.push_back(Node { first_id: id, ids: VecDeque::new(), entries: 0, bytes, names: entry.names });
            self.bytes += bytes;
        }
        let Some(node) = self.nodes.back_mut() else { return };
        let time = packed_integer((id.0 - node.first_id.0) as i64);
        let bytes = ENTRY_HEADER + time + if node.names == entry.names { entry.value_bytes } else { size + 2 };
        node.ids.push_back(id);
        (node.entries, node.bytes) = (node.entries + 1, node.bytes + bytes);
        (self.len, self.added, self.bytes, self.last_id) = (self.len + 1, self.added + 1, self.bytes + bytes, id);
    }

    pub(crate) fn trim(&mut self, trim: Trim) {
        let mut allowed = trim.whole_nodes_up_to.unwrap_or(u64::MAX);
        while let Some(node) = self.nodes.front_mut() {
            let count = match trim.to {
                TrimTo::Len(len) => self.len.saturating_sub(len).min(node.ids.len() as u64),
                TrimTo::Id(least) => node.ids.partition_point(|&id| id < least) as u64,
            };
            let is_whole = count == node.ids.len() as u64;
            if count > allowed || !is_whole && trim.whole_nodes_up_to.is_some() {
                break;
            }
            node.ids.drain(..count as usize);
            (self.len, allowed) = (self.len - count, allowed - count);
            if !is_whole {
                break;
            }
            self.drop_node(0);
        }
    }

    /// Deletes the entry with this id, or else the first one that was added at nearly the same time.
    pub(crate) fn delete(&mut self, id: StreamId) {
        let earliest = (id.0.saturating_sub(ID_SLACK_MILLIS), 0);
        let found = self.first_from(id).filter(|&(.., found)| found == id).or_else(|| self.first_from(earliest));
        let Some((node, index, _)) = found.filter(|(.., found)| found.0.abs_diff(id.0) <= ID_SLACK_MILLIS) else {
            return;
        };
        self.nodes[node].ids.remove(index);
        self.len -= 1;
        if self.nodes[node].ids.is_empty() {
            self.drop_node(node);
        }
    }

    /// The node, the place in it and the id of the first entry from an id on.
    fn first_from(&self, least: StreamId) -> Option<(usize, usize, StreamId)> {
        let node = self.nodes.partition_point(|node| node.ids.back().is_some_and(|&last| last < least));
        let ids = &self.nodes.get(node)?.ids;
        let index = ids.partition_point(|&id| id < least);
        Some((node, index, *ids.get(index)?))
    }

    fn drop_node(&mut self, index: usize) {
        self.bytes -= self.nodes.remove(index).map_or(0, |node| node.bytes);
    }

    /// A new group starts before the first entry, or after the last.
    pub(crate) fn add_group(&mut self, name: &[u8], start: End) {
        let read = if start == End::First { 0 } else { self.added };
        self.groups.entry(name.to_vec()).or_insert(Group { read, pending: 0 });
    }

    pub(crate) fn remove_group(&mut self, name: &[u8]) {
        self.groups.remove(name);
    }

    /// A group that is older than the log is taken to have read all that came before the log.
    pub(crate) fn unread(&self, group: &[u8]) -> u64 {
        (self.added - self.groups.get(group).map_or(0, |group| group.read)).min(self.len)
    }

    /// Hands a group up to `count` entries that it has not read, which are then pending. Returns how many.
    pub(crate) fn deliver(&mut self, name: &[u8], count: u64) -> u64 {
        let unread = self.unread(name);
        let group = self.groups.entry(name.to_vec()).or_insert(Group { read: 0, pending: 0 });
        let delivered = unread.min(count);
        *group = Group { read: self.added - unread + delivered, pending: group.pending + delivered };
        delivered
    }

    pub(crate) fn acknowledge(&mut self, name: &[u8], count: u64) {
        if let Some(group) = self.groups.get_mut(name) {
            group.pending = group.pending.saturating_sub(count);
        }
    }

    pub(super) fn collection(&self) -> Collection {
        let mut packs = Packs::default();
        if let Some(newest) = self.nodes.back() {
            let older = self.nodes.len() as u64 - 1;
            packs.add(older, ((self.bytes - newest.bytes) / older.max(1)).max(1));
            packs.add(1, newest.bytes);
        }
        let groups = self.groups.values().map(|group| GROUP_BYTES + group.pending * PENDING_BYTES).sum();
        Collection::encoded(CollectionKind::Stream, narrow(self.len), packs.encoding(CollectionKind::Stream, groups))
    }
}
