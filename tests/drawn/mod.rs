//! Draws a server from a seed: a healthy base with ordinary traffic, and no trouble, one or two.
//!
//! It knows nothing of the rules that judge it. The simulated server and real ones play the same draws.

mod base;
mod dice;
mod score;
mod troubles;

use std::time::Duration;

use dice::Dice;
pub use score::{Answer, Score};

/// A word such as `*200` stands for so many bytes that no other word has.
pub type Command = Vec<String>;
/// The commands of the tick of this number.
type Traffic = Box<dyn FnMut(u64) -> Vec<Command> + Send>;

pub const TICK: Duration = Duration::from_millis(100);
/// The bytes of each reply that a stalled client does not read.
pub const STALLED_REPLY: usize = 10_000;
const TICKS_A_SECOND: u64 = 10;

/// What sets a server up, in order.
pub enum Step {
    Send(Vec<Command>),
    /// From a client of its own, which stays connected and reads no reply.
    Stall(Vec<Command>),
    /// Sets `maxmemory` to so many times what is in use.
    Limit(f64),
}

pub struct Trouble {
    pub name: &'static str,
    /// The first causes that are right.
    pub causes: &'static [&'static str],
    /// A word of the family that they must name.
    pub family: Option<String>,
    /// Whether memory rises steadily with it.
    pub grows: bool,
}

pub struct Case {
    pub seed: u64,
    pub steps: Vec<Step>,
    /// How many ticks of traffic go before the diagnosis.
    pub lead_in: u64,
    pub troubles: Vec<Trouble>,
    traffic: Vec<Traffic>,
    /// How many of those are the base's, which come first.
    healthy_traffic: usize,
    dice: Dice,
    /// Roughly, of the base.
    bytes: f64,
    expiring_keys: u64,
}

macro_rules! command {
    ($($word:expr),*) => { vec![$($word.to_string()),*] };
}

use command;

impl Case {
    pub fn draw(seed: u64) -> Self {
        let (steps, troubles, traffic, dice) = (Vec::new(), Vec::new(), Vec::new(), Dice::new(seed));
        let mut case = Self {
            seed,
            steps,
            lead_in: 100,
            troubles,
            traffic,
            healthy_traffic: 0,
            dice,
            bytes: 0.0,
            expiring_keys: 0,
        };
        case.add_base();
        case.healthy_traffic = case.traffic.len();
        match seed % 3 {
            0 => case.add_healthy_limit(),
            _ => case.add_troubles(),
        }
        case
    }

    /// The true growth in bytes a second, if it is steady. The troubles' next minutes are sent at once and alone, so that
    /// no swing of the base is in it. `memory_after` sends commands, and gives the memory in use.
    pub fn growth(&mut self, mut memory_after: impl FnMut(&[Command]) -> f64) -> Option<f64> {
        const SECONDS: u64 = 200;
        if self.troubles.is_empty() || self.troubles.iter().any(|trouble| !trouble.grows) {
            return None;
        }
        let of_troubles = self.traffic[self.healthy_traffic..].iter_mut();
        let commands = Vec::from_iter(of_troubles.flat_map(|traffic| (0..SECONDS * TICKS_A_SECOND).flat_map(traffic)));
        let before = memory_after(&[]);
        Some((memory_after(&commands) - before) / SECONDS as f64)
    }

    pub fn traffic(&mut self, tick: u64) -> Vec<Command> {
        self.traffic.iter_mut().flat_map(|traffic| traffic(tick)).collect()
    }

    fn load(&mut self, number: u64, mut make: impl FnMut(&mut Dice, u64) -> Vec<Command>) {
        let commands = (0..number).flat_map(|index| make(&mut self.dice, index)).collect();
        self.steps.push(Step::Send(commands));
    }

    fn set(&mut self, name: &str, value: &str) {
        self.steps.push(Step::Send(vec![command!["CONFIG", "SET", name, value]]));
    }

    /// Acts that come at random times, so many a second at each time, numbered from `first` on.
    fn repeat(
        &mut self,
        rate: impl Fn(f64) -> f64 + Send + 'static,
        first: u64,
        mut make: impl FnMut(&mut Dice, u64) -> Vec<Command> + Send + 'static,
    ) {
        let (mut dice, mut next) = (self.dice.fork(), first);
        self.traffic.push(Box::new(move |tick| {
            let acts = dice.poisson(rate(tick as f64 / TICKS_A_SECOND as f64) / TICKS_A_SECOND as f64);
            next += acts;
            (next - acts..next).flat_map(|index| make(&mut dice, index)).collect()
        }));
    }
}

/// Those that `TTLSIM_DRAWS` gives as `FIRST..END`, or else the `usual` few.
pub fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    std::env::var("TTLSIM_DRAWS").map_or(usual, |text| {
        let (first, end) = text.split_once("..").expect("TTLSIM_DRAWS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    })
}
