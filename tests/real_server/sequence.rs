//! Seeded random commands whose replies do not depend on how fast they are played.
//!
//! Commands come in rounds with a sleep between them. A deadline is long past, or falls in the next sleep, or is hours
//! away and minutes from every other, so no command runs near one.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// A round must be played within this.
pub const SHORT_TTL_MS: i64 = 400;

const KEYS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const BAD_TIMES: [&str; 6] = ["soon", "1.5", "", "9223372036854775807", "9223372036854775", "-9223372036854775808"];

/// A word of a command. The two sides have different Unix clocks, so each spells absolute times for itself.
#[derive(Debug, Clone)]
pub enum Word {
    Text(String),
    /// This many milliseconds after the start of the round, in units of `per_unit` milliseconds.
    At {
        after_ms: i64,
        per_unit: i64,
    },
}

pub type Command = Vec<Word>;

#[derive(Debug, Clone)]
pub enum Step {
    Primary(Command),
    Replica(Command),
    /// MULTI, these, and EXEC.
    Transaction(Vec<Command>),
    /// A whole pass.
    Scan {
        on_replica: bool,
    },
}

pub fn command(text: &str) -> Command {
    text.split(' ').map(|word| Word::Text(word.to_owned())).collect()
}

pub struct Sequence {
    random: ChaCha8Rng,
    long_ttls: i64,
}

impl Sequence {
    pub fn new(seed: u64) -> Self {
        Self { random: ChaCha8Rng::seed_from_u64(seed), long_ttls: 0 }
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random.next_u32() as usize % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// It ends by setting deadlines and a watch for the sleep to pass over.
    pub fn round(&mut self, steps: usize) -> Vec<Step> {
        let mut round: Vec<Step> = (0..steps).map(|_| self.step()).collect();
        for _ in 0..6 {
            let key = self.pick(&KEYS);
            round.push(Step::Primary(command(&format!("SELECT {}", self.pick(&[0, 0, 3])))));
            round.push(Step::Primary(command(&format!("PSETEX {key} {SHORT_TTL_MS} 7"))));
        }
        round.push(Step::Primary(command(&format!("WATCH {}", self.pick(&KEYS)))));
        round
    }

    /// Steps that a pause of writes lets through.
    pub fn reads(&mut self, steps: usize) -> Vec<Step> {
        (0..steps).map(|_| self.read_step()).collect()
    }

    fn read_step(&mut self) -> Step {
        match self.below(12) {
            0 => Step::Scan { on_replica: self.below(2) == 0 },
            1..5 => Step::Replica(self.read()),
            _ => Step::Primary(self.read()),
        }
    }

    fn step(&mut self) -> Step {
        match self.below(20) {
            0..8 => self.read_step(),
            8 | 9 => Step::Transaction((0..self.below(4)).map(|_| self.write()).collect()),
            10 => Step::Primary(command(&format!("WATCH {}", self.pick(&KEYS)))),
            _ => Step::Primary(self.write()),
        }
    }

    fn read(&mut self) -> Command {
        let (key, other) = (self.pick(&KEYS), self.pick(&KEYS));
        command(&match self.below(10) {
            0 => format!("SELECT {}", self.pick(&[0, 0, 0, 3, 3, 16])),
            1 | 2 => "DBSIZE".to_owned(),
            3 => format!("EXISTS {key} {other}"),
            _ => format!("{} {key}", self.pick(&["GET", "GET", "get", "TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME"])),
        })
    }

    fn write(&mut self) -> Command {
        let (key, other, value) = (self.pick(&KEYS), self.pick(&KEYS), self.pick(&["1", "41", "text"]));
        match self.below(40) {
            0..12 => {
                let options = (0..self.below(4)).flat_map(|_| self.option(&["NX", "XX", "GET", "KEEPTTL"]));
                command(&format!("SET {key} {value}")).into_iter().chain(options).collect()
            }
            12..15 => {
                let (name, per_unit) = self.pick(&[("SETEX", 1000), ("PSETEX", 1)]);
                [command(&format!("{name} {key}")), vec![self.time(per_unit, false, true)], command(value)].concat()
            }
            15..19 => {
                let options = (0..self.pick(&[0, 1, 1, 1, 2])).flat_map(|_| self.option(&["PERSIST"]));
                command(&format!("GETEX {key}")).into_iter().chain(options).collect()
            }
            19..29 => self.expire(key),
            29..32 => command(&format!("PERSIST {key}")),
            32..35 => command(&format!("INCR {key}")),
            35..39 => command(&format!("{} {key} {other}", self.pick(&["DEL", "UNLINK"]))),
            _ => command(self.pick(&["FLUSHDB", "UNWATCH", "GET", "EXPIRE a"])),
        }
    }

    /// One of `flags`, or a time.
    fn option(&mut self, flags: &[&str]) -> Command {
        if self.below(flags.len() + 4) < flags.len() {
            return command(self.pick(flags));
        }
        let (name, per_unit, absolute) =
            self.pick(&[("EX", 1000, false), ("PX", 1, false), ("EXAT", 1000, true), ("PXAT", 1, true)]);
        [command(name), vec![self.time(per_unit, absolute, true)]].concat()
    }

    fn expire(&mut self, key: &str) -> Command {
        let (name, per_unit, absolute) = self.pick(&[
            ("EXPIRE", 1000, false),
            ("PEXPIRE", 1, false),
            ("EXPIREAT", 1000, true),
            ("PEXPIREAT", 1, true),
        ]);
        let conditions: Vec<&str> =
            (0..self.pick(&[0, 0, 1, 1, 2])).map(|_| self.pick(&["NX", "XX", "GT", "LT"])).collect();
        // Which of two short deadlines is the later depends on timing.
        let time = self.time(per_unit, absolute, !conditions.iter().any(|flag| flag.ends_with('T')));
        let conditions = conditions.into_iter().flat_map(command);
        command(&format!("{name} {key}")).into_iter().chain([time]).chain(conditions).collect()
    }

    fn time(&mut self, per_unit: i64, absolute: bool, may_be_short: bool) -> Word {
        let after_ms = match self.below(12) {
            0 => return Word::Text(self.pick(&BAD_TIMES[..if per_unit == 1 || absolute { 3 } else { 6 }]).to_owned()),
            1 => return Word::Text(self.pick(&["0", "-5"]).to_owned()),
            2 | 3 => -60_000,
            4..9 if per_unit == 1 && may_be_short => SHORT_TTL_MS,
            _ => {
                // A full cycle of a prime, so that no two are alike and their order is mixed.
                self.long_ttls = (self.long_ttls + 3571) % 10_007;
                (self.long_ttls + 10) * 600_000
            }
        };
        if absolute { Word::At { after_ms, per_unit } } else { Word::Text((after_ms / per_unit).to_string()) }
    }
}
