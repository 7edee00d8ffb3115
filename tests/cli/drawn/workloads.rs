//! Seeded workloads of every feature, each about a second's work at full size.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

const REQUESTS: f64 = 1.5e6;
const MODELS: [&str; 7] = ["redis-5.0", "redis-6.2", "redis-7.2", "redis-7.4", "redis-8.8", "valkey-8.0", "valkey-9.1"];
const POLICIES: [&str; 6] =
    ["noeviction", "allkeys-lru", "allkeys-lfu", "allkeys-random", "volatile-lru", "volatile-ttl"];

struct Draws {
    random: ChaCha8Rng,
    seconds: u64,
}

/// A workload's text, and the scale of its miniature.
pub fn draw(seed: u64) -> (String, u64) {
    let mut draws = Draws { random: ChaCha8Rng::seed_from_u64(seed), seconds: 0 };
    draws.seconds = draws.one_of(&[1200, 1800, 3600]);
    (draws.workload(), draws.one_of(&[8, 16, 32]))
}

impl Draws {
    fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.next_u32() as usize % choices.len()].clone()
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.random.next_u32().is_multiple_of(times)
    }

    /// A moment after the warm-up.
    fn moment(&mut self) -> u64 {
        self.seconds * 2 / 5 + self.random.next_u64() % (self.seconds / 2)
    }

    fn workload(&mut self) -> String {
        let (model, hz, seconds) = (self.one_of(&MODELS), self.one_of(&[10, 10, 10, 25, 100]), self.seconds);
        let mut text =
            format!("duration = '{seconds}s'\nwarm-up = '{}s'\n[server]\nmodel = '{model}'\nhz = {hz}\n", seconds / 3);
        if self.one_in(4) {
            let (limit, policy) = (self.one_of(&[20, 50, 150]), self.one_of(&POLICIES));
            text += &format!("maxmemory = '{limit}mb'\nmaxmemory-policy = '{policy}'\n");
        }
        let has_replica = self.one_in(5);
        text += if has_replica { "[replication]\ndelay = '1ms'\n" } else { "" };
        let families = self.one_of(&[1, 2, 2, 3]);
        for index in 0..families {
            let db = if self.one_in(3) { index } else { 0 };
            let has_fields = ["redis-7.4", "redis-8.8", "valkey-9.1"].contains(&model) && self.one_in(8);
            let rate = REQUESTS / (seconds * families) as f64;
            text += &format!("[[keys]]\nname = 'f{index}'\ndb = {db}\n{}", self.family(rate, has_fields));
        }
        if self.one_in(4) {
            let last = if has_replica { "'failover'" } else { "'set'\nsetting = 'hz'\nvalue = '50'" };
            let action = self.one_of(&["'scan'\nrate = 2000", "'bgsave'\nfor = '60s'", "'pause'\nfor = '2s'", last]);
            text += &format!("[[events]]\nname = 'e'\naction = {action}\nat = '{}s'\n", self.moment());
        }
        text
    }

    fn family(&mut self, rate: f64, has_fields: bool) -> String {
        let rarely_large = "{ mix = [{ size = 100, weight = 99 }, { size = '20kb' }] }";
        let size = self.one_of(&[
            "100",
            "100",
            "500",
            "'2kb'",
            "{ exponential = 600 }",
            "{ uniform = [50, 2000] }",
            rarely_large,
        ]);
        let mut text = format!("value-size = {size}\n");
        let (ttl, has_steady_state) = self.ttl();
        if has_fields {
            let ttl = self.one_of(&["'1m'", "{ exponential = '30s' }", "{ uniform = ['1m', '10m'] }"]);
            return text
                + &format!("population = 20000\nfield-ttl = {ttl}\nfield-write-rate = {}\n", self.rate(rate / 4.0));
        }
        text += &format!("ttl = {ttl}\n");
        let population = self.one_of(&[0, 0, 100_000, 300_000, 1_000_000]);
        if population > 0 {
            let popularity = self.one_of(&["'uniform'", "{ zipf = 0.7 }", "{ zipf = 1.0 }"]);
            text += &format!("population = {population}\npopularity = {popularity}\n");
        }
        let steady = if has_steady_state { "preload = 'steady'\n" } else { "" };
        text += self.one_of(&["", steady, steady, "preload = 100000\n"]);
        if population > 0 && self.one_in(3) {
            return text + &format!("read-rate = {}\nfill-on-miss = true\n", self.rate(rate));
        }
        let writes = rate * self.one_of(&[0.1, 0.3, 0.5]);
        text += &format!("write-rate = {}\n", self.rate(writes));
        if !self.one_in(3) {
            text += &format!("read-rate = {}\nrenew-on-read = {}\n", self.rate(rate / 2.0), self.one_in(4));
        }
        if self.one_in(5) {
            text += &format!("delete-rate = {}\n", self.rate(writes / 4.0));
        }
        text
    }

    fn ttl(&mut self) -> (String, bool) {
        let time = self.one_of(&[30, 120, 300, 600]);
        match self.one_of(&[0, 0, 1, 2, 3, 4, 5, 6]) {
            0 => (format!("'{time}s'"), true),
            1 => (format!("{{ uniform = ['1s', '{}s'] }}", 2 * time), true),
            2 => (format!("{{ exponential = '{}s' }}", time / 2), true),
            3 => (format!("{{ mix = [{{ ttl = '10s', weight = 3 }}, {{ ttl = '{time}s' }}] }}"), true),
            4 => (
                format!("{{ mix = [{{ ttl = '{time}s', weight = {} }}, {{ ttl = 'none' }}] }}", self.one_of(&[9, 99])),
                false,
            ),
            5 => (format!("{{ deadline = '{0}s', every = '{0}s' }}", self.seconds / 4 + time / 10), false),
            _ => (format!("'{time}s'\nttl-jitter = '20%'"), true),
        }
    }

    fn rate(&mut self, mean: f64) -> String {
        let (mean, period, moment) = (mean.ceil(), self.seconds / 6, self.moment());
        let phase = |seconds: u64, times: f64| format!("{{ for = '{seconds}s', rate = {} }}", mean * times);
        match self.one_of(&[0, 0, 0, 0, 1, 1, 2, 3, 4]) {
            0 => mean.to_string(),
            1 => {
                format!("{{ wave = {{ mean = {mean}, swing = {}, period = '{period}s' }} }}", self.one_of(&[0.3, 0.8]))
            }
            2 => format!("{{ phases = [{}, {}], repeat = true }}", phase(period * 4 / 5, 0.0), phase(period / 5, 4.0)),
            3 => format!("{{ phases = [{}, {}, {{ rate = {mean} }}] }}", phase(moment, 1.0), phase(10, 30.0)),
            _ => format!("{{ phases = [{}, {{ rate = {} }}] }}", phase(moment, 1.0), mean * self.one_of(&[0.25, 2.0])),
        }
    }
}
