//! The commands that applications send.

use std::collections::BTreeMap;
use std::ops::Range;

use super::database::Entry;
use super::{SimulatedServer, Statistics};
use crate::units::{Bytes, Nanos};

/// What an element takes beside its own bytes: packed, and in a hash table.
const PACKED: u64 = 4;
const HASHED: u64 = 40;
/// What a script takes beside its text.
const SCRIPT: u64 = 100;
/// Leaves room to push at either end of a list.
const MIDDLE: u64 = 1 << 62;

fn size(word: &str) -> u64 {
    word.strip_prefix('*').and_then(|size| size.parse().ok()).unwrap_or(word.len() as u64)
}

fn number(word: &str) -> u64 {
    word.parse().unwrap_or_else(|_| panic!("`{word}` is not a number"))
}

impl SimulatedServer {
    /// Runs a command such as `SET page:7 *200 EX 5`, in which `*200` stands for 200 bytes that no other word has.
    /// False for a miss or a refusal. MONITOR is a client that never reads, until CLIENT KILL.
    pub(crate) fn send(&mut self, line: &str) -> bool {
        let words: Vec<&str> = line.split(' ').collect();
        let (command, arguments) = (words[0].to_ascii_lowercase(), &words[1..]);
        let bytes: u64 = words.iter().map(|word| size(word) + 8).sum();
        self.statistics.input_bytes += bytes;
        self.client_buffers += if self.has_stalled_monitor { bytes } else { 0 };
        let takes_memory = ["set", "append", "lpush", "rpush", "sadd", "hset", "zadd", "xadd"].contains(&&*command);
        if !self.make_room() && takes_memory {
            *self.statistics.errors.entry("OOM").or_default() += 1;
            return false;
        }
        self.count_call(&command, Nanos::from_micros(1));
        match (&*command, arguments) {
            ("select", [db]) => self.selected = number(db) as u16,
            ("config", ["SET", name, value]) => self.configure(name, value),
            ("config", ["RESETSTAT"]) => self.statistics = Statistics::default(),
            ("debug", ["RESTART"]) => (self.statistics, self.started) = (Statistics::default(), self.now),
            ("flushall", []) => self.databases.clear(),
            ("script", ["LOAD", text]) => {
                (self.scripts.keys, self.scripts.bytes) =
                    (self.scripts.keys + 1, self.scripts.bytes + size(text) + SCRIPT);
            }
            ("monitor", []) => self.has_stalled_monitor = true,
            ("client", ["KILL"]) => (self.has_stalled_monitor, self.client_buffers) = (false, 0),
            ("subscribe", [channel]) => drop(self.channels.insert((*channel).to_owned())),
            ("psubscribe", [_]) => self.patterns += 1,
            (_, [name, rest @ ..]) => return self.use_key(&command, name, rest),
            _ => panic!("`{line}` is not simulated"),
        }
        true
    }

    pub(crate) fn send_each(&mut self, numbers: Range<u64>, line: impl Fn(u64) -> String) {
        for number in numbers {
            self.send(&line(number));
        }
    }

    fn configure(&mut self, name: &str, value: &str) {
        match name {
            "hz" => self.hz = number(value),
            "maxmemory" => self.maxmemory = value.parse::<Bytes>().unwrap().0,
            _ => drop(self.settings.insert(name.to_owned(), value.to_owned())),
        }
    }

    fn use_key(&mut self, command: &str, name: &str, arguments: &[&str]) -> bool {
        let (db, place, now) = (self.selected, self.place(name.as_bytes()), self.now);
        if matches!(command, "get" | "hget") {
            let is_hit = self.look_up(db, place);
            let entry = self.database(db).keys.get_mut(&place).filter(|_| is_hit);
            entry.into_iter().for_each(|entry| (entry.used_at, entry.uses) = (now, entry.uses + 1));
            return is_hit;
        }
        self.is_live(db, place);
        let kind = match command {
            "set" | "append" => Some("string"),
            "lpush" | "rpush" => Some("list"),
            "sadd" => Some("set"),
            "hset" => Some("hash"),
            "zadd" => Some("zset"),
            "xadd" => Some("stream"),
            _ => None,
        };
        let new = |kind| Entry {
            name: name.as_bytes().into(),
            kind,
            value_bytes: 0,
            elements: BTreeMap::new(),
            deadline: None,
            used_at: now,
            uses: 0,
        };
        let old = self.database(db).remove(place).filter(|_| command != "set");
        let Some(mut entry) = old.or_else(|| kind.map(new)) else { return false };
        (entry.used_at, entry.uses) = (now, entry.uses + 1);
        self.change(&mut entry, command, arguments);
        if command != "del" && (matches!(entry.kind, "string" | "stream") || !entry.elements.is_empty()) {
            self.database(db).insert(place, entry);
        }
        true
    }

    fn change(&mut self, entry: &mut Entry, command: &str, arguments: &[&str]) {
        let now = self.now;
        let after = |unit: Nanos, amount: &str| Some(now + unit * number(amount));
        let (second, milli) = (Nanos::from_secs(1), Nanos::from_millis(1));
        match (command, arguments) {
            ("set", [value, ttl @ ..]) => {
                entry.value_bytes = size(value).next_multiple_of(8);
                entry.deadline = match ttl {
                    [] => None,
                    [unit, amount] => after(if *unit == "PX" { milli } else { second }, amount),
                    _ => panic!("SET takes only EX or PX"),
                };
            }
            ("append", [value]) => entry.value_bytes += size(value),
            ("expire", [amount]) => entry.deadline = after(second, amount),
            ("pexpire", [amount]) => entry.deadline = after(milli, amount),
            ("persist", []) => entry.deadline = None,
            ("del", []) => {}
            ("lpush" | "rpush", values) => values.iter().for_each(|it| entry.push(command == "lpush", size(it))),
            ("lpop", []) => entry.take(entry.elements.keys().next().copied()),
            ("rpop", []) => entry.take(entry.elements.keys().next_back().copied()),
            ("ltrim", ["0", last]) => entry.trim(number(last) + 1, false),
            ("xadd", ["MAXLEN", most, "*", fields @ ..]) => {
                entry.push(false, fields.iter().map(|it| size(it)).sum());
                entry.trim(number(most), true);
            }
            ("xadd", ["*", fields @ ..]) => entry.push(false, fields.iter().map(|it| size(it)).sum()),
            ("xtrim", ["MAXLEN", most]) => entry.trim(number(most), true),
            ("sadd", members) => members.iter().for_each(|it| entry.put(self.member(it), size(it) + HASHED)),
            ("hset" | "zadd", pairs) => pairs.chunks(2).for_each(|pair| {
                entry.put(self.member(pair[usize::from(command == "zadd")]), size(pair[0]) + size(pair[1]) + HASHED);
            }),
            ("srem" | "hdel" | "zrem", members) => members.iter().for_each(|it| entry.take(Some(self.member(it)))),
            _ => panic!("`{command}` with {arguments:?} is not simulated"),
        }
    }

    fn member(&mut self, word: &str) -> u64 {
        if word.starts_with('*') { self.random.u64() } else { self.place(word.as_bytes()) }
    }
}

impl Entry {
    fn put(&mut self, member: u64, bytes: u64) {
        self.value_bytes += bytes;
        self.value_bytes -= self.elements.insert(member, bytes as u32).map_or(0, u64::from);
    }

    fn take(&mut self, member: Option<u64>) {
        self.value_bytes -= member.and_then(|member| self.elements.remove(&member)).map_or(0, u64::from);
    }

    fn push(&mut self, at_front: bool, bytes: u64) {
        let mut places = self.elements.keys();
        let place = if at_front { places.next().map(|it| it - 1) } else { places.next_back().map(|it| it + 1) };
        self.put(place.unwrap_or(MIDDLE), bytes + PACKED);
    }

    fn trim(&mut self, most: u64, from_front: bool) {
        while self.elements.len() as u64 > most {
            let mut places = self.elements.keys().copied();
            let place = if from_front { places.next() } else { places.next_back() };
            self.take(place);
        }
    }
}
