//! The commands that the probe sends, each at about the cost that Redis 7.2 has for it.

use redis::Value;

use super::SimulatedServer;
use super::database::Entry;
use crate::units::Nanos;

const A_QUERY: Nanos = Nanos(700);
const AN_INFO: Nanos = Nanos::from_micros(20);
const PASSING_A_KEY: Nanos = Nanos(500);
const LOOKING_A_KEY_UP: Nanos = Nanos(1000);

fn text(text: impl Into<Vec<u8>>) -> Value {
    Value::BulkString(text.into())
}

fn number(word: &[u8]) -> u64 {
    str::from_utf8(word).unwrap().parse().unwrap()
}

fn reply_bytes(reply: &Value) -> u64 {
    match reply {
        Value::BulkString(text) => text.len() as u64 + 7,
        Value::Array(replies) => replies.iter().map(reply_bytes).sum(),
        _ => 6,
    }
}

impl SimulatedServer {
    pub(super) fn answer(&mut self, words: &[&[u8]]) -> Value {
        let word = |index: usize| String::from_utf8_lossy(words[index]).to_lowercase();
        let (mut command, start) = (word(0), self.now);
        if let Some(code) = self.refused.get(&*command) {
            return self.error(code);
        }
        self.make_room();
        let reply = self.run(&command, &words[1..]);
        if ["config", "memory", "object", "pubsub"].contains(&&*command) {
            command = format!("{command}|{}", word(1));
        }
        self.now += A_QUERY;
        self.probe_time += self.now - start;
        self.count_call(&command, self.now - start);
        self.reply_bytes += reply_bytes(&reply);
        reply
    }

    fn error(&mut self, code: &'static str) -> Value {
        *self.statistics.errors.entry(code).or_default() += 1;
        redis::parse_redis_value(format!("-{code} refused\r\n").as_bytes()).unwrap()
    }

    fn run(&mut self, command: &str, arguments: &[&[u8]]) -> Value {
        let now = self.now;
        let counts_uses = self.policy().ends_with("lfu");
        match (command, arguments) {
            ("info", [section]) => {
                self.now += AN_INFO;
                text(self.info(str::from_utf8(section).unwrap()))
            }
            ("config", [b"GET", name]) => {
                let value = match *name {
                    b"hz" => Some(self.hz.to_string()),
                    b"maxmemory" => Some(self.maxmemory.to_string()),
                    name => self.settings.get(str::from_utf8(name).unwrap()).cloned(),
                };
                Value::Array(value.into_iter().flat_map(|value| [text(*name), text(value)]).collect())
            }
            ("select", [db]) if number(db) < number(self.settings["databases"].as_bytes()) => {
                self.probed = number(db) as u16;
                Value::Okay
            }
            ("scan", [cursor, b"COUNT", count, filter @ ..]) => self.scan(number(cursor), number(count), filter),
            ("type", [name]) => text(self.peek(name).map_or("none", |entry| entry.kind)),
            ("pttl", [name]) => Value::Int(
                self.peek(name)
                    .map_or(-2, |entry| entry.deadline.map_or(-1, |deadline| (deadline - now).whole_millis().0 as i64)),
            ),
            ("object", [b"IDLETIME", name]) if !counts_uses => self
                .peek(name)
                .map_or(Value::Nil, |entry| Value::Int(now.as_secs_f64() as i64 - entry.used_at.as_secs_f64() as i64)),
            ("object", [b"FREQ", name]) if counts_uses => {
                // A counter starts at 5, and each step takes ten more uses than the one before.
                let counter = |entry: &Entry| (5 + (entry.uses / 5).isqrt()).min(255) as i64;
                self.peek(name).map_or(Value::Nil, |entry| Value::Int(counter(entry)))
            }
            ("memory", [b"USAGE", name, samples @ ..]) => {
                let (place, samples) = (self.place(name), samples.last().map_or(5, |it| number(it) as usize));
                let entry = self.database(self.probed).keys.get(&place);
                entry.map_or(Value::Nil, |entry| Value::Int(entry.sampled_usage(samples) as i64))
            }
            ("pubsub", [b"NUMSUB", channels @ ..]) => {
                let subscribers = |name: &[u8]| i64::from(self.channels.contains(str::from_utf8(name).unwrap()));
                Value::Array(channels.iter().flat_map(|name| [text(*name), Value::Int(subscribers(name))]).collect())
            }
            _ => self.error("ERR"),
        }
    }

    fn peek(&mut self, name: &[u8]) -> Option<&Entry> {
        let place = self.place(name);
        self.look_up(self.probed, place).then(|| &self.databases[&self.probed].keys[&place])
    }

    fn scan(&mut self, cursor: u64, count: u64, filter: &[&[u8]]) -> Value {
        let db = self.probed;
        let (places, next) = self.database(db).scan(cursor, count);
        let mut names = Vec::new();
        for place in places {
            self.now += PASSING_A_KEY;
            let entry = &self.databases[&db].keys[&place];
            if matches!(filter, [b"MATCH", pattern] if !matches(pattern, &entry.name)) {
                continue;
            }
            self.now += LOOKING_A_KEY_UP;
            let (name, kind) = (entry.name.to_vec(), entry.kind);
            let is_listed = match filter {
                [b"TYPE", wanted] => self.look_up(db, place) && *wanted == kind.as_bytes(),
                _ => self.is_live(db, place),
            };
            names.extend(is_listed.then(|| text(name)));
        }
        Value::Array(vec![text(next.to_string()), Value::Array(names)])
    }
}

impl Entry {
    /// MEMORY USAGE takes a collection's first few elements to stand for all.
    fn sampled_usage(&self, samples: usize) -> u64 {
        let (length, first) = (self.elements.len(), self.elements.values().take(samples));
        if length <= samples {
            return self.usage();
        }
        self.usage() - self.value_bytes
            + first.map(|&bytes| u64::from(bytes)).sum::<u64>() * length as u64 / samples as u64
    }
}

/// A glob pattern, but for ranges in a class.
pub(in crate::observe) fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([b'*'], _) | ([], []) => true,
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| matches(rest, &name[skipped..])),
        ([b'[', class @ ..], [byte, name @ ..]) => {
            let is_negated = class[0] == b'^';
            let (mut class, mut is_in) = (&class[usize::from(is_negated)..], false);
            while class[0] != b']' {
                class = &class[usize::from(class[0] == b'\\')..];
                (is_in, class) = (is_in || class[0] == *byte, &class[1..]);
            }
            is_in != is_negated && matches(&class[1..], name)
        }
        ([b'?', rest @ ..], [_, name @ ..]) => matches(rest, name),
        ([b'\\', wanted, rest @ ..] | [wanted, rest @ ..], [byte, name @ ..]) => wanted == byte && matches(rest, name),
        _ => false,
    }
}
