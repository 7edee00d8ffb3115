//! A dump's keys as the keys of time zero, and which of a workload's families each belongs to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::{About, Rdb, aof};
use crate::error::Result;
use crate::import::database::checked_db;
use crate::import::prefixes::{Names, Prefixes};
use crate::model::{Model, Quantum, SmallIntegers};
use crate::request::{BATCH, Catalog, KeyCounts, StoredField, StoredKey};
use crate::units::{Bytes, Db, Deadline, FamilyId, Key, KeyId};
use crate::workload::{Family, Preload, Workload};

/// A dump is in the order of its hash table, so its first names are a random sample.
const SAMPLED_NAMES: u64 = 20_000;

/// What a first pass over a dump finds.
#[derive(Clone, Default)]
pub(crate) struct Census {
    pub about: About,
    /// The run's time zero, in Unix milliseconds.
    pub zero: i64,
    /// Whether that had to be guessed.
    pub is_zero_assumed: bool,
    /// Deadlines, in Unix milliseconds.
    earliest: Option<i64>,
    latest: Option<i64>,
    pub keys: BTreeMap<Db, KeyCounts>,
    /// Each family's claim, with the keys that it will get.
    pub claims: Vec<Claim>,
    /// It has learnt from the first names of each database, and from the openings of all.
    pub names: Names,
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

/// The last first pass, since a command asks for it again at every run, and a dump takes seconds to read.
static LAST_COUNT: Mutex<Option<(Counted, Census)>> = Mutex::new(None);

/// A file as it was, and the prefixes that were counted in it.
type Counted = (PathBuf, Option<(u64, Option<SystemTime>)>, Vec<(Db, Vec<u8>)>);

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
        let claims: Vec<_> = families.iter().map(claim).collect();
        let file = path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        let wanted =
            (path.to_owned(), file, claims.iter().map(|claim| (claim.db, claim.prefix.clone())).collect::<Vec<_>>());
        let mut last = LAST_COUNT.lock().unwrap_or_else(PoisonError::into_inner);
        let serves = |(known, census): &&(Counted, Self)| {
            census.keys.keys().all(|db| db.0 < databases)
                && (&known.0, known.1) == (&wanted.0, wanted.1)
                && (claims.is_empty() || known.2 == wanted.2)
        };
        let mut census = match last.as_ref().filter(serves) {
            Some((_, census)) => census.clone(),
            None => last.insert((wanted, Self::count(path, databases, claims.clone())?)).1.clone(),
        };
        let counted = claims.into_iter().zip(&census.claims);
        census.claims = counted.map(|(claim, counted)| Claim { matched: counted.matched, ..claim }).collect();
        for (&db, counts) in &census.keys {
            deal_unclaimed(&mut census.claims, families, db, counts.total());
        }
        let known = time.or(census.about.written_at);
        census.zero = known.or(census.earliest).unwrap_or(0);
        census.is_zero_assumed = known.is_none() && census.earliest.is_some();
        census.has_increments = census.about.is_aof_base && !aof::has_no_increments(path);
        Ok(census)
    }

    fn count(path: &Path, databases: u16, claims: Vec<Claim>) -> Result<Self> {
        let (mut rdb, mut census, mut builds) = (Rdb::open(path)?, Self { claims, ..Self::default() }, None);
        while let Some(entry) = rdb.next()? {
            let builds = builds
                .get_or_insert_with(|| [Quantum::Eight, Quantum::Sixteen].map(|it| rdb.about.model().with_quantum(it)));
            for (sum, model) in census.own_bytes.iter_mut().zip(builds) {
                let footprint = model.footprint(rdb.name.len() as u32, entry.value, SmallIntegers::Shared);
                let bytes = if entry.deadline.is_some() { footprint.with_deadline } else { footprint.without_deadline };
                sum.0 = sum.0.saturating_add(bytes.0);
            }
            let db = checked_db(entry.db, databases).map_err(|problem| rdb.blame(problem))?;
            let counts = census.keys.entry(db).or_default();
            *if entry.deadline.is_some() { &mut counts.with_deadline } else { &mut counts.without } += 1;
            if counts.total() <= SAMPLED_NAMES {
                census.names.learn(&rdb.name);
            } else {
                census.names.learn_opening(&rdb.name, false);
            }
            census.earliest = census.earliest.into_iter().chain(entry.deadline).min();
            census.latest = census.latest.max(entry.deadline).max(rdb.fields.iter().filter_map(|it| it.deadline).max());
            if let Some(index) = claimant(&census.claims, db, &rdb.name) {
                census.claims[index].matched += 1;
            }
        }
        Ok(Self { about: rdb.about, ..census })
    }

    pub(in crate::import) fn last_deadline(&self) -> Option<Deadline> {
        self.latest.map(|latest| Deadline::from_millis(latest.saturating_sub(self.zero)))
    }

    /// What the hash tables of its keys take.
    pub(crate) fn table_bytes(&self, model: &Model) -> Bytes {
        let counts = self.keys.values().flat_map(|keys| [keys.total(), keys.with_deadline]);
        Bytes(counts.map(|keys| model.table.layout.settled_bytes(keys)).fold(0, u64::saturating_add))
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

/// Hands each key of the snapshot to `each`, with its own name as its id and its prefix as its family, and with its
/// fields if any has a deadline.
pub(crate) fn scan_snapshot(
    workload: &Workload,
    path: &Path,
    mut each: impl FnMut(&StoredKey, &[StoredField], &Catalog),
) -> Result<(Census, Catalog)> {
    let census = Census::take(path, workload.input.snapshot_time, workload.server().settings.databases, &[])?;
    let mut keys = SnapshotKeys::open(path, &census, workload.server().settings.databases)?;
    let mut prefixes = Prefixes::new(Catalog::default(), &workload.input, census.names.clone());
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
