//! A dump as an inventory.

use super::figure::Amount;
use super::inventory::{Inventory, Life, Origin, SeenKey, Tally};
use crate::error::Result;
use crate::import::{About, scan_snapshot};
use crate::metrics::Doubt;
use crate::model::Footprint;
use crate::request::StoredField;
use crate::units::{Millis, Nanos};
use crate::workload::Workload;

pub(crate) struct Dump {
    pub about: About,
    pub inventory: Inventory,
    /// Why these may not be all the keys that the server held, and why not all its memory.
    pub missing_keys: Vec<Doubt>,
    pub unexplained_memory: Option<Doubt>,
}

impl Dump {
    /// A workload's snapshot, in the first of its models. `None` if it has none.
    pub(crate) fn read(workload: &Workload) -> Result<Option<Self>> {
        let Some(path) = &workload.input.snapshot else { return Ok(None) };
        let (model, small_integers) = (workload.server().model, workload.server().settings.small_integers());
        let (mut footprints, mut tally) = (Vec::<Footprint>::new(), Tally::default());
        let (census, catalog) = scan_snapshot(workload, path, |stored, fields, catalog| {
            let unmeasured = &catalog.shapes()[footprints.len()..];
            footprints.extend(unmeasured.iter().map(|it| model.footprint(it.key_size, it.value, small_integers)));
            let (shape, footprint) = (catalog.shapes()[stored.shape.index()], footprints[stored.shape.index()]);
            let place = (stored.key.db, shape.family.0.into());
            let life = match stored.deadline {
                None if !fields.is_empty() && fields.iter().all(|field| field.deadline.is_some()) => {
                    Life::WithItsFields
                }
                None => Life::Endless,
                Some(deadline) if deadline.has_passed(Nanos::ZERO) => Life::Stale,
                Some(deadline) => Life::Live { left: Millis(deadline.millis() as u64), ago: Millis(0) },
            };
            let bytes = if stored.deadline.is_some() { footprint.with_deadline } else { footprint.without_deadline }.0;
            tally.add(
                place,
                &SeenKey { name_len: shape.key_size, value: shape.value, bytes: bytes as f64, life, weight: 1.0 },
            );
            let is_stale = |field: &&StoredField| field.deadline.is_some_and(|at| at.has_passed(Nanos::ZERO));
            if let stale @ 1.. = fields.iter().filter(is_stale).count() as u64 {
                let bytes = footprint.without_deadline.0 / fields.len() as u64 * stale;
                tally.stock(place).stale_fields += Amount { keys: stale as f64, bytes: bytes as f64 };
            }
        })?;
        let mut inventory = Inventory::of(Origin::Dump, tally, catalog.families(), census.table_bytes(model).0 as f64);
        inventory.stale.take_if(|_| census.is_zero_assumed || census.about.omits_overdue_keys());
        let (missing_keys, unexplained_memory) = (census.missing_keys(), census.unexplained_memory());
        Ok(Some(Self { about: census.about, inventory, missing_keys, unexplained_memory }))
    }
}
