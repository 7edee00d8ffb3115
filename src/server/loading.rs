//! Putting the keys of time zero in place.

use std::collections::BTreeMap;

use super::Server;
use crate::keyspace::Keyspace;
use crate::request::{Catalog, KeyCounts, StoredKey};
use crate::units::Db;

impl Server {
    fn for_each_keyspace(&mut self, mut change: impl FnMut(&mut Keyspace)) {
        change(&mut self.state.keyspace);
        if let Some(replica) = &mut self.state.replica {
            change(&mut replica.keyspace);
        }
    }

    pub(super) fn learn(&mut self, catalog: &Catalog) {
        let clock = self.state.clock.clone();
        self.for_each_keyspace(|keyspace| keyspace.learn(catalog, &clock));
    }

    pub(crate) fn reserve(&mut self, expected: &[(Db, KeyCounts)]) {
        let mut by_database = BTreeMap::<Db, KeyCounts>::new();
        expected.iter().for_each(|&(db, keys)| *by_database.entry(db).or_default() += keys);
        self.for_each_keyspace(|keyspace| by_database.iter().for_each(|(&db, &keys)| keyspace.reserve(db, keys)));
    }

    /// Stores keys of time zero. [`Self::start`] follows the last batch.
    pub(crate) fn preload(&mut self, batch: &[StoredKey], catalog: &Catalog) {
        self.learn(catalog);
        self.for_each_keyspace(|keyspace| {
            batch
                .iter()
                .map(|stored| keyspace.target(stored.key))
                .for_each(|target| keyspace.database(target.db).prefetch(target.position));
            batch
                .iter()
                .for_each(|stored| keyspace.preload(keyspace.target(stored.key), stored.shape, stored.deadline));
            keyspace.journal.iter_mut().for_each(Vec::clear);
        });
    }

    pub(crate) fn start(&mut self) {
        self.for_each_keyspace(|keyspace| {
            keyspace.in_use().to_vec().into_iter().for_each(|db| keyspace.settle_tables(db))
        });
        self.start_from_keyspace();
    }

    /// Rebuilds all that follows the keys, after a preload or a failover has put them there at once.
    pub(super) fn start_from_keyspace(&mut self) {
        self.state.plan_samples();
        self.state.restart_usage();
        if let Some(evictor) = &mut self.state.evictor {
            evictor.restart(&self.state.keyspace);
        }
        self.turns.restart(&mut self.state);
        self.refresh();
    }
}
