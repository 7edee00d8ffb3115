//! How many of the server's keys each known one stands for.

use foldhash::HashMap;

use super::{Keys, Known};
use crate::units::Db;

/// So many large keys of one form in the sample are no accident: they show how many more there are.
const FEWEST_TO_MULTIPLY: u32 = 8;

#[derive(Default)]
struct Group {
    known: f64,
    sampled: u32,
    /// How many keys the sample makes it.
    estimate: f64,
}

impl Keys {
    pub(in crate::observe::probe) fn is_large(&self, known: &Known) -> bool {
        known.largest_size() >= self.large_from
    }

    /// In the order of `known`. `of_a_name` is the weight of one name in a database's windows.
    pub(in crate::observe::probe) fn weights(&self, of_a_name: impl Fn(Db) -> f64) -> Vec<f64> {
        let group_of = |known: &Known| (known.key.db, known.form, known.key.kind, self.is_large(known));
        let by_sample = |known: &Known| known.key.weight * of_a_name(known.key.db);
        let mut groups = HashMap::<_, Group>::default();
        for known in self.known.iter().filter(|known| known.counted.is_none()) {
            let group = groups.entry(group_of(known)).or_default();
            group.known += 1.0;
            group.sampled += u32::from(known.key.weight > 0.0);
            group.estimate += by_sample(known);
        }
        let weight = |known: &Known| {
            let (None, Some(group)) = (known.counted, groups.get(&group_of(known))) else {
                return known.counted.unwrap_or(0.0);
            };
            match group.sampled {
                0 => 1.0,
                _ if !self.is_large(known) => by_sample(known),
                1..FEWEST_TO_MULTIPLY => 1.0,
                _ => 1.0 + (group.estimate - group.known).max(0.0) * by_sample(known) / group.estimate,
            }
        };
        self.known.iter().map(weight).collect()
    }
}
