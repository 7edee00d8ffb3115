//! The keys of a family whose hashes are written and read a field at a time.

use super::Ttl;
use super::sizes::{self, Sizes};
use super::table_reader::Fields;
use crate::error::Result;
use crate::model::Value;

pub(super) const KEYS: [&str; 3] = ["field-ttl", "field-write-rate", "field-size"];

const DEFAULT_NAME_SIZE: u32 = 12;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct HashFields {
    pub ttl: Ttl,
    /// Each key size and [`Value::field`] that a write can have, with its share.
    pub shapes: Vec<(f64, u32, Value)>,
    /// How many fields a preloaded hash has.
    pub counts: Sizes,
}

impl HashFields {
    pub(super) fn are_given(family: &Fields) -> bool {
        KEYS.iter().any(|key| family.get(key).is_some())
    }

    pub(super) fn read(family: &Fields) -> Result<Option<Self>> {
        if !Self::are_given(family) {
            return Ok(None);
        }
        let keys = sizes::read(family, "key-size", 24, 8)?;
        let names = sizes::read(family, "field-size", DEFAULT_NAME_SIZE, 8)?;
        let values = sizes::read(family, "value-size", 100, 64)?;
        sizes::check_combinations(family, [&keys, &names, &values])?;
        let mut shapes = Vec::new();
        for &(key_share, key_size) in &keys {
            for &(name_share, name) in &names {
                let shape = |&(share, value)| (key_share * name_share * share, key_size, Value::field(name, value));
                shapes.extend(values.iter().map(shape));
            }
        }
        let counts = sizes::read(family, "elements", 1, 64)?;
        Ok(Some(Self { ttl: Ttl::read(family, "field-ttl")?, shapes, counts }))
    }

    pub(crate) fn mean_count(&self) -> f64 {
        self.counts.iter().map(|&(share, count)| share * f64::from(count.max(1))).sum()
    }
}
