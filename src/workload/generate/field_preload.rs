//! The hashes of time zero in a family of fields: which there are, and the deadline of each field.

use std::ops::Range;

use super::draws::Expiries;
use super::popularity::segments;
use crate::random::{Exponential, Stream, WeightedRanges};
use crate::request::Expiry;
use crate::units::{Deadline, Millis, Nanos};
use crate::workload::schema::{Family, HashFields, Preload};

pub(super) struct PreloadedHash {
    /// Its number within the family.
    pub name: u64,
    pub deadline: Option<Deadline>,
    pub field_deadlines: Vec<Option<Deadline>>,
}

/// Names that see the same traffic.
struct Cohort {
    names: Range<u64>,
    /// In a steady state with a population: the mean number of live fields for each name. Their count follows a Poisson law.
    fields_each: Option<f64>,
}

pub(super) struct HashPreloader {
    /// In reverse: the last is the one being stored.
    cohorts: Vec<Cohort>,
    names: u64,
    counts: WeightedRanges,
    field_expiries: Expiries,
    key_expiries: Expiries,
    /// No field is older. Zero if all are fresh.
    oldest: Millis,
    stream: Stream,
}

impl HashPreloader {
    pub(super) fn new(family: &Family, fields: &HashFields, seed: u64) -> Self {
        let first = |hashes| vec![Cohort { names: 0..hashes, fields_each: None }];
        let mut counts: Vec<_> = fields.counts.iter().map(|&(share, count)| (share, u64::from(count.max(1)))).collect();
        let cohorts = match (family.preload, family.population) {
            (Preload::Fresh(hashes) | Preload::Aged(hashes), _) => first(hashes),
            (Preload::Steady, None) => {
                counts = vec![(1.0, 1)];
                first(family.preloaded_fields().round() as u64)
            }
            (Preload::Steady, Some(population)) => {
                let cohort = |(share, names): (f64, Range<u64>)| Cohort {
                    fields_each: Some(family.preloaded_fields() * share / (names.end - names.start) as f64),
                    names,
                };
                segments(population, family.popularity).into_iter().rev().map(cohort).collect()
            }
        };
        // The longest TTL of an exponential law leaves out a twentieth of it, and four times that next to none.
        let oldest =
            fields.ttl.longest().filter(|_| !matches!(family.preload, Preload::Fresh(_))).unwrap_or_default() * 4;
        Self {
            names: cohorts.first().map_or(0, |last| last.names.end),
            cohorts,
            counts: WeightedRanges::new(&counts.iter().map(|&(share, it)| (share, it..it + 1)).collect::<Vec<_>>()),
            field_expiries: Expiries::new(&fields.ttl),
            key_expiries: Expiries::new(&family.ttl),
            oldest: oldest.whole_millis(),
            stream: Stream::new(seed, &["keys", &family.name, "preload"]),
        }
    }

    pub(super) fn names(&self) -> u64 {
        self.names
    }

    /// The next name that has fields, and how many.
    fn next_name(&mut self) -> Option<(u64, u64)> {
        loop {
            let cohort = self.cohorts.last_mut()?;
            let Some(mean) = cohort.fields_each else {
                return cohort.names.next().map(|name| (name, self.counts.draw(&mut self.stream)));
            };
            // Fields fall along the names as a Poisson process, so a vast population costs only its fields.
            let mut gap = || Exponential::default().draw(&mut self.stream) / mean.max(f64::MIN_POSITIVE);
            let first = gap();
            cohort.names.start = cohort.names.start.saturating_add(first as u64);
            if let Some(name) = cohort.names.next() {
                let places = std::iter::successors(Some(first.fract()), |place| Some(place + gap()));
                return Some((name, places.take_while(|&place| place < 1.0).count() as u64));
            }
            self.cohorts.pop();
        }
    }

    /// A live field's age and deadline. A longer TTL is met more often, as it would be on a server.
    fn draw_field(&mut self) -> (u64, Option<Deadline>) {
        const MOST_TRIES: u32 = 100_000;
        let mut expiry = self.field_expiries.draw(Nanos::ZERO, &mut self.stream);
        if self.oldest > Millis(0) && matches!(expiry, Expiry::After(_)) {
            for _ in 0..MOST_TRIES {
                let age = self.stream.below(self.oldest.0);
                match expiry {
                    Expiry::After(ttl) if ttl.0 > age => {
                        return (age, Some(Deadline::after(Nanos::ZERO, Millis(ttl.0 - age))));
                    }
                    _ => expiry = self.field_expiries.draw(Nanos::ZERO, &mut self.stream),
                }
            }
        }
        (0, expiry.deadline(Nanos::ZERO, None))
    }
}

impl Iterator for HashPreloader {
    type Item = PreloadedHash;

    fn next(&mut self) -> Option<PreloadedHash> {
        loop {
            let (name, count) = self.next_name()?;
            let (ages, field_deadlines): (Vec<_>, _) = (0..count).map(|_| self.draw_field()).unzip();
            // The hash's own TTL counts from its latest write, and may have taken it since.
            let age = ages.into_iter().min().unwrap_or(0);
            let expiry = match self.key_expiries.draw(Nanos::ZERO, &mut self.stream) {
                Expiry::After(ttl) if ttl.0 <= age => continue,
                Expiry::After(ttl) => Expiry::After(Millis(ttl.0 - age)),
                expiry => expiry,
            };
            return Some(PreloadedHash { name, deadline: expiry.deadline(Nanos::ZERO, None), field_deadlines });
        }
    }
}
