//! The keys of time zero.
//!
//! In a steady state each name alternates between absent and alive. A life is a run of spells, each ending at the
//! deadline, at a delete, or at a write that starts the next spell. That gives the chance that a name is alive, and its age.

use std::ops::Range;

use super::draws::{Expiries, Jittered, Shapes, parts_of, pick_by_weight};
use super::popularity::segments;
use crate::random::{Stream, WeightedRanges};
use crate::request::{Expiry, KeyCounts, StoredKey};
use crate::units::{Db, Key, KeyId, Millis, Nanos};
use crate::workload::schema::{Family, Lifetime, Preload};

/// Names that see the same traffic.
struct Cohort {
    names: Range<u64>,
    alive_share: f64,
    /// How often, in each millisecond, a request ends a spell early.
    interruptions: f64,
}

pub(super) struct Preloader {
    db: Db,
    first_id: KeyId,
    expiring_share: f64,
    /// In reverse: the last is the one being stored.
    cohorts: Vec<Cohort>,
    parts: Vec<(f64, Jittered)>,
    /// `None` if ages are spread.
    fresh: Option<Expiries>,
    /// Picks a part by how long its keys stay, for the cohort being stored.
    pick_part: Option<WeightedRanges>,
    shapes: Shapes,
    stream: Stream,
}

impl Preloader {
    pub(super) fn new(family: &Family, shapes: Shapes, seed: u64) -> Self {
        Self {
            db: family.db,
            first_id: KeyId::of_name(family.name.as_bytes()),
            expiring_share: family.ttl.expiring_share(),
            cohorts: cohorts(family).into_iter().rev().collect(),
            parts: parts_of(&family.ttl),
            fresh: matches!(family.preload, Preload::Fresh(_)).then(|| Expiries::new(&family.ttl)),
            pick_part: None,
            shapes,
            stream: Stream::new(seed, &["keys", &family.name, "preload"]),
        }
    }

    /// How many names the preload covers. New names follow them.
    pub(super) fn names(&self) -> u64 {
        self.cohorts.first().map_or(0, |last| last.names.end)
    }

    pub(super) fn expected_keys(&self) -> (Db, KeyCounts) {
        let keys = expected(&self.cohorts);
        let with_deadline = (keys * self.expiring_share).round();
        (self.db, KeyCounts { with_deadline: with_deadline as u64, without: (keys - with_deadline) as u64 })
    }

    fn next_name(&mut self) -> Option<(u64, f64)> {
        loop {
            let cohort = self.cohorts.last_mut()?;
            if cohort.alive_share < 1.0 {
                // Jump over the absent names, so that a vast population costs only its keys.
                let absent = libm::log(self.stream.unit()) / libm::log1p(-cohort.alive_share.max(f64::MIN_POSITIVE));
                cohort.names.start = cohort.names.start.saturating_add(absent as u64);
            }
            if let Some(name) = cohort.names.next() {
                return Some((name, cohort.interruptions));
            }
            self.cohorts.pop();
            self.pick_part = None;
        }
    }

    fn draw_aged(&mut self, interruptions: f64) -> Expiry {
        let pick = self.pick_part.get_or_insert_with(|| pick_by_weight(shares_when_aged(&self.parts, interruptions)));
        let (_, part) = self.parts[pick.draw(&mut self.stream) as usize];
        let longest = match part.lifetime {
            Lifetime::Uniform(_, high) => (high + part.jitter).0 as f64,
            Lifetime::Exponential(mean) => (mean.0 * 16 + part.jitter.0) as f64,
            Lifetime::Endless | Lifetime::Shared { .. } => return part.draw(Nanos::ZERO, &mut self.stream),
        };
        loop {
            let age = if interruptions * longest > 1e-6 {
                -libm::log1p(self.stream.unit() * libm::expm1(-interruptions * longest)) / interruptions
            } else {
                self.stream.unit() * longest
            };
            match part.draw(Nanos::ZERO, &mut self.stream) {
                Expiry::After(ttl) if ttl.0 as f64 > age => return Expiry::After(Millis(ttl.0 - age as u64)),
                _ => {}
            }
        }
    }
}

impl Iterator for Preloader {
    type Item = StoredKey;

    fn next(&mut self) -> Option<StoredKey> {
        let (name, interruptions) = self.next_name()?;
        let expiry = match &self.fresh {
            Some(expiries) => expiries.draw(Nanos::ZERO, &mut self.stream),
            None => self.draw_aged(interruptions),
        };
        let deadline = expiry.deadline(Nanos::ZERO, None);
        Some(StoredKey {
            key: Key { db: self.db, id: self.first_id.nth(name) },
            shape: self.shapes.draw(&mut self.stream),
            deadline,
        })
    }
}

/// How many keys `preload = "steady"` stores.
pub(in crate::workload) fn steady_keys(family: &Family) -> f64 {
    expected(&cohorts(family))
}

fn expected(cohorts: &[Cohort]) -> f64 {
    cohorts.iter().map(|cohort| (cohort.names.end - cohort.names.start) as f64 * cohort.alive_share).sum()
}

fn cohorts(family: &Family) -> Vec<Cohort> {
    let all_alive = |keys| vec![Cohort { names: 0..keys, alive_share: 1.0, interruptions: 0.0 }];
    if let Preload::Fresh(keys) | Preload::Aged(keys) = family.preload {
        return all_alive(keys);
    }
    let parts = parts_of(&family.ttl);
    let spell =
        |interruptions| parts.iter().map(|&(weight, part)| weight * mean_spell(part, interruptions)).sum::<f64>();
    let [writes, reads, deletes, increments, _] = family.rates().map(|rate| rate.settled() / 1e3);
    let births = writes + increments + if family.fill_on_miss { reads } else { 0.0 };
    let renewals = writes + if family.renew_on_read { reads } else { 0.0 };
    let Some(population) = family.population else { return all_alive((births * spell(0.0)).round() as u64) };
    let cohort = |(share, names): (f64, Range<u64>)| {
        let each = share / (names.end - names.start) as f64;
        let interruptions = (renewals + deletes) * each;
        let spell = spell(interruptions) * each;
        let (alive, absent) = (births * spell, (1.0 - renewals * spell).max(0.0));
        Cohort { names, alive_share: if alive > 0.0 { alive / (alive + absent) } else { 0.0 }, interruptions }
    };
    segments(population, family.zipf_exponent).into_iter().map(cohort).collect()
}

/// Relative lifetimes are met in proportion to how long they last; the others keep their share.
fn shares_when_aged(parts: &[(f64, Jittered)], interruptions: f64) -> impl Iterator<Item = f64> {
    let relative = || parts.iter().filter(|(_, part)| part.lifetime.is_relative());
    let mean = relative().map(|&(weight, part)| weight * mean_spell(part, interruptions)).sum::<f64>()
        / relative().map(|(weight, _)| weight).sum::<f64>();
    parts.iter().map(
        move |&(weight, part)| {
            if part.lifetime.is_relative() { weight * mean_spell(part, interruptions) / mean } else { weight }
        },
    )
}

/// The mean of the lifetime or the wait for an interruption, whichever is shorter, in milliseconds.
fn mean_spell(part: Jittered, interruptions: f64) -> f64 {
    let rate = interruptions.max(1e-18);
    // The logarithm of the chance that no interruption falls in a uniformly drawn span of up to `width`.
    let spared = |width: Millis| match rate * width.0 as f64 {
        small if small < 1e-5 => -small / 2.0,
        mean => libm::log(-libm::expm1(-mean) / mean),
    };
    let base = match part.lifetime {
        Lifetime::Uniform(low, high) => -rate * low.0 as f64 + spared(Millis(high.0 - low.0)),
        Lifetime::Exponential(mean) => -libm::log1p(rate * mean.0 as f64),
        Lifetime::Endless | Lifetime::Shared { .. } => return 0.0,
    };
    -libm::expm1(base + spared(part.jitter)) / rate
}
