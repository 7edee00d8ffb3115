//! A dump's keys as the keys of time zero, and which of a workload's families each belongs to.

use std::collections::BTreeMap;
use std::path::Path;

use super::{About, Rdb, aof};
use crate::error::Result;
use crate::import::database::checked_db;
use crate::import::prefixes::{PrefixFinder, Prefixes};
use crate::model::{Quantum, SmallIntegers};
use crate::request::{BATCH, KeyCounts, StoredField, StoredKey};
use crate::units::{Bytes, Db, Deadline, FamilyId, Key, KeyId};
use crate::workload::{Family, Preload};

/// A dump is in the order of its hash table, so its first names are a random sample.
const SAMPLED_NAMES: u64 = 20_000;

/// What a first pass over a dump finds.
pub(crate) struct Census {
    pub about: About,
    /// The run's time zero, in Unix milliseconds.
    pub zero: i64,
    /// Whether that had to be guessed.
    pub is_zero_assumed: bool,
    pub last_deadline: Option<Deadline>,
    pub keys: BTreeMap<Db, KeyCounts>,
    /// Each family's claim, with the keys that it will get.
    pub claims: Vec<Claim>,
    /// It has learnt from the first names of each database.
    pub finder: PrefixFinder,
    /// What the keys took on the server that wrote them, tables aside, with a quantum of 8 bytes and with one of 16.
    pub(super) own_bytes: [Bytes; 2],
    /// Whether commands in other files follow it.
    pub(super) has_increments: bool,
}

/// Which keys become a family's first names, so that its traffic reaches them.
#[derive(Clone)]
pub(crate) struct Claim {
    db: Db,
    first_id: KeyId,
    prefix: Vec<u8>,
    /// Keys with the prefix.
    matched: u64,
    /// Keys with no family's prefix.
    pub dealt: u64,
}

impl Claim {
    pub(in crate::import) fn keys(&self) -> u64 {
        self.matched + self.dealt
    }
}

/// The family with the longest prefix of this name.
fn claimant(claims: &[Claim], db: Db, name: &[u8]) -> Option<usize> {
    let fits = |(_, claim): &(usize, &Claim)| claim.db == db && name.starts_with(&claim.prefix);
    claims.iter().enumerate().filter(fits).max_by_key(|(_, claim)| claim.prefix.len()).map(|(index, _)| index)
}

impl Census {
    /// `time` is when it was written, in Unix milliseconds, if the user has said.
    pub(in crate::import) fn take(path: &Path, time: Option<i64>, databases: u16, families: &[Family]) -> Result<Self> {
        let claim = |family: &Family| Claim {
            db: family.db,
            first_id: KeyId::of_name(family.name.as_bytes()),
            prefix: family.prefix.as_ref().unwrap_or(&family.name).clone().into_bytes(),
            matched: 0,
            dealt: 0,
        };
        let mut claims: Vec<_> = families.iter().map(claim).collect();
        let mut rdb = Rdb::open(path)?;
        let mut keys = BTreeMap::<Db, KeyCounts>::new();
        let mut finder = PrefixFinder::default();
        let (mut earliest, mut latest) = (None::<i64>, None);
        let (mut builds, mut own_bytes) = (None, [Bytes(0); 2]);
        while let Some(entry) = rdb.next()? {
            let builds = builds
                .get_or_insert_with(|| [Quantum::Eight, Quantum::Sixteen].map(|it| rdb.about.model().with_quantum(it)));
            for (sum, model) in own_bytes.iter_mut().zip(builds) {
                let footprint = model.footprint(rdb.name.len() as u32, entry.value, SmallIntegers::Shared);
                let bytes = if entry.deadline.is_some() { footprint.with_deadline } else { footprint.without_deadline };
                sum.0 = sum.0.saturating_add(bytes.0);
            }
            latest = latest.max(rdb.fields.iter().filter_map(|field| field.deadline).max());
            let db = checked_db(entry.db, databases).map_err(|problem| rdb.blame(problem))?;
            let counts = keys.entry(db).or_default();
            *if entry.deadline.is_some() { &mut counts.with_deadline } else { &mut counts.without } += 1;
            if counts.with_deadline + counts.without <= SAMPLED_NAMES {
                finder.learn(&rdb.name);
            }
            (earliest, latest) = (earliest.into_iter().chain(entry.deadline).min(), latest.max(entry.deadline));
            if let Some(index) = claimant(&claims, db, &rdb.name) {
                claims[index].matched += 1;
            }
        }
        for (&db, counts) in &keys {
            deal_unclaimed(&mut claims, families, db, counts.with_deadline + counts.without);
        }
        let known = time.or(rdb.about.written_at);
        let zero = known.or(earliest).unwrap_or(0);
        Ok(Self {
            has_increments: rdb.about.is_aof_base && !aof::has_no_increments(path),
            own_bytes,
            about: rdb.about,
            zero,
            is_zero_assumed: known.is_none() && earliest.is_some(),
            last_deadline: latest.map(|latest| Deadline::from_millis(latest.saturating_sub(zero))),
            keys,
            claims,
            finder,
        })
    }
}

/// Families that name no prefix, and whose name opens no key, share the keys that nobody claimed, by their size.
fn deal_unclaimed(claims: &mut [Claim], families: &[Family], db: Db, keys: u64) {
    let mut left = keys - claims.iter().filter(|claim| claim.db == db).map(|claim| claim.matched).sum::<u64>();
    let weight = |family: &Family| match (family.population, family.preload) {
        (Some(names), _) | (None, Preload::Fresh(names) | Preload::Aged(names)) => names.max(1),
        (None, Preload::Steady) => family.preloaded_keys().clamp(1.0, 1e12) as u64,
    };
    let is_open =
        |(claim, family): &(&mut Claim, &Family)| claim.db == db && claim.matched == 0 && family.prefix.is_none();
    let open: Vec<_> = claims.iter_mut().zip(families).filter(is_open).collect();
    let mut weights: u64 = open.iter().map(|(_, family)| weight(family)).sum();
    for (claim, family) in open {
        claim.dealt = (u128::from(left) * u128::from(weight(family)) / u128::from(weights)) as u64;
        left -= claim.dealt;
        weights -= weight(family);
    }
}

pub(in crate::import) struct SnapshotKeys {
    rdb: Rdb<'static>,
    zero: i64,
    databases: u16,
    /// Their counts run down as the keys are handed out.
    claims: Vec<Claim>,
    /// Those of the latest batch's hashes.
    pub fields: Vec<StoredField>,
}

impl SnapshotKeys {
    pub(in crate::import) fn open(path: &Path, census: &Census, databases: u16) -> Result<Self> {
        Ok(Self {
            rdb: Rdb::open(path)?,
            zero: census.zero,
            databases,
            claims: census.claims.clone(),
            fields: Vec::new(),
        })
    }

    /// Replaces `batch` with the next keys. An empty batch ends them.
    pub(in crate::import) fn next_stored(&mut self, prefixes: &mut Prefixes, batch: &mut Vec<StoredKey>) -> Result<()> {
        batch.clear();
        self.fields.clear();
        while batch.len() < BATCH
            && let Some(entry) = self.rdb.next()?
        {
            let db = checked_db(entry.db, self.databases).map_err(|problem| self.rdb.blame(problem))?;
            let claimed = self.claim(db);
            let name = &self.rdb.name;
            let shape = match claimed {
                Some((family, _)) => prefixes.shape_in(family, name.len() as u32, entry.value),
                None => prefixes.shape(name, name.len() as u32, entry.value),
            };
            let key = Key { db, id: claimed.map_or_else(|| KeyId::of_name(name), |(_, id)| id) };
            let zero = self.zero;
            let in_the_run = |at: i64| Deadline::from_millis(at.saturating_sub(zero));
            self.fields.extend(self.rdb.fields.iter().map(|field| StoredField {
                key,
                id: field.id,
                name_size: field.name_size,
                value_size: field.value_size,
                deadline: field.deadline.map(in_the_run),
            }));
            batch.push(StoredKey {
                key,
                shape: shape.map_err(|problem| self.rdb.blame(problem))?,
                deadline: entry.deadline.map(in_the_run),
            });
        }
        Ok(())
    }

    /// A dump is in the order of its hash table, so this ranks the keys at random.
    fn claim(&mut self, db: Db) -> Option<(FamilyId, KeyId)> {
        let by_prefix = claimant(&self.claims, db, &self.rdb.name);
        let index = by_prefix.or_else(|| self.claims.iter().position(|claim| claim.db == db && claim.dealt > 0))?;
        let claim = &mut self.claims[index];
        let left = if by_prefix.is_some() { &mut claim.matched } else { &mut claim.dealt };
        *left = left.checked_sub(1)?;
        Some((FamilyId(index as u16), claim.first_id.nth(claim.keys())))
    }
}
