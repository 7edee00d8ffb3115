//! What a dump holds at its own moment: stale, live and endless keys by prefix, and the deadlines that bunch.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use derive_more::{Add, AddAssign, Sum};

use super::{About, Census, SnapshotKeys};
use crate::error::Result;
use crate::import::prefixes::Prefixes;
use crate::model::{Footprint, Model};
use crate::request::{Catalog, StoredField, StoredKey};
use crate::units::{Bytes, Nanos};
use crate::workload::Workload;

const STORM_HORIZON_SECS: u64 = 31 * 86_400;
const MOST_STORMS: usize = 5;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Add, AddAssign, Sum)]
pub(crate) struct Amount {
    pub keys: u64,
    pub bytes: Bytes,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Add, Sum)]
pub(crate) struct Holdings {
    pub stale: Amount,
    pub live: Amount,
    pub endless: Amount,
}

impl Holdings {
    pub(crate) fn all(self) -> Amount {
        self.stale + self.live + self.endless
    }
}

/// Far more keys are due from `at` on than before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Storm {
    pub at: Nanos,
    pub lasts: Nanos,
    pub due: Amount,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Survey {
    pub about: About,
    /// Whose memory layout the bytes are in.
    pub model: &'static Model,
    /// The most stale bytes first, then the most bytes.
    pub prefixes: Vec<(String, Holdings)>,
    pub tables: Bytes,
    /// Hash fields past their own deadline, counted as `keys`, and the prefix with most. Their bytes are also in their hashes'.
    pub stale_fields: Option<(Amount, String)>,
    /// The largest few, in order of time.
    pub storms: Vec<Storm>,
}

/// Hands each key of the snapshot to `each`, with its own name as its id and its prefix as its family, and with its
/// fields if any has a deadline.
pub(crate) fn scan_snapshot(
    workload: &Workload,
    path: &Path,
    mut each: impl FnMut(&StoredKey, &[StoredField], &Catalog),
) -> Result<(Census, Catalog)> {
    let census = Census::take(path, workload.input.snapshot_time, workload.server().settings.databases, &[])?;
    let mut keys = SnapshotKeys::open(path, &census, workload.server().settings.databases)?;
    let mut prefixes = Prefixes::new(Catalog::default(), workload.input.prefix_depth);
    prefixes.finder = census.finder.clone();
    let mut batch = Vec::new();
    loop {
        keys.next_stored(&mut prefixes, &mut batch)?;
        if batch.is_empty() {
            return Ok((census, prefixes.catalog));
        }
        let mut fields = keys.fields.chunk_by(|one, next| one.key == next.key).peekable();
        for stored in &batch {
            each(stored, fields.next_if(|it| it[0].key == stored.key).unwrap_or_default(), &prefixes.catalog);
        }
    }
}

impl Survey {
    /// Of a workload's snapshot, in the first of its models. `None` if it has none.
    pub(crate) fn of(workload: &Workload) -> Result<Option<Self>> {
        let Some(path) = &workload.input.snapshot else { return Ok(None) };
        let (model, small_integers) = (workload.server().model, workload.server().settings.small_integers());
        let (mut footprints, mut holdings) = (Vec::<Footprint>::new(), Vec::<Holdings>::new());
        let mut stale_fields = BTreeMap::<usize, Amount>::new();
        let mut due_by_second = BTreeMap::<u64, Amount>::new();
        let (census, catalog) = scan_snapshot(workload, path, |stored, fields, catalog| {
            let unmeasured = &catalog.shapes()[footprints.len()..];
            footprints.extend(unmeasured.iter().map(|it| model.footprint(it.key_size, it.value, small_integers)));
            holdings.resize(catalog.families().len(), Holdings::default());
            let footprint = footprints[stored.shape.index()];
            let family = catalog.shapes()[stored.shape.index()].family.index();
            let holding = &mut holdings[family];
            let stale =
                fields.iter().filter(|it| it.deadline.is_some_and(|at| at.has_passed(Nanos::ZERO))).count() as u64;
            if stale > 0 {
                let bytes = Bytes(footprint.without_deadline.0 / fields.len() as u64 * stale);
                *stale_fields.entry(family).or_default() += Amount { keys: stale, bytes };
            }
            let expiring = Amount { keys: 1, bytes: footprint.with_deadline };
            match stored.deadline {
                // A hash goes with its last field.
                None if !fields.is_empty() && fields.iter().all(|field| field.deadline.is_some()) => {
                    holding.live += Amount { keys: 1, bytes: footprint.without_deadline };
                }
                None => holding.endless += Amount { keys: 1, bytes: footprint.without_deadline },
                Some(deadline) if deadline.has_passed(Nanos::ZERO) => holding.stale += expiring,
                Some(deadline) => {
                    holding.live += expiring;
                    let second = deadline.millis() as u64 / 1000;
                    if second < STORM_HORIZON_SECS {
                        *due_by_second.entry(second).or_default() += expiring;
                    }
                }
            }
        })?;
        let most = stale_fields.iter().max_by_key(|(_, amount)| amount.bytes).map(|(&family, _)| family);
        let stale_fields = most.map(|family| (stale_fields.into_values().sum(), catalog.families()[family].clone()));
        let mut prefixes: Vec<_> = catalog.families().iter().cloned().zip(holdings).collect();
        prefixes.sort_by_key(|(_, holdings)| Reverse((holdings.stale.bytes, holdings.all().bytes)));
        let tables = census.keys.values().flat_map(|keys| [keys.with_deadline + keys.without, keys.with_deadline]);
        let tables = Bytes(tables.map(|keys| model.table.layout.settled_bytes(keys)).sum());
        Ok(Some(Self { about: census.about, model, prefixes, tables, stale_fields, storms: storms(&due_by_second) }))
    }

    pub(crate) fn total(&self) -> Holdings {
        self.prefixes.iter().map(|&(_, holdings)| holdings).sum()
    }
}

/// A storm opens with a second in which many keys are due, and five times more than usual in the minute before.
fn storms(due: &BTreeMap<u64, Amount>) -> Vec<Storm> {
    let keys_in = |second| due.get(&second).map_or(0, |amount: &Amount| amount.keys);
    let many = (due.values().map(|amount| amount.keys).sum::<u64>() / 50).clamp(100, 1000);
    let mut storms = Vec::new();
    let mut calm_from = 0;
    for (&first, _) in due.iter().filter(|(_, amount)| amount.keys >= many) {
        let mut before: Vec<u64> = (first.saturating_sub(60)..first.max(5)).map(keys_in).collect();
        before.sort_unstable();
        let threshold = (5 * before[before.len() / 2]).max(many);
        if first >= calm_from && keys_in(first) >= threshold {
            calm_from = (first..).find(|&second| keys_in(second) < threshold / 2).unwrap_or(first);
            let due = due.range(first..calm_from).map(|(_, &amount)| amount).sum();
            storms.push(Storm { at: Nanos::from_secs(first), lasts: Nanos::from_secs(calm_from - first), due });
        }
    }
    storms.sort_by_key(|storm| Reverse(storm.due.keys));
    storms.truncate(MOST_STORMS);
    storms.sort_by_key(|storm| storm.at);
    storms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steady_expiry_is_no_storm_but_a_bunch_within_it_is() {
        let amount = |keys| Amount { keys, bytes: Bytes(keys) };
        let mut due: BTreeMap<_, _> = (0..600).map(|second| (second, amount(5000))).collect();
        assert_eq!(storms(&due), []);
        due.extend([(100, amount(90_000)), (101, amount(60_000))]);
        let storm = Storm { at: Nanos::from_secs(100), lasts: Nanos::from_secs(2), due: amount(150_000) };
        assert_eq!(storms(&due), [storm]);
    }
}
