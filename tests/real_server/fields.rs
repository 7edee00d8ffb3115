//! The same commands on hashes go to a simulated server and to a real one, and must get the same replies.
//!
//! No reply depends on speed. The cycle is off until a round ends, a short TTL is slept out at once, and any other is
//! minutes from the rest. A server without TTLs on fields must refuse those commands, and answer the plain ones.

use std::time::{Duration, Instant};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use ttlsim::{Nanos, Reply, Session, Workload};

use crate::real_pair::{RealPair, version};

const ROUNDS: usize = 8;
const STEPS: usize = 150;
const KEYS: [&str; 3] = ["x", "y", "z"];
const FIELDS: [&str; 4] = ["a", "b", "c", "d"];
const SHORT_TTL_MS: u64 = 3;
const CLOCK_SLACK_MS: i64 = 100_000;

/// Each build words these refusals in its own way.
const MALFORMED: [&str; 14] = [
    "HEXPIRE x 100 FIELDS 0 a",
    "HEXPIRE x 100 FIELDS 2 a",
    "HEXPIRE x 100 FIELDS 1 a b",
    "HEXPIRE x 100 FIELD 1 a",
    "HEXPIRE x 100 NX XX FIELDS 1 a",
    "HEXPIRE x 100 GT LT FIELDS 1 a",
    "HTTL x FIELDS 2 a",
    "HTTL x FIELDS one a",
    "HPERSIST x FIELDS 0 a",
    "HGETEX x EX 1 PX 1 FIELDS 1 a",
    "HGETEX x KEEPTTL FIELDS 1 a",
    "HSETEX x FNX FXX FIELDS 1 a 1",
    "HSETEX x FIELDS 2 a 1",
    "HGETDEL x FIELDS 2 a",
];

struct Commands {
    random: ChaCha8Rng,
    /// How many long TTLs have been given.
    given: u64,
    has_short_ttl: bool,
}

impl Commands {
    fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.below(words.len())]
    }

    /// One to three different fields, each followed by `after`, and their number.
    fn fields(&mut self, after: &str) -> (usize, String) {
        let (first, count) = (self.below(FIELDS.len()), 1 + self.below(3));
        (count, FIELDS.iter().cycle().skip(first).take(count).map(|field| format!(" {field}{after}")).collect())
    }

    /// A time, after the one of `names` (seconds, milliseconds, and the same from the epoch) that it is for.
    fn time(&mut self, names: [&'static str; 4]) -> (&'static str, u64) {
        self.given += 1;
        // No two alike, and in no order.
        let seconds = (1 + self.given * 7919 % 10_007) * 1000;
        match self.below(10) {
            0..4 => {
                self.has_short_ttl = true;
                (names[1], SHORT_TTL_MS)
            }
            4 => (names[self.below(4)], 0),
            5 => (names[2], 5_000_000_000 + seconds),
            6 => (names[3], 4_000_000_000_000 + seconds * 1000),
            7 => (names[1], seconds * 1000),
            _ => (names[0], seconds),
        }
    }

    fn option(&mut self, others: &[&'static str]) -> String {
        if self.below(3) == 0 {
            return self.pick(others).to_owned();
        }
        let (name, time) = self.time(["EX", "PX", "EXAT", "PXAT"]);
        format!("{name} {time}")
    }

    fn read(&mut self) -> String {
        let (key, field, (count, fields)) = (self.pick(&KEYS), self.pick(&FIELDS), self.fields(""));
        match self.below(5) {
            0 => format!("{} {key} {field}", self.pick(&["HGET", "HEXISTS", "HSTRLEN"])),
            1 => format!("HMGET {key}{fields}"),
            2 => format!("{} {key}", self.pick(&["HGETALL", "HKEYS", "HVALS", "HLEN", "EXISTS", "GET"])),
            _ => {
                format!("{} {key} FIELDS {count}{fields}", self.pick(&["HTTL", "HPTTL", "HEXPIRETIME", "HPEXPIRETIME"]))
            }
        }
    }

    fn write(&mut self) -> String {
        let (key, field, (count, fields)) = (self.pick(&KEYS), self.pick(&FIELDS), self.fields(""));
        // The long value turns a packed hash into a table.
        let value = format!(
            " {}",
            self.pick(&[
                "1",
                "22",
                "text",
                "7",
                concat!("long-", "0123456789012345678901234567890123456789012345678901234567890123")
            ])
        );
        let (pair_count, pairs) = self.fields(&value);
        match self.below(22) {
            0..5 => format!("HSET {key}{pairs}"),
            5 => format!("HSETNX {key} {field} 5"),
            6 => format!("HINCRBY {key} {field} 3"),
            7 => format!("HDEL {key}{fields}"),
            8..14 => {
                let (name, time) = self.time(["HEXPIRE", "HPEXPIRE", "HEXPIREAT", "HPEXPIREAT"]);
                format!(
                    "{name} {key} {time} {} FIELDS {count}{fields}",
                    self.pick(&["", "", "", "NX", "XX", "GT", "LT"])
                )
            }
            14 => format!("{} {key} FIELDS {count}{fields}", self.pick(&["HPERSIST", "HPERSIST", "HGETDEL"])),
            15 | 16 => format!("HGETEX {key} {} FIELDS {count}{fields}", self.option(&["", "PERSIST"])),
            17..20 => {
                let guard = self.pick(&["", "", "FNX", "FXX"]);
                format!("HSETEX {key} {guard} {} FIELDS {pair_count}{pairs}", self.option(&["", "KEEPTTL"]))
            }
            20 => format!("HRANDFIELD {key} 10"),
            _ => self
                .pick(&[
                    "SET z text",
                    "DEL z",
                    "DEL z",
                    "DEL y",
                    "HEXPIRE x -1 FIELDS 1 a",
                    "HEXPIRE x soon FIELDS 1 a",
                    "HSET x a 1 b",
                ])
                .to_owned(),
        }
    }
}

struct Duel {
    simulated: Session,
    real: RealPair,
    /// How far the real clock is ahead.
    offset_ms: i64,
    history: Vec<String>,
}

impl Duel {
    fn new(model: &str) -> Self {
        let workload = Workload::from_toml(&format!("[server]\nmodel = '{model}'\nhz = 100")).unwrap();
        let (simulated, real) = (Session::new(&workload).unwrap(), RealPair::start("hz 100"));
        let mut duel = Self { simulated, real, offset_ms: 0, history: Vec::new() };
        let [simulated, real] = duel.send("TIME").map(|reply| match reply {
            Reply::Array(parts) => text(&parts[0]).parse::<i64>().unwrap(),
            other => panic!("TIME gave {other:?}"),
        });
        duel.offset_ms = (real - simulated) * 1000;
        duel
    }

    fn send(&mut self, line: &str) -> [Reply; 2] {
        let words: Vec<&str> = line.split_whitespace().collect();
        let replies = match &words[..] {
            ["replica", words @ ..] => [self.simulated.execute_on_replica(words), self.real.execute_on_replica(words)],
            words => [self.simulated.execute(words), self.real.execute(words)],
        };
        self.history.push(format!("{line} -> {:?}", replies[1]));
        replies
    }

    fn check<T: PartialEq + std::fmt::Debug>(&self, [simulated, real]: [T; 2]) -> Result<(), String> {
        let history = self.history[self.history.len().saturating_sub(30)..].join("\n");
        if simulated == real { Ok(()) } else { Err(format!("{history}\nsimulated {simulated:?}, real {real:?}")) }
    }

    fn compare(&mut self, line: &str) -> Result<(), String> {
        let mut replies = self.send(line);
        let name = line.trim_start_matches("replica ").split(' ').next().unwrap();
        if let [Reply::Array(simulated), Reply::Array(real)] = &mut replies {
            if ["HGETALL", "HKEYS", "HVALS", "HRANDFIELD"].contains(&name) {
                simulated.sort_by_key(text);
                real.sort_by_key(text);
            }
            let per_unit = if name.starts_with("HP") { 1 } else { 1000 };
            for (ours, theirs) in
                simulated.iter_mut().zip(real).filter(|_| name.ends_with("TTL") || name.ends_with("TIME"))
            {
                if let (Reply::Integer(ours @ 0..), Reply::Integer(theirs @ 0..)) = (ours, theirs) {
                    // A deadline given from the epoch, and asked for as a TTL, differs by the clocks; and the reverse.
                    let apart = (*ours - *theirs).abs() * per_unit;
                    if apart.min((apart - self.offset_ms.abs()).abs()) < CLOCK_SLACK_MS {
                        *ours = *theirs;
                    }
                }
            }
        }
        self.check(replies)
    }

    fn expired_fields(&mut self) -> [i64; 2] {
        let counts = self.send("INFO stats").map(|reply| {
            let info = redis::InfoDict::new(&text(&reply));
            info.get("expired_subkeys").or(info.get("expired_fields")).unwrap_or(0)
        });
        self.history.pop();
        counts
    }

    fn sleep(&mut self, millis: u64) {
        self.simulated.sleep(Nanos::from_millis(millis));
        std::thread::sleep(Duration::from_millis(millis));
    }

    fn play_round(&mut self, commands: &mut Commands) -> Result<(), String> {
        self.compare("DEBUG SET-ACTIVE-EXPIRE 0")?;
        for _ in 0..STEPS {
            let line = match commands.below(12) {
                // Valkey 9.1 passes a whole HEXPIRE on, which revives on a replica the stale fields that the primary passed over.
                0 if !version().0.starts_with("valkey") => format!("replica {}", commands.read()),
                0..5 => commands.read(),
                _ => commands.write(),
            };
            self.compare(&line)?;
            if std::mem::take(&mut commands.has_short_ttl) {
                self.sleep(SHORT_TTL_MS + 2);
            }
            let counts = self.expired_fields();
            self.check(counts)?;
        }
        self.compare("DEBUG SET-ACTIVE-EXPIRE 1")?;
        self.simulated.sleep(Nanos::from_secs(1));
        let start = Instant::now();
        while matches!(self.expired_fields(), [ours, theirs] if ours > theirs) && start.elapsed().as_secs() < 10 {
            std::thread::sleep(Duration::from_millis(5));
        }
        let counts = self.expired_fields();
        self.check(counts)?;
        KEYS.iter().try_for_each(|key| self.compare(&format!("HLEN {key}")))
    }
}

fn text(reply: &Reply) -> String {
    let Reply::Bulk(bytes) = reply else { panic!("{reply:?} is not text") };
    String::from_utf8_lossy(bytes).into_owned()
}

fn duel(model: &str, seed: u64) -> Result<(), String> {
    let mut commands = Commands { random: ChaCha8Rng::seed_from_u64(seed), given: 0, has_short_ttl: false };
    let mut duel = Duel::new(model);
    (0..ROUNDS).try_for_each(|_| duel.play_round(&mut commands))
}

/// `TTLSIM_SEEDS` asks for a longer search.
#[test]
fn random_commands_on_fields_get_the_real_replies() {
    let seeds = std::env::var("TTLSIM_SEEDS").map_or(3, |count| count.parse().unwrap());
    (1..=seeds).try_for_each(|seed| duel(&version().0, seed)).unwrap_or_else(|difference| panic!("{difference}"));
}

#[test]
fn malformed_commands_on_fields_are_refused_by_both() {
    let mut duel = Duel::new(&version().0);
    duel.compare("HSET x a 1").unwrap();
    for line in MALFORMED {
        assert!(duel.send(line).iter().all(|reply| matches!(reply, Reply::Error(_))), "{line}");
    }
}

#[test]
fn another_versions_rules_for_fields_are_caught() {
    let other = if version().0.starts_with("valkey") { "redis-8.8" } else { "valkey-9.1" };
    assert!(duel(other, 1).is_err());
}
