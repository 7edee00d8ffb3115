//! What a healthy application keeps and sends. None of it makes memory rise for long.

use super::command;
use super::dice::Kind;
use super::{Case, Step};

/// What a key takes beside its value, roughly.
pub const KEY_BYTES: f64 = 110.0;
const HOUR_MS: f64 = 3.6e6;

impl Case {
    pub(super) fn add_base(&mut self) {
        for _ in 0..=self.dice.below(3) {
            self.add_cache();
        }
        let extras: [fn(&mut Self); 6] = [
            Self::add_catalogue,
            Self::add_churn,
            Self::add_churn,
            Self::add_queue,
            Self::add_capped,
            Self::add_counters,
        ];
        for extra in extras {
            if self.dice.chance(0.4) {
                extra(self);
            }
        }
    }

    /// Half have a limit that is far off, and a sixth are caches that are full by design.
    pub(super) fn add_healthy_limit(&mut self) {
        match self.dice.below(6) {
            0 => self.add_full_cache(),
            1..=3 => self.add_far_limit(),
            _ => {}
        }
    }

    pub(super) fn add_far_limit(&mut self) {
        let policy = self.dice.pick(&["noeviction", "noeviction", "volatile-lru", "allkeys-lru", "allkeys-lfu"]);
        self.set("maxmemory-policy", policy);
        self.steps.push(Step::Limit(self.dice.about(2.0, 10.0)));
    }

    /// Keys that are read, and written again under the same names.
    fn add_cache(&mut self) {
        let (naming, kind) = (self.dice.naming(), self.dice.pick(&[Kind::Text, Kind::Text, Kind::Text, Kind::Hash]));
        let size = self.dice.about(20.0, 3000.0);
        let keys = self.dice.about(4000.0, 60_000.0).min(2e7 / size) as u64;
        let (uneven, names) = (self.dice.pick(&[1.0, 1.0, 3.0]), naming.clone());
        let store = move |dice: &mut super::Dice, index| {
            let (size, ttl) = (dice.about(size / uneven, size * uneven), dice.between(HOUR_MS, 24.0 * HOUR_MS));
            kind.store(&names.name(index), size as usize, Some(ttl as u64))
        };
        self.load(keys, store.clone());
        let (reads, writes) = (self.dice.about(10.0, 300.0), self.dice.about(1.0, 50.0));
        self.repeat(
            move |_| reads,
            0,
            move |dice, _| {
                let key = naming.name(dice.about(1.0, keys as f64) as u64 - 1);
                vec![if kind == Kind::Text { command!["GET", key] } else { command!["HGET", key, "f0"] }]
            },
        );
        self.repeat(
            move |_| writes,
            0,
            move |dice, _| {
                let index = dice.below(keys);
                store(dice, index)
            },
        );
        self.bytes += keys as f64 * (size + KEY_BYTES);
        self.expiring_keys += keys;
    }

    /// Keys with no TTL, whose number stays.
    fn add_catalogue(&mut self) {
        let (naming, kind) = (self.dice.naming(), self.dice.pick(&[Kind::Text, Kind::Hash, Kind::Set]));
        let (keys, size) = (self.dice.about(200.0, 20_000.0) as u64, self.dice.about(30.0, 600.0));
        self.load(keys, |_, index| kind.store(&naming.name(index), size as usize, None));
        self.bytes += keys as f64 * (size + KEY_BYTES);
    }

    /// New keys with short TTLs, steadily or in bursts. Even if none were freed for a minute, they would hold little.
    fn add_churn(&mut self) {
        let (naming, size, ttl) = (self.dice.naming(), self.dice.about(10.0, 500.0), self.dice.about(1000.0, 30_000.0));
        let mean = (self.dice.between(0.003, 0.015) * self.bytes / 60.0 / (size + KEY_BYTES)).min(300.0);
        let period = self.dice.chance(0.5).then(|| self.dice.between(5.0, 40.0));
        let rate =
            move |time: f64| mean * period.map_or(1.0, |period| if time % period < period / 5.0 { 4.0 } else { 0.25 });
        self.repeat(rate, 0, move |_, index| Kind::Text.store(&naming.name(index), size as usize, Some(ttl as u64)));
    }

    /// Its worker takes all that waits, every few seconds.
    fn add_queue(&mut self) {
        let (queue, size) = (self.dice.naming().word, self.dice.about(100.0, 2000.0) as usize);
        let (each_tick, ticks) = (1 + self.dice.below(4), 1 + self.dice.below(60));
        self.traffic.push(Box::new(move |tick| {
            let taken = if tick % ticks == ticks - 1 { each_tick * ticks } else { 0 };
            let pushes = (0..each_tick).map(|_| Kind::List.write(&queue, tick, size));
            pushes.chain((0..taken).map(|_| command!["LPOP", queue])).collect()
        }));
    }

    /// A log that is trimmed as it is written.
    fn add_capped(&mut self) {
        let (log, size) = (self.dice.naming().word, self.dice.about(50.0, 400.0));
        let (length, rate) =
            ((self.dice.between(0.005, 0.05) * self.bytes / size) as u64 + 1, self.dice.about(5.0, 100.0));
        self.load(length, |_, index| vec![Kind::List.write(&log, index, size as usize)]);
        self.repeat(
            move |_| rate,
            0,
            move |_, _| {
                vec![command!["LPUSH", log, format!("*{}", size as usize)], command!["LTRIM", log, 0, length - 1]]
            },
        );
    }

    /// Locks or jobs with no TTL, each deleted soon after it is made.
    fn add_counters(&mut self) {
        let (naming, rate, open) = (self.dice.naming(), self.dice.about(2.0, 100.0), 1 + self.dice.below(200));
        self.load(open, |_, index| Kind::Text.store(&naming.name(index), 8, None));
        let (done, size) = (naming.clone(), 8);
        // Jobs end a few at a time, so their number wanders.
        let batch = 1 + self.dice.below(open.min(20));
        self.repeat(
            move |_| rate,
            open,
            move |_, index| {
                let ended = (index + 1 - open).saturating_sub(batch)..if (index + 1 - open) % batch == 0 {
                    index + 1 - open
                } else {
                    0
                };
                let deletes = ended.map(|index| command!["DEL", done.name(index)]);
                Kind::Text.store(&naming.name(index), size, None).into_iter().chain(deletes).collect()
            },
        );
    }

    /// Most reads hit, and each miss is filled.
    fn add_full_cache(&mut self) {
        let (naming, size, misses) =
            (self.dice.naming(), self.dice.about(300.0, 2000.0) as usize, self.dice.about(5.0, 100.0));
        let (policy, hot) = (self.dice.pick(&["allkeys-lru", "allkeys-lfu", "volatile-lru"]), naming.clone());
        let store = move |dice: &mut super::Dice, name: &str| {
            Kind::Text.store(name, size, Some((dice.between(20.0, 24.0) * HOUR_MS) as u64))
        };
        self.load(5000, |dice, index| store(dice, &naming.name(index)));
        self.set("maxmemory-policy", policy);
        self.steps.push(Step::Limit(1.0));
        self.repeat(move |_| 6.0 * misses, 0, move |dice, _| vec![command!["GET", hot.name(dice.below(50))]]);
        self.repeat(
            move |_| misses,
            5000,
            move |dice, index| [vec![command!["GET", naming.name(index)]], store(dice, &naming.name(index))].concat(),
        );
    }
}
