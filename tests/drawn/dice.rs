//! Seeded draws of numbers, names and values.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::Command;
use super::command;

const WORDS: &str = "cache page item feed order cart quote price stock token result event audit report export draft \
                     thumb search basket ticket invoice metric visit rank geo doc task mail batch view";

pub struct Dice {
    stream: ChaCha8Rng,
    words: Vec<&'static str>,
}

/// How an application names the keys of one kind.
#[derive(Clone)]
pub struct Naming {
    pub word: String,
    before: String,
    after: &'static str,
    is_hex: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Hash,
    Set,
    SortedSet,
    List,
    Stream,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { stream: ChaCha8Rng::seed_from_u64(seed), words: WORDS.split_whitespace().collect() }
    }

    pub fn fork(&mut self) -> Self {
        Self::new(self.stream.next_u64())
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.stream.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// As likely to be in any one doubling as in another.
    pub fn about(&mut self, low: f64, high: f64) -> f64 {
        libm::exp(self.between(libm::log(low), libm::log(high)))
    }

    pub fn below(&mut self, end: u64) -> u64 {
        self.stream.next_u64() % end
    }

    pub fn chance(&mut self, share: f64) -> bool {
        self.between(0.0, 1.0) < share
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    pub fn poisson(&mut self, mean: f64) -> u64 {
        let gaps = std::iter::repeat_with(|| -libm::log(1.0 - self.between(0.0, 1.0)));
        let times = gaps.scan(0.0, |time, gap| {
            *time += gap;
            Some(*time)
        });
        times.take_while(|&time| time < mean).count() as u64
    }

    /// With a word that no earlier one has.
    pub fn naming(&mut self) -> Naming {
        let index = self.below(self.words.len() as u64) as usize;
        let word = self.words.swap_remove(index).to_owned();
        let before =
            self.pick(&["W:", "W:", "W:", "W_", "W-", "W.", "W/", "app:W:", ":1:W:", "W:v2:"]).replace('W', &word);
        Naming { word, before, after: self.pick(&["", "", "", ":data"]), is_hex: self.chance(0.4) }
    }
}

impl Naming {
    pub fn name(&self, index: u64) -> String {
        let Self { before, after, .. } = self;
        match self.is_hex {
            true => format!(
                "{before}{:032x}{after}",
                u128::from(index + 1).wrapping_mul(0x9e3779b97f4a7c15f39cc0605cedc835)
            ),
            false => format!("{before}{index}{after}"),
        }
    }
}

impl Kind {
    pub const COLLECTIONS: [Self; 5] = [Self::Hash, Self::Set, Self::SortedSet, Self::List, Self::Stream];

    /// Sets a string, or adds the element of this `index` to a collection.
    pub fn write(self, key: &str, index: u64, size: usize) -> Command {
        let value = format!("*{size}");
        match self {
            Self::Text => command!["SET", key, value],
            Self::Hash => command!["HSET", key, format!("f{index}"), value],
            Self::Set => command!["SADD", key, value],
            Self::SortedSet => command!["ZADD", key, index, value],
            Self::List => command!["RPUSH", key, value],
            Self::Stream => command!["XADD", key, "*", "body", value],
        }
    }

    /// A whole key.
    pub fn store(self, key: &str, size: usize, ttl_ms: Option<u64>) -> Vec<Command> {
        let mut write = self.write(key, 0, size);
        match ttl_ms {
            Some(ttl) if self == Self::Text => write.extend(command!["PX", ttl]),
            Some(ttl) => return vec![write, command!["PEXPIRE", key, ttl]],
            None => {}
        }
        vec![write]
    }
}
