//! The server's side of the cycle's work on hash fields.

use super::StrategyHost;
use crate::expiry::{FieldHost, Sampled};
use crate::model::Reclaim;
use crate::units::{Db, Key, Scale};

impl FieldHost for StrategyHost<'_> {
    fn reclaim(&self) -> Reclaim {
        self.store.model.fields.reclaim
    }

    fn scale(&self) -> Scale {
        self.store.fields.scale()
    }

    fn listed_hashes(&self, db: Db) -> u64 {
        self.store.fields.get().map_or(0, |fields| fields.listed(db))
    }

    fn expire_in_order(&mut self, db: Db, quota: u64) -> Sampled {
        // The server reads the clock once for each call.
        let (now, mut done) = (self.store.clock.now, Sampled::default());
        while done.expired < quota {
            let Some(fields) = self.store.change().fields.get_mut() else { break };
            let Some(key) = fields.next_due(db, now) else {
                done.finished_pass = fields.finish_slot(db);
                break;
            };
            done.keys += 1;
            done.expired += self.meet_hash(key, quota - done.expired);
        }
        done
    }

    fn sample_hashes(&mut self, db: Db, hashes: u64, most_each: u64) -> Sampled {
        let (wanted, mut sampled) = (hashes.min(self.listed_hashes(db)), Sampled::default());
        let (mut found, mut has_more) = (Vec::new(), false);
        while sampled.keys < wanted && !sampled.finished_pass {
            let Some(bucket) = self.store.fields.get().and_then(|fields| fields.bucket(db, &mut found)) else { break };
            for &key in &found {
                let expired = self.meet_hash(key, most_each);
                has_more = if expired > 0 { expired == most_each } else { has_more };
                sampled.keys += 1;
                sampled.expired += u64::from(expired > 0);
            }
            if !has_more || found.is_empty() {
                let fields = self.store.change().fields.get_mut();
                sampled.finished_pass = fields.is_none_or(|fields| fields.pass_bucket(db, bucket));
            }
        }
        sampled
    }
}

impl StrategyHost<'_> {
    fn meet_hash(&mut self, key: Key, most: u64) -> u64 {
        let looking = self.store.sampling_time(key.db, 1);
        self.store.clock().spend(looking);
        self.store.change().reclaim_fields(key, most)
    }
}
