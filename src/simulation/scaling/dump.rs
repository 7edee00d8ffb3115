//! A snapshot's keys, thinned to one in so many.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::import::source_of;
use crate::keyspace::Price;
use crate::metrics::Doubt;
use crate::model::SmallIntegers;
use crate::request::{BATCH, Catalog, KeyCounts, Request, Source, StoredField, StoredKey};
use crate::simulation::Cutoff;
use crate::units::{Db, Deadline, KeyId, Nanos, Scale};
use crate::workload::{Generator, Preload, Workload};

/// The keys that were kept, still with the full server's deadlines.
pub(super) struct Dump {
    keys: Vec<(StoredKey, Vec<StoredField>)>,
    scale: Scale,
    catalog: Catalog,
    end: Nanos,
    notes: Vec<String>,
    doubts: Vec<Doubt>,
    /// By how much the kept keys' bytes, multiplied back, miss those of all.
    pub missed_bytes: f64,
    /// Among all of its keys that have a deadline.
    pub slowest_to_free: Option<Price>,
}

impl Dump {
    /// Keys are counted off among those of their own family, database and size, so that each kind keeps its share.
    pub(super) fn read(workload: &Workload, scale: Scale, seed: u64, cutoff: Cutoff) -> Result<Self> {
        let (mut source, setup) = (source_of(workload, seed)?, workload.server());
        let (mut batch, mut keys, mut prices) = (Vec::new(), Vec::new(), Vec::<Price>::new());
        let (mut counts, mut missed_bytes, mut slowest_to_free) = (BTreeMap::new(), 0.0, None::<Price>);
        while source.next_stored(&mut batch).map(|()| !batch.is_empty())? {
            cutoff.check()?;
            let shapes = &source.catalog().shapes()[prices.len()..];
            prices.extend(shapes.iter().map(|&shape| Price::of(shape, setup.model, SmallIntegers::Own, &setup.costs)));
            for &stored in &batch {
                let price = prices[stored.shape.index()];
                let bytes = price.bytes(stored.deadline).0;
                let kind = (price.family, stored.key.db, stored.deadline.is_some(), bytes.max(1).ilog2());
                let count = counts.entry(kind).or_insert(scale.factor() / 2);
                *count += 1;
                missed_bytes += bytes as f64;
                if count.is_multiple_of(scale.factor()) {
                    let fields = source.stored_fields().iter().filter(|field| field.key == stored.key);
                    keys.push((stored, fields.copied().collect()));
                    missed_bytes -= bytes as f64 * scale.as_f64();
                }
                if stored.deadline.is_some()
                    && slowest_to_free.is_none_or(|slowest| slowest.free_time < price.free_time)
                {
                    slowest_to_free = Some(price);
                }
            }
        }
        let (catalog, end, notes, doubts) = (source.catalog().clone(), source.end(), source.notes(), source.doubts());
        Ok(Self { keys, scale, catalog, end, notes, doubts, missed_bytes: missed_bytes.abs(), slowest_to_free })
    }

    pub(super) fn family_name(&self, price: Price) -> &str {
        &self.catalog.families()[price.family.index()]
    }

    /// For a miniature at this dump's scale or a multiple of it. A family's keys become its first names.
    pub(super) fn source(&self, small: &Workload, seed: u64) -> Result<Box<dyn Source + Send>> {
        let (mut small, scale) = (small.clone(), small.shrunk_by);
        let shorten = |deadline: &mut Option<Deadline>| {
            // Rounded so that a key stays overdue, or stays alive.
            *deadline = deadline.map(|it| Deadline::from_millis(it.millis().div_euclid(scale.factor() as i64)));
        };
        let mut names = vec![0; small.families.len()];
        let mut keys: Vec<_> =
            self.keys.iter().step_by((scale.factor() / self.scale.factor()) as usize).cloned().collect();
        for (stored, fields) in &mut keys {
            let family = self.catalog.shapes()[stored.shape.index()].family.index();
            if let Some(used) = names.get_mut(family) {
                stored.key.id = KeyId::of_name(small.families[family].name.as_bytes()).nth(*used);
                *used += 1;
            }
            shorten(&mut stored.deadline);
            for field in fields {
                field.key = stored.key;
                shorten(&mut field.deadline);
            }
        }
        for (family, names) in small.families.iter_mut().zip(names) {
            (family.preload, family.population) = (Preload::Fresh(names), family.population.map(|all| all.max(names)));
        }
        Ok(Box::new(Thinned {
            keys,
            fields: Vec::new(),
            catalog: self.catalog.clone(),
            traffic: Generator::new(&small, seed, small.duration.unwrap_or(scale.small_time(self.end)))?,
            notes: self.notes.clone(),
            doubts: self.doubts.clone(),
        }))
    }

    /// How long the full run lasts if the workload does not say.
    pub(super) fn end(&self) -> Nanos {
        self.end
    }
}

struct Thinned {
    keys: Vec<(StoredKey, Vec<StoredField>)>,
    fields: Vec<StoredField>,
    catalog: Catalog,
    traffic: Generator,
    notes: Vec<String>,
    doubts: Vec<Doubt>,
}

impl Source for Thinned {
    fn next_stored(&mut self, batch: &mut Vec<StoredKey>) -> Result<()> {
        batch.clear();
        self.fields.clear();
        for (stored, fields) in self.keys.drain(self.keys.len().saturating_sub(BATCH)..) {
            batch.push(stored);
            self.fields.extend(fields);
        }
        Ok(())
    }

    fn stored_fields(&self) -> &[StoredField] {
        &self.fields
    }

    fn next_requests(&mut self, batch: &mut Vec<Request>) -> Result<()> {
        self.traffic.next_requests(batch)
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn expected_keys(&self) -> Vec<(Db, KeyCounts)> {
        let counts = |stored: &StoredKey| KeyCounts {
            with_deadline: stored.deadline.is_some().into(),
            without: stored.deadline.is_none().into(),
        };
        self.keys.iter().map(|(stored, _)| (stored.key.db, counts(stored))).collect()
    }

    fn end(&self) -> Nanos {
        self.traffic.end()
    }

    fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }

    fn doubts(&self) -> Vec<Doubt> {
        self.doubts.clone()
    }
}
