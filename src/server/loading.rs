//! Putting the keys of time zero in place.

use std::collections::BTreeMap;

use super::Server;
use crate::request::{Catalog, KeyCounts, StoredField, StoredKey};
use crate::units::Db;

impl Server {
    pub(super) fn learn(&mut self, catalog: &Catalog) {
        if !self.store.keyspace.knows(catalog) {
            let costs = self.store.clock.costs;
            self.current_store().keyspaces().for_each(|keyspace| keyspace.learn(catalog, &costs));
            self.store.change().listeners.resident.iter_mut().for_each(|resident| resident.learn(catalog));
        }
    }

    pub(crate) fn reserve(&mut self, expected: &[(Db, KeyCounts)]) {
        let mut by_database = BTreeMap::<Db, KeyCounts>::new();
        expected.iter().for_each(|&(db, keys)| *by_database.entry(db).or_default() += keys);
        for keyspace in self.store.change().keyspaces() {
            by_database.iter().for_each(|(&db, &keys)| keyspace.reserve(db, keys));
        }
    }

    /// Stores keys of time zero. [`Self::start`] follows the last batch.
    pub(crate) fn preload(&mut self, batch: &[StoredKey], fields: &[StoredField], catalog: &Catalog) {
        self.learn(catalog);
        let reshaped = (!fields.is_empty()).then(|| self.store.change().preload_fields(batch, fields));
        let batch = reshaped.as_deref().unwrap_or(batch);
        self.store.change().keyspaces().for_each(|keyspace| keyspace.preload(batch));
        let store = self.store.change();
        store.listeners.resident.iter_mut().for_each(|resident| resident.preload(batch, &store.keyspace));
    }

    pub(crate) fn start(&mut self) {
        self.store.change().finish_loading();
        self.start_from_keyspace();
    }

    /// Rebuilds all that follows the keys, after a preload or a failover has put them there at once.
    pub(super) fn start_from_keyspace(&mut self) {
        self.store.plan_samples();
        self.evictor.iter_mut().for_each(|evictor| evictor.forget_candidates());
        self.strategy.restart(&mut self.store);
        self.schedule();
    }
}
