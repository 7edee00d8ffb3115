//! What goes wrong with applications, each in a drawn type, size, pace and naming.

use super::base::KEY_BYTES;
use super::command;
use super::dice::Kind;
use super::{Case, STALLED_REPLY, Step, Trouble};

const LEAK: &[&str] = &["no-ttl-growth"];
const DAY: f64 = 86_400.0;

type Maker = fn(&mut Case) -> Trouble;

/// Growth is drawn most, as it is what most reports are of.
const COMBINABLE: [Maker; 13] = [
    Case::leak_keys,
    Case::leak_keys,
    Case::leak_elements,
    Case::leak_elements,
    Case::pile_up,
    Case::pile_up,
    Case::renew_for_ever,
    Case::leave_stale_keys,
    Case::leave_stale_keys,
    Case::keep_large_keys,
    Case::load_scripts,
    Case::stall_client,
    Case::share_deadline,
];
/// These set a limit, or would dilute or be diluted by another.
const ALONE: [Maker; 4] = [Case::refuse_writes, Case::evict_sessions, Case::leave_holes, Case::wait_for_events];

impl Case {
    pub(super) fn add_troubles(&mut self) {
        let is_alone = self.dice.chance(0.2);
        let first = self.dice.pick(if is_alone { &ALONE[..] } else { &COMBINABLE });
        let second = (!is_alone && self.dice.chance(0.3)).then(|| self.dice.pick(&COMBINABLE));
        for make in [first].into_iter().chain(second) {
            let trouble = make(self);
            self.troubles.push(trouble);
        }
        if !is_alone && self.dice.chance(0.5) {
            self.add_far_limit();
        }
    }

    /// Bytes a second that double memory in from ten minutes to a day, and how many were there before.
    fn pace(&mut self) -> (f64, f64) {
        let before = if self.dice.chance(0.8) { self.dice.about(0.05, 1.5) * self.bytes } else { 0.0 };
        let rate = (self.bytes + before) / self.dice.about(600.0, DAY);
        self.bytes += before;
        (rate, before)
    }

    fn add_keys(&mut self, ttl_ms: Option<u64>) -> Option<String> {
        let (naming, kind) = (self.dice.naming(), self.dice.pick(&[Kind::Text, Kind::Text, Kind::Hash, Kind::Set]));
        let (size, (rate, before)) = (self.dice.about(50.0, 4000.0), self.pace());
        let (rate, old) =
            ((rate / (size + KEY_BYTES)).clamp(2.0, 500.0), (before / (size + KEY_BYTES)).min(60_000.0) as u64);
        self.load(old, |dice, index| {
            let left = ttl_ms.map(|ttl| (dice.between(0.3, 1.0) * ttl as f64) as u64);
            kind.store(&naming.name(index), size as usize, left)
        });
        let word = naming.word.clone();
        self.repeat(move |_| rate, old, move |_, index| kind.store(&naming.name(index), size as usize, ttl_ms));
        Some(word)
    }

    fn add_elements(&mut self, ttl_ms: Option<u64>) -> Option<String> {
        let (naming, kind) = (self.dice.naming(), self.dice.pick(&Kind::COLLECTIONS));
        let (keys, size, (rate, before)) =
            (self.dice.pick(&[1, 1, 3, 40, 500]), self.dice.about(80.0, 2000.0), self.pace());
        let (rate, old) = ((rate / size).clamp(5.0, 500.0), ((before / size).min(60_000.0) as u64).max(keys));
        let word = naming.word.clone();
        let add = move |_: &mut super::Dice, index| {
            let key = if keys == 1 { naming.word.clone() } else { naming.name(index % keys) };
            [kind.write(&key, index, size as usize)]
                .into_iter()
                .chain(ttl_ms.map(|ttl| command!["PEXPIRE", key, ttl]))
                .collect()
        };
        self.load(old, add.clone());
        self.repeat(move |_| rate, old, add);
        Some(word)
    }

    fn leak_keys(&mut self) -> Trouble {
        Trouble { name: "keys leak", causes: LEAK, family: self.add_keys(None), grows: true }
    }

    fn leak_elements(&mut self) -> Trouble {
        Trouble { name: "elements leak", causes: LEAK, family: self.add_elements(None), grows: true }
    }

    fn pile_up(&mut self) -> Trouble {
        let ttl = self.dice.about(DAY, 60.0 * DAY) * 1e3;
        Trouble { name: "long TTL", causes: &["growth"], family: self.add_keys(Some(ttl as u64)), grows: true }
    }

    fn renew_for_ever(&mut self) -> Trouble {
        let ttl = self.dice.about(600.0, DAY) * 1e3;
        Trouble {
            name: "always renewed",
            causes: &["growth"],
            family: self.add_elements(Some(ttl as u64)),
            grows: true,
        }
    }

    /// So few that the cycle leaves them for minutes.
    fn leave_stale_keys(&mut self) -> Trouble {
        let (naming, bytes) = (self.dice.naming(), self.dice.about(0.4, 3.0) * self.bytes + 4e6);
        let keys = (self.dice.about(0.01, 0.07) * self.expiring_keys as f64) as u64;
        self.set("hz", "1");
        self.load(keys, |dice, index| {
            Kind::Text.store(&naming.name(index), (dice.between(0.5, 1.5) * bytes / keys as f64) as usize, Some(1))
        });
        self.bytes += bytes;
        Trouble { name: "stale keys", causes: &["stale-keys"], family: Some(naming.word), grows: false }
    }

    fn keep_large_keys(&mut self) -> Trouble {
        let (naming, keys) = (self.dice.naming(), 1 + self.dice.below(6));
        let bytes = self.dice.about(0.8, 3.0) * self.bytes + 12e6;
        let kind = self.dice.pick(&[Kind::Text, Kind::List, Kind::Hash, Kind::SortedSet, Kind::Set]);
        let elements = if kind == Kind::Text { keys } else { self.dice.about(1000.0, 40_000.0) as u64 };
        self.load(elements, |_, index| {
            vec![kind.write(&naming.name(index % keys), index, (bytes / elements as f64) as usize)]
        });
        self.bytes += bytes;
        Trouble { name: "large keys", causes: &["big-keys"], family: Some(naming.word), grows: false }
    }

    fn load_scripts(&mut self) -> Trouble {
        let (size, bytes) = (self.dice.about(300.0, 3000.0), self.dice.about(0.5, 2.0) * self.bytes + 8e6);
        self.load((bytes / size) as u64, |_, _| vec![command!["SCRIPT", "LOAD", format!("*{size:.0}")]]);
        self.bytes += bytes;
        Trouble { name: "scripts", causes: &["scripts"], family: None, grows: false }
    }

    fn stall_client(&mut self) -> Trouble {
        // The kernel's own buffers take the first few megabytes.
        let (key, bytes) = (self.dice.naming().word, self.dice.about(0.7, 3.0) * self.bytes + 25e6);
        self.load(1, |_, _| Kind::Text.store(&key, STALLED_REPLY, None));
        self.steps.push(Step::Stall(vec![command!["GET", key]; bytes as usize / STALLED_REPLY]));
        self.bytes += bytes;
        Trouble { name: "stalled client", causes: &["client-buffers"], family: None, grows: false }
    }

    fn share_deadline(&mut self) -> Trouble {
        let (naming, keys, ttl) =
            (self.dice.naming(), self.dice.about(8e4, 2e5) as u64, self.dice.about(3e5, 8e7) as u64);
        self.load(keys, |_, index| Kind::Text.store(&naming.name(index), 1, Some(ttl)));
        self.bytes += keys as f64 * KEY_BYTES;
        Trouble { name: "storm", causes: &["storm"], family: Some(naming.word), grows: false }
    }

    fn refuse_writes(&mut self) -> Trouble {
        self.add_keys(None);
        self.steps.push(Step::Limit(0.95));
        Trouble { name: "full", causes: &["writes-refused", "no-ttl-growth"], family: None, grows: false }
    }

    /// Keys that nothing can make again, as no miss precedes their writes.
    fn evict_sessions(&mut self) -> Trouble {
        let (naming, size, rate) = (self.dice.naming(), self.dice.about(300.0, 3000.0), self.dice.about(30.0, 300.0));
        let policy = self.dice.pick(&["volatile-lru", "volatile-ttl", "volatile-random"]);
        self.set("maxmemory-policy", policy);
        self.steps.push(Step::Limit(1.0));
        self.repeat(
            move |_| rate,
            0,
            move |_, index| Kind::Text.store(&naming.name(index), size as usize, Some(604_800_000)),
        );
        Trouble { name: "eviction", causes: &["eviction", "growth"], family: None, grows: false }
    }

    fn leave_holes(&mut self) -> Trouble {
        let (naming, size) = (self.dice.naming(), self.dice.about(500.0, 2500.0));
        let keys = ((self.dice.about(1.5, 3.0) * self.bytes + 6e7) / size) as u64;
        self.load(keys, |_, index| Kind::Text.store(&naming.name(index), size as usize, None));
        self.load(keys, |dice, index| Vec::from_iter(dice.chance(0.85).then(|| command!["DEL", naming.name(index)])));
        Trouble { name: "holes", causes: &["fragmentation"], family: None, grows: false }
    }

    fn wait_for_events(&mut self) -> Trouble {
        let (others, naming) = (self.dice.naming(), self.dice.naming());
        let (rate, ttl) = (self.dice.about(10.0, 60.0), self.dice.about(1000.0, 5000.0) as u64);
        self.load(120_000, |dice, index| {
            Kind::Text.store(&others.name(index), 20, Some(dice.between(4e6, 8e7) as u64))
        });
        self.set("notify-keyspace-events", "Ex");
        self.steps.push(Step::Stall(vec![command!["SUBSCRIBE", "__keyevent@0__:expired"]]));
        self.lead_in = 500;
        self.repeat(move |_| rate, 0, move |_, index| Kind::Text.store(&naming.name(index), 1, Some(ttl)));
        Trouble { name: "late events", causes: &["late-events"], family: None, grows: false }
    }
}
