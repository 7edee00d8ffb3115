//! The keys of time zero.

mod cohorts;
mod past;
mod recent;
mod spell;

pub(in crate::workload) use cohorts::{Crowding, SteadyState};

use super::draws::{Expiries, Jittered, Shapes, parts_of, pick_by_weight};
use crate::random::{Stream, WeightedRanges};
use crate::request::{Expiry, KeyCounts, StoredKey};
use crate::units::{Db, Key, KeyId, Millis, Nanos};
use crate::workload::schema::{Family, Lifetime, Preload};
use cohorts::Cohort;
use past::Past;
use spell::mean_spell;

pub(super) struct Preloader {
    db: Db,
    first_id: KeyId,
    expiring_share: f64,
    /// Its cohorts are in reverse: the last is the one being stored.
    state: SteadyState,
    parts: Vec<(f64, Jittered)>,
    /// `None` if ages are spread.
    fresh: Option<Expiries>,
    /// Picks a part by how long its keys stay, for the cohort being stored.
    pick_part: Option<WeightedRanges>,
    shapes: Shapes,
    stream: Stream,
}

impl Preloader {
    pub(super) fn new(family: &Family, crowding: Crowding, shapes: Shapes, seed: u64) -> Self {
        let mut state = match family.preload {
            Preload::Steady => SteadyState::of(family, crowding),
            Preload::Fresh(keys) | Preload::Aged(keys) => SteadyState {
                cohorts: vec![Cohort { names: 0..keys, alive_share: 1.0, interruptions: 0.0 }],
                past: Past::default(),
                recent: None,
            },
        };
        state.cohorts.reverse();
        Self {
            db: family.db,
            first_id: KeyId::of_name(family.name.as_bytes()),
            expiring_share: family.ttl.expiring_share(),
            state,
            parts: parts_of(&family.ttl),
            fresh: matches!(family.preload, Preload::Fresh(_)).then(|| Expiries::new(&family.ttl)),
            pick_part: None,
            shapes,
            stream: Stream::new(seed, &["keys", &family.name, "preload"]),
        }
    }

    /// How many names the preload covers. New names follow them.
    pub(super) fn names(&self) -> u64 {
        self.state.cohorts.first().map_or(0, |last| last.names.end)
    }

    pub(super) fn expected_keys(&self) -> (Db, KeyCounts) {
        let keys = self.state.keys();
        let with_deadline = (keys * self.expiring_share).round();
        (self.db, KeyCounts { with_deadline: with_deadline as u64, without: (keys - with_deadline) as u64 })
    }

    fn next_name(&mut self) -> Option<(u64, f64)> {
        loop {
            let cohort = self.state.cohorts.last_mut()?;
            if cohort.alive_share < 1.0 {
                // Jump over the absent names, so that a vast population costs only its keys.
                let absent = libm::log(self.stream.unit()) / libm::log1p(-cohort.alive_share.max(f64::MIN_POSITIVE));
                cohort.names.start = cohort.names.start.saturating_add(absent as u64);
            }
            if let Some(name) = cohort.names.next() {
                return Some((name, cohort.interruptions));
            }
            self.state.cohorts.pop();
            self.pick_part = None;
        }
    }

    /// `None` if no key of this TTL can be alive, as when the writes have long been paused.
    fn draw_aged(&mut self, interruptions: f64) -> Option<Expiry> {
        const MOST_TRIES: u32 = 10_000;
        let past = &self.state.past;
        let shares = || pick_by_weight(shares_when_aged(&self.parts, interruptions, past));
        let (_, part) = self.parts[self.pick_part.get_or_insert_with(shares).draw(&mut self.stream) as usize];
        let Some(longest) = longest_millis(part).map(|longest| past.even_age(longest)) else {
            return Some(part.draw(Nanos::ZERO, &mut self.stream));
        };
        (0..MOST_TRIES).find_map(|_| {
            let age = past.age(if interruptions * longest > 1e-6 {
                -libm::log1p(self.stream.unit() * libm::expm1(-interruptions * longest)) / interruptions
            } else {
                self.stream.unit() * longest
            });
            match part.draw(Nanos::ZERO, &mut self.stream) {
                Expiry::After(ttl) if ttl.0 as f64 > age => Some(Expiry::After(Millis(ttl.0 - age as u64))),
                _ => None,
            }
        })
    }
}

impl Iterator for Preloader {
    type Item = StoredKey;

    fn next(&mut self) -> Option<StoredKey> {
        loop {
            let (name, interruptions) = self.next_name()?;
            let expiry = match (&self.fresh, &self.state.recent) {
                (Some(expiries), _) => Some(expiries.draw(Nanos::ZERO, &mut self.stream)),
                (None, Some(recent)) => recent.ttl_left(name, &mut self.stream).map(Expiry::After),
                (None, None) => self.draw_aged(interruptions),
            };
            if let Some(expiry) = expiry {
                return Some(StoredKey {
                    key: Key { db: self.db, id: self.first_id.nth(name) },
                    shape: self.shapes.draw(&mut self.stream),
                    deadline: expiry.deadline(Nanos::ZERO, None),
                });
            }
        }
    }
}

/// `None` for a lifetime that does not count from each write.
fn longest_millis(part: Jittered) -> Option<f64> {
    match part.lifetime {
        Lifetime::Uniform(_, high) => Some((high + part.jitter).0 as f64),
        Lifetime::Exponential(mean) => Some((mean.0 * 16 + part.jitter.0) as f64),
        Lifetime::Endless | Lifetime::Shared { .. } => None,
    }
}

/// Relative lifetimes are met in proportion to how many were written within them; the others keep their share.
fn shares_when_aged(parts: &[(f64, Jittered)], interruptions: f64, past: &Past) -> impl Iterator<Item = f64> {
    let stay = move |part: Jittered| past.even_age(mean_spell(part, interruptions)).max(f64::MIN_POSITIVE.sqrt());
    let relative = || parts.iter().filter(|(_, part)| part.lifetime.is_relative());
    let mean = relative().map(|&(weight, part)| weight * stay(part)).sum::<f64>()
        / relative().map(|(weight, _)| weight).sum::<f64>();
    parts
        .iter()
        .map(move |&(weight, part)| if part.lifetime.is_relative() { weight * stay(part) / mean } else { weight })
}
