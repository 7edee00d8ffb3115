//! Joins a history to an observation, and stands in for the server where that is not at hand.

use std::sync::Arc;

use super::figure::Amount;
use super::inventory::Inventory;
use super::observation::Observation;
use super::record::{Past, Record, Sample};
use super::sample::Probed;
use crate::error::Result;
use crate::import::{Observed, Reading};
use crate::units::{Bytes, Db};

/// An older look says too little of what memory holds.
const OLDEST_LOOK_SECS: f64 = 3600.0;

/// Far beyond any server, and far from what a sum of bytes can hold.
const MOST_BYTES: f64 = 1e15;

/// The records since the server last started.
pub(crate) fn since_restart(past: &[Arc<Record>]) -> &[Arc<Record>] {
    &past[past.iter().rposition(|record| record.has_restart()).unwrap_or(0)..]
}

/// INFO as the latest records have it. `place` names the history in messages.
pub(crate) fn last_readings(past: &[Arc<Record>], place: &str) -> Result<Option<Observed>> {
    let details: Vec<_> = since_restart(past).iter().filter_map(|record| record.detail.as_ref()).collect();
    let read = |first: usize| {
        let mut observed = Observed::of_replies(place, &Vec::from_iter(details[first..].iter().map(|it| &it.info)))?;
        // Two readings of one moment count as one.
        let latest = observed.readings.iter_mut().rev().zip(details.iter().rev());
        latest.for_each(|(reading, detail)| reading.put_back(Db(0), detail.put_back));
        Ok(observed)
    };
    // The statistics may have been reset between the only two.
    details.len().checked_sub(1).map(|last| read(0).or_else(|_: crate::error::Error| read(last))).transpose()
}

impl Observation {
    /// `now` is the Unix time. With no source that shows the keys, those of the history's last look stand in.
    pub(crate) fn join(&mut self, mut past: Past, now: f64) {
        let last = past.last().map_or(f64::NEG_INFINITY, |record| record.at);
        if self.visit.is_some() {
            past.extend(self.record(now.max(last), &Inventory::by_prefix(&self.inventory)).map(Arc::new));
        } else if self.inventory.is_none() {
            let mut recent = since_restart(&past).iter().rev().take_while(|record| record.at > last - OLDEST_LOOK_SECS);
            let look = recent.find(|record| record.sample.is_some());
            self.inventory = look.and_then(|record| record.sample.as_ref()).map(Sample::inventory);
            // The books are as of that look, or what has changed since would be put down to its keys.
            if let Some((look, memory)) = look.zip(self.level.as_mut().and_then(|level| level.memory.as_mut())) {
                let keys = Bytes(look.key_bytes.min(MOST_BYTES) as u64);
                (memory.used, memory.keys) = (memory.used - memory.keys + keys, keys);
                self.used_memory = Some(memory.used);
            }
            self.stale = self.stale_keys();
        }
        self.past = past;
    }

    /// What a history keeps of a look, under these `prefixes`.
    pub(crate) fn record(&self, at: f64, prefixes: &[(String, super::Stock)]) -> Option<Record> {
        let flows = self.watched.as_ref().and_then(|watched| watched.flows.as_deref()).unwrap_or_default();
        let sample = self.inventory.as_ref().map(|inventory| Sample::of(inventory, prefixes, flows));
        Some(Record { sample, ..Record::of(at, self.readings.as_ref()?.now())? })
    }

    /// Of a live server, or of a node in a cluster's history.
    pub(crate) fn address(&self) -> Option<&str> {
        self.visit.as_ref().map(|visit| visit.address.as_str()).or_else(|| self.past.last()?.node.as_deref())
    }

    /// Whether a history is all that is known of the keys.
    pub(crate) fn is_recalled(&self) -> bool {
        !self.past.is_empty() && self.visit.is_none() && self.dump.is_none()
    }
}

impl Reading {
    /// As it would be with these stale keys still there.
    pub(crate) fn put_back(&mut self, db: Db, stale: Amount) {
        let databases = self.databases.as_deref_mut().unwrap_or_default();
        let index = databases.iter().position(|database| database.db == db).unwrap_or(0);
        let Some((database, memory)) = databases.get_mut(index).zip(self.memory.as_mut()) else { return };
        (database.keys, database.expiring) = (database.keys + stale.keys, database.expiring + stale.keys);
        let bytes = Bytes(stale.bytes.min(MOST_BYTES) as u64);
        (memory.used, memory.keys, memory.dataset) =
            (memory.used + bytes, memory.keys + bytes, memory.dataset.map(|it| it + bytes));
        // The holes that they left would not be there.
        memory.holes = memory.holes.map(|holes| Bytes(holes.0.saturating_sub(bytes.0)));
    }
}

impl Probed {
    /// As it would be if the stale keys that it found were more by this `share`.
    pub(crate) fn put_back(&mut self, share: f64) {
        let (Some(sample), Some(observed)) = (&mut self.sample, &mut self.observed) else { return };
        for ((db, _), stale) in &sample.stale_by_prefix {
            let more = Amount { keys: stale.keys * share, bytes: stale.bytes.value * share };
            observed.readings.iter_mut().for_each(|reading| reading.put_back(*db, more));
        }
        for stale in sample.stale.iter_mut().chain(sample.stale_by_prefix.values_mut()) {
            (stale.keys, stale.bytes) = (stale.keys * (1.0 + share), stale.bytes.times(1.0 + share));
        }
    }
}
