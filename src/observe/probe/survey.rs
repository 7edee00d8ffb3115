//! Shares the time and the calls among a server's databases, and joins their samples.

use std::collections::BTreeMap;

use super::database::{Deadlines, FEWEST_WINDOWS, Sampler, Scope};
use super::link::{Link, Query};
use super::tally::Population;
use super::windows::{Layout, Windows};
use crate::import::{Database, Observed};
use crate::metrics::doubt::{Doubt, ProbeDoubt, Stop, Unlearnt};
use crate::observe::{KeySample, Stale};
use crate::random::Stream;
use crate::units::{Bytes, Db, Nanos};

/// In all databases together, however many keys they have.
const WINDOWS: f64 = 400.0;
const MOST_DATABASES: usize = 16;
const TIME_TO_FIND_GROWTH: Nanos = Nanos::from_secs(4);

#[derive(Default)]
pub(super) struct Survey {
    pub has_a_table_for_each_slot: bool,
    samplers: Vec<Sampler>,
    selected: Db,
    /// Why a database could not be entered.
    refusal: Option<Stop>,
    new_without_ttl: BTreeMap<String, f64>,
}

impl Survey {
    pub(super) fn sample(
        &mut self,
        link: &mut Link,
        observed: &Observed,
        scope: Scope,
        deadlines: Deadlines,
        stream: &mut Stream,
    ) -> Result<(), Stop> {
        let now = observed.now();
        let memory = now.memory.map_or(0.0, |memory| memory.keys.0 as f64);
        let mut databases = now.databases().to_vec();
        databases.sort_by(|one, other| other.keys.total_cmp(&one.keys));
        databases.truncate(MOST_DATABASES);
        // A small database may hold the large values, so it gets more than its share. It goes first, and leaves its spare time to the rest.
        let claim = |database: &Database| database.keys.sqrt();
        let all: f64 = databases.iter().map(claim).sum();
        let mut left = all;
        for database in databases.iter().rev() {
            let share_of_time = (claim(database) / left).min(1.0);
            left -= claim(database);
            if !self.select(link, database.db)? {
                continue;
            }
            let layout = if self.has_a_table_for_each_slot { Layout::of_slots(link)? } else { Layout::OneTable };
            let wanted = ((WINDOWS * claim(database) / all) as u64).max(FEWEST_WINDOWS as u64);
            let windows = Windows::plan(&layout, database.keys as u64, wanted, stream);
            let population = Population { keys: database.keys, mean_bytes: memory / now.keys().unwrap_or(0.0) };
            let start = link.now();
            let part =
                |end: Nanos| start + Nanos::from_secs_f64(end.saturating_sub(start).as_secs_f64() * share_of_time);
            let mut sampler = Sampler::new(database.db, population, scope, layout, windows);
            let done =
                sampler.run(link, Deadlines { wanted: part(deadlines.wanted), latest: part(deadlines.latest) }, memory);
            self.samplers.push(sampler);
            done?;
        }
        Ok(())
    }

    /// Whether the database could be entered.
    fn select(&mut self, link: &mut Link, db: Db) -> Result<bool, Stop> {
        if self.selected != db {
            match link.ask::<String>("SELECT", Query::Select(db)) {
                Ok(_) => self.selected = db,
                Err(stop @ Stop::Refused { .. }) => self.refusal = Some(stop),
                Err(stop) => return Err(stop),
            }
        }
        Ok(self.selected == db)
    }

    /// If keys with no TTL have grown since `before`, finds under which prefixes.
    pub(super) fn find_growth(&mut self, link: &mut Link, before: &Observed) -> Result<(), Stop> {
        let text: String = link.ask("INFO", Query::Info("default"))?;
        let now = Observed::of_replies("", &[text]).map_err(|_| Stop::Unexpected("INFO"))?;
        let endless = |observed: &Observed, db| observed.now().database(db).keys - observed.now().database(db).expiring;
        let growth = self.samplers.iter().map(|sampler| endless(&now, sampler.db) - endless(before, sampler.db));
        let Some((index, growth)) = growth.enumerate().max_by(|one, other| one.1.total_cmp(&other.1)) else {
            return Ok(());
        };
        if growth > 0.0 && self.select(link, self.samplers[index].db)? {
            self.new_without_ttl = self.samplers[index].new_keys_without_ttl(link, link.now() + TIME_TO_FIND_GROWTH)?;
        }
        Ok(())
    }

    pub(super) fn keys_seen(&self) -> u64 {
        self.samplers.iter().map(|sampler| sampler.tally.keys_seen() as u64).sum()
    }

    pub(super) fn deleted(&self) -> u64 {
        self.samplers.iter().map(|sampler| sampler.deleted as u64).sum()
    }

    /// Makes the last reading what it would have been had the probe deleted nothing and not sent its `commands`.
    pub(super) fn undo_in(&self, observed: &mut Observed, commands: u64) {
        let earlier = observed.readings.iter().rev().nth(1).and_then(|reading| reading.commands).unwrap_or(0.0);
        let Some(last) = observed.readings.last_mut() else { return };
        last.commands = last.commands.map(|all| (all - commands as f64).max(earlier));
        for sampler in self.samplers.iter().filter(|sampler| sampler.deleted > 0.0) {
            let (keys, bytes) = sampler.tally.total(sampler.population);
            let freed = Bytes((sampler.deleted * bytes.value / keys.max(1.0)) as u64);
            last.expired = last.expired.map(|all| (all - sampler.deleted).max(0.0));
            if let Some(memory) = &mut last.memory {
                (memory.used, memory.keys) = (memory.used + freed, memory.keys + freed);
                memory.dataset = memory.dataset.map(|dataset| dataset + freed);
            }
            let mut database = last.database(sampler.db);
            (database.keys, database.expiring) = (database.keys + sampler.deleted, database.expiring + sampler.deleted);
            last.databases.get_or_insert_default().retain(|other| other.db != sampler.db);
            last.databases.get_or_insert_default().push(database);
        }
        last.databases.get_or_insert_default().sort_by_key(|database| database.db);
        // Keys deleted here and there leave holes that the server did not have.
        let before = observed.readings.iter().rev().nth(1).and_then(|reading| reading.memory);
        if let Some((memory, before)) = observed.readings.last_mut().and_then(|last| last.memory.as_mut()).zip(before) {
            (memory.holes, memory.unreturned) = (before.holes, before.unreturned);
        }
    }

    /// The sample, if there is one, and why it may not stand for the whole server.
    pub(super) fn finish(&mut self, observed: &Observed, now: Nanos) -> (Option<KeySample>, Vec<Doubt>) {
        self.samplers.retain(|sampler| sampler.tally.keys_seen() > 0.0);
        let mut doubts = Vec::from_iter(self.missed_databases(observed));
        if self.samplers.is_empty() {
            return (None, doubts);
        }
        let mut sample = KeySample { new_without_ttl: self.new_without_ttl.clone(), ..KeySample::default() };
        let mut total = Stale::default();
        let mut is_measured = true;
        for sampler in &mut self.samplers {
            let keys_a_name = (sampler.population.keys / sampler.tally.keys_seen()).max(1.0);
            sample.keys.extend(sampler.live.sample(keys_a_name, now));
            let (keys, bytes) = sampler.tally.total(sampler.population);
            total = total + Stale { keys, bytes };
            let parts = sampler.tally.by_prefix(sampler.population).into_iter().filter(|&(_, keys, _)| keys > 0.0);
            sample.stale_by_prefix.extend(parts.map(|(prefix, keys, bytes)| {
                ((sampler.db, sampler.live.label(&[prefix, b"0"].concat())), Stale { keys, bytes })
            }));
            is_measured &= sampler.scope == Scope::LiveAndStale && !sampler.hides_stale_keys();
            doubts.extend(doubts_of(sampler));
        }
        sample.stale = is_measured.then_some(total);
        doubts.dedup();
        (Some(sample), doubts)
    }

    fn missed_databases(&self, observed: &Observed) -> Option<Doubt> {
        let is_missed = |database: &&Database| self.samplers.iter().all(|sampler| sampler.db != database.db);
        let missed = observed.readings[0].databases().iter().filter(is_missed);
        let missed: Vec<Db> = missed.map(|database| database.db).collect();
        match &self.refusal {
            Some(refusal) => Some(refusal.doubt(Unlearnt::Databases(missed))),
            None if missed.is_empty() || self.samplers.is_empty() => None,
            None => Some(ProbeDoubt::DatabasesLeftOut(missed).into()),
        }
    }
}

fn doubts_of(sampler: &Sampler) -> Vec<Doubt> {
    const MOST_UNEVEN: f64 = 1.5;
    let mut doubts = Vec::from_iter(sampler.live.refusal().map(|stop| stop.doubt(Unlearnt::SizesOrTtls)));
    if sampler.scope == Scope::LiveAndStale && sampler.hides_stale_keys() {
        doubts.push(ProbeDoubt::StaleKeysHidden.into());
    }
    let is_whole = sampler.windows.is_used_up();
    if !is_whole && (!sampler.windows.is_spread() || sampler.tally.windows.len() < FEWEST_WINDOWS / 2) {
        doubts.push(ProbeDoubt::ThinSample { db: sampler.db, keys: sampler.tally.keys_seen() }.into());
    }
    let keys_by_cursors = sampler.tally.keys_seen() / sampler.covered;
    if sampler.windows.is_spread()
        && !(1.0 / MOST_UNEVEN..MOST_UNEVEN).contains(&(keys_by_cursors / sampler.population.keys))
    {
        doubts.push(ProbeDoubt::UnevenTable.into());
    }
    doubts
}
