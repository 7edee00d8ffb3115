//! The same commands go to a simulated server and to a real one, and must get the same replies and events.

use std::time::{Duration, Instant, SystemTime};

use rayon::prelude::*;
use ttlsim::{Nanos, Reply, Session, Workload};

use crate::eventually;
use crate::real_pair::{RealPair, version};
use crate::sequence::{Command, SHORT_TTL_MS, Sequence, Step, Word, command};

const ROUNDS: usize = 10;
const STEPS: usize = 70;
/// Simulated commands take no time and real ones do, so clocks drift apart. Distinct deadlines are minutes apart.
const CLOCK_SLACK_MS: i64 = 60_000;

/// The first difference, with the commands that led to it.
type Outcome = Result<(), String>;

struct Duel {
    simulated: Session,
    real: RealPair,
    /// The Unix time in milliseconds at the start of the round: simulated, and real.
    round_start: [i64; 2],
    history: Vec<String>,
    events: usize,
}

impl Duel {
    fn new(model: &str) -> Self {
        let workload = Workload::from_toml(&format!("[server]\nmodel = '{model}'\nhz = 100")).unwrap();
        let (simulated, real) = (Session::new(&workload).unwrap(), RealPair::start("hz 100"));
        Self { simulated, real, round_start: [0; 2], history: Vec::new(), events: 0 }
    }

    fn check<T: PartialEq + std::fmt::Debug>(&self, what: &str, simulated: T, real: T) -> Outcome {
        if simulated == real {
            return Ok(());
        }
        let history = self.history[self.history.len().saturating_sub(40)..].join("\n");
        Err(format!("{history}\n{what}: simulated {simulated:?}, real {real:?}"))
    }

    fn send(&mut self, command: &Command, on_replica: bool) -> [Reply; 2] {
        let [simulated, real] = self.round_start.map(|start| {
            let spell = |word: &Word| match word {
                Word::Text(text) => text.clone(),
                Word::At { after_ms, per_unit } => ((start + after_ms) / per_unit).to_string(),
            };
            command.iter().map(spell).collect::<Vec<_>>()
        });
        let replies = if on_replica {
            [self.simulated.execute_on_replica(&simulated), self.real.execute_on_replica(&real)]
        } else {
            [self.simulated.execute(&simulated), self.real.execute(&real)]
        };
        self.history.push(format!(
            "{}{} -> {:?}",
            if on_replica { "replica " } else { "" },
            real.join(" "),
            replies[1]
        ));
        replies
    }

    fn compare(&mut self, command: &Command, on_replica: bool) -> Outcome {
        let [mut simulated, real] = self.send(command, on_replica);
        if let (Word::Text(name), Reply::Integer(ours @ 0..), Reply::Integer(theirs @ 0..)) =
            (&command[0], &simulated, &real)
            && (name.ends_with("TTL") || name.ends_with("TIME"))
        {
            let per_unit = if name.starts_with('P') { 1 } else { 1000 };
            let offset = if name.ends_with("TIME") { self.round_start[1] - self.round_start[0] } else { 0 };
            if (i128::from(ours - theirs) * per_unit + i128::from(offset)).abs() < CLOCK_SLACK_MS.into() {
                simulated = real.clone();
            }
        }
        self.check("reply", simulated, real)
    }

    fn run(&mut self, text: &str) -> Outcome {
        self.compare(&command(text), false)
    }

    /// Cursors and the order of keys differ, so each side makes its own pass.
    fn compare_scan(&mut self, on_replica: bool) -> Outcome {
        let (session, pair) = (&mut self.simulated, &mut self.real);
        let simulated =
            scan(|words| if on_replica { session.execute_on_replica(words) } else { session.execute(words) });
        let real = scan(|words| if on_replica { pair.execute_on_replica(words) } else { pair.execute(words) });
        self.history.push(format!("scan, on replica: {on_replica}"));
        self.check("scanned keys", simulated, real)
    }

    /// A command has sent its events by the time it replies. A cycle's must be waited for.
    fn compare_events(&mut self, from_cycle: bool) -> Outcome {
        let mut simulated: Vec<_> =
            self.simulated.take_events().into_iter().map(|it| (it.db.index(), it.key)).collect();
        let mut real = Vec::new();
        eventually(&format!("the events {simulated:?}"), || {
            real.extend(self.real.take_events());
            (!from_cycle || real.len() >= simulated.len()).then_some(())
        });
        simulated.sort();
        real.sort();
        self.events += real.len();
        self.check("expired events", simulated, real)?;
        let Reply::Bulk(info) = self.simulated.execute(&["INFO"]) else { panic!("INFO gives text") };
        let count = redis::InfoDict::new(str::from_utf8(&info).unwrap()).get("expired_keys");
        let real_count = self.real.expired_keys();
        self.check("expired_keys", count, Some(real_count))
    }

    fn play(&mut self, steps: &[Step]) -> Outcome {
        for step in steps {
            match step {
                Step::Primary(command) => self.compare(command, false)?,
                Step::Replica(command) => self.compare(command, true)?,
                Step::Scan { on_replica } => self.compare_scan(*on_replica)?,
                Step::Transaction(commands) => {
                    self.run("MULTI")?;
                    commands.iter().try_for_each(|command| self.compare(command, false))?;
                    self.run("EXEC")?;
                }
            }
            self.compare_events(false)?;
        }
        Ok(())
    }

    fn start_round(&mut self) {
        let Reply::Array(time) = self.simulated.execute(&["TIME"]) else { panic!("TIME gives an array") };
        let [seconds, micros] = [0, 1].map(|index| text(&time[index]).parse::<i64>().unwrap());
        self.round_start =
            [seconds * 1000 + micros / 1000, SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64];
    }

    fn sleep(&mut self) {
        let time = Nanos::from_millis(SHORT_TTL_MS as u64 + 30);
        self.simulated.sleep(time);
        std::thread::sleep(time.into());
        self.history.push("sleep".to_owned());
    }

    /// Takes the short deadlines into the past, in one of four ways. At all other times the cycle is off.
    fn pass_time(&mut self, way: usize, sequence: &mut Sequence) -> Outcome {
        match way % 5 {
            0 | 1 => self.sleep(),
            2 => {
                self.run("DEBUG SET-ACTIVE-EXPIRE 1")?;
                self.sleep();
                self.compare_events(true)?;
            }
            3 => {
                self.run("CLIENT PAUSE 600000 WRITE")?;
                self.run("DEBUG SET-ACTIVE-EXPIRE 1")?;
                self.sleep();
                self.play(&sequence.reads(30))?;
                self.run("DEBUG SET-ACTIVE-EXPIRE 0")?;
                self.run("CLIENT UNPAUSE")?;
            }
            _ => {
                // The blocked command runs after the deadline, so it finds the key gone.
                let (mode, blocked) = [("ALL", "GET paused"), ("WRITE", "INCR paused")][way / 5 % 2];
                self.run(&format!("PSETEX paused {SHORT_TTL_MS} 7"))?;
                self.run(&format!("CLIENT PAUSE {} {mode}", SHORT_TTL_MS + 30))?;
                self.run(blocked)?;
            }
        }
        self.run("DEBUG SET-ACTIVE-EXPIRE 0")
    }

    /// `None` if a round took so long that a short deadline may have passed in it.
    fn play_seed(&mut self, seed: u64) -> Option<Outcome> {
        let mut sequence = Sequence::new(seed);
        self.run("DEBUG SET-ACTIVE-EXPIRE 0").unwrap();
        for round in 0..ROUNDS {
            let start = Instant::now();
            self.start_round();
            let outcome = self.play(&sequence.round(STEPS));
            if start.elapsed() > Duration::from_millis(SHORT_TTL_MS as u64 - 5) {
                return None;
            }
            if let Err(difference) = outcome.and_then(|()| self.pass_time(round + seed as usize, &mut sequence)) {
                return Some(Err(format!("seed {seed}, round {round}:\n{difference}")));
            }
        }
        assert!(self.events > ROUNDS, "the sequence let few keys expire");
        Some(Ok(()))
    }
}

fn text(reply: &Reply) -> String {
    let Reply::Bulk(bytes) = reply else { panic!("{reply:?} is not a string") };
    String::from_utf8_lossy(bytes).into_owned()
}

fn scan(mut execute: impl FnMut(&[&str]) -> Reply) -> std::collections::BTreeSet<String> {
    let (mut cursor, mut keys) = ("0".to_owned(), std::collections::BTreeSet::new());
    loop {
        let Reply::Array(reply) = execute(&["SCAN", &cursor, "COUNT", "2"]) else { panic!("SCAN gives an array") };
        let Reply::Array(found) = &reply[1] else { panic!("SCAN gives keys") };
        keys.extend(found.iter().map(text));
        cursor = text(&reply[0]);
        if cursor == "0" {
            return keys;
        }
    }
}

fn duel(model: &str, seed: u64) -> Outcome {
    (0..10).find_map(|_| Duel::new(model).play_seed(seed)).expect("the machine is too busy to play a round in time")
}

/// `TTLSIM_SEEDS` asks for a longer search.
#[test]
fn random_commands_get_the_real_replies_and_events() {
    let seeds = std::env::var("TTLSIM_SEEDS").map_or(6, |count| count.parse().unwrap());
    // Several at once even on one core, since they mostly sleep.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let outcome = pool.install(|| (1..=seeds).into_par_iter().try_for_each(|seed| duel(&version().0, seed)));
    outcome.unwrap_or_else(|difference| panic!("{difference}"));
}

#[test]
fn another_versions_rules_are_caught() {
    let other = if version().0.starts_with("valkey") { "redis-7.4" } else { "valkey-9.1" };
    assert!(duel(other, 1).is_err());
}
