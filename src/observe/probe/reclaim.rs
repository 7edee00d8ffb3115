//! A SCAN that never ends, as fast as stale memory calls for. The server deletes each stale key that it meets.

use std::collections::BTreeMap;

use super::link::Link;
use super::query::{Filter, Window};
use super::scan::Weighed;
use super::transport::Transport;
use crate::import::{Database, Role};
use crate::metrics::doubt::Stop;
use crate::units::{Db, Nanos, float};

/// Of the server's time. The least keeps the measure of stale memory fresh.
pub(crate) const RECLAIM_SHARES: std::ops::RangeInclusive<f64> = 0.0005..=0.05;
/// The pace is set anew so often.
const ROUND: Nanos = Nanos::from_secs(2);
/// It aims to leave stale keys this share of the keys' memory: a quarter of the least that makes them a cause.
const AIMED_SHARE: f64 = 0.0025;
/// While someone waits for `expired` events, it aims at a pass in so many seconds.
const AIMED_PASS_SECS: f64 = 4.0;
/// The pace falls and rises by no more than these factors in a round, which may see only a part of the table.
const MOST_CHANGE: (f64, f64) = (0.5, 4.0);
/// A client that arrives during a call waits for its end, so calls are kept to this, in seconds.
const LONGEST_CALL: f64 = 250e-6;
const KEYS_A_CALL: std::ops::RangeInclusive<u64> = 20..=400;
/// Weighing takes a second call, so only one call in so many does it once so many keys have been weighed.
const CALLS_A_WEIGHING: u64 = 16;
const ENOUGH_WEIGHED: f64 = 10.0;
/// A slow round meets few keys, so up to so many of those met before count too, or so many stale ones.
const KEYS_REMEMBERED: (f64, f64) = (5000.0, 10.0);
/// What is left of the older weighings at each new one.
const MEMORY_OF_WEIGHINGS: f64 = 0.95;

/// Of one database.
#[derive(Default)]
struct Pass {
    cursor: u64,
    /// Of late.
    met: f64,
    stale: f64,
    weighed: Weighed,
}

pub(crate) struct Reclaimer {
    share: f64,
    count: u64,
    passes: BTreeMap<Db, Pass>,
    /// Each database gets calls in proportion to its keys. This is what it is owed.
    turns: BTreeMap<Db, f64>,
}

impl Reclaimer {
    pub(crate) fn new() -> Self {
        let (passes, turns) = Default::default();
        Self { share: *RECLAIM_SHARES.end() / 8.0, count: 100, passes, turns }
    }

    /// A few seconds of it. `deleted` hears of stale keys as they go.
    pub(crate) fn round(
        &mut self,
        transport: &mut dyn Transport,
        is_awaited: bool,
        deleted: &dyn Fn(u64),
    ) -> Result<(), Stop> {
        /// The pacer's own figure for reading and writing is a low one.
        const MARGIN: f64 = 0.8;
        let mut link = Link::new(transport, self.share * MARGIN);
        let end = link.now() + ROUND;
        link.read()?;
        let observed = link.series.latest.clone().ok_or(Stop::Unexpected("INFO"))?;
        link.sees_effects = observed.other_product.is_none() && observed.now().expired.is_some();
        // A replica deletes nothing, and another product does not show what it deletes.
        let can_reclaim =
            observed.role == Role::Primary && link.sees_effects && observed.now().is_loading != Some(true);
        let databases = observed.now().databases().iter().copied().filter(|it| can_reclaim && it.expiring > 0.0);
        let databases: Vec<Database> = databases.collect();
        for pass in self.passes.values_mut() {
            let kept = (KEYS_REMEMBERED.0 / pass.met).min(KEYS_REMEMBERED.1 / pass.stale).min(1.0);
            (pass.met, pass.stale) = (pass.met * kept, pass.stale * kept);
        }
        let mut calls = 0;
        while (calls == 0 || link.is_ready_by(end)?)
            && let Some(db) = self.next_turn(&databases)
        {
            deleted(self.scan(&mut link, db, calls % CALLS_A_WEIGHING == 0)? as u64);
            calls += 1;
            if calls == 1 || calls == CALLS_A_WEIGHING {
                // The server's own statistics then tell the pacer how far the replies' times are to be believed.
                link.read()?;
            }
        }
        link.enter(Db(0))?;
        link.read()?;
        let keys_a_second = (calls * self.count) as f64 / ROUND.as_secs_f64();
        self.set_pace(
            &databases,
            observed.now().memory.map_or(0.0, |memory| float(memory.keys)),
            is_awaited.then_some(keys_a_second),
        );
        // With fewer, the time is mostly that of the readings.
        if calls >= CALLS_A_WEIGHING {
            let fitting = self.count as f64 * LONGEST_CALL / (link.pacer.in_commands() / calls as f64);
            self.count = (fitting as u64)
                .clamp(self.count / 2, self.count * 5 / 4)
                .clamp(*KEYS_A_CALL.start(), *KEYS_A_CALL.end());
        }
        // What a slow call overspent is waited out, and not forgotten with the round.
        link.wait_until(link.pacer.next_call().max(end))
    }

    fn next_turn(&mut self, databases: &[Database]) -> Option<Db> {
        let all: f64 = databases.iter().map(|database| database.keys).sum();
        databases.iter().for_each(|it| *self.turns.entry(it.db).or_default() += it.keys / all);
        let db = databases.iter().map(|it| it.db).max_by(|a, b| self.turns[a].total_cmp(&self.turns[b]))?;
        *self.turns.entry(db).or_default() -= 1.0;
        Some(db)
    }

    /// Gives the number of stale keys that it met.
    fn scan(&mut self, link: &mut Link, db: Db, weighs: bool) -> Result<f64, Stop> {
        let pass = self.passes.entry(db).or_default();
        let window = Window { cursor: pass.cursor, count: self.count };
        let scanned = if weighs || pass.weighed.keys < ENOUGH_WEIGHED {
            link.weigh(db, window, Filter::None, f64::NEG_INFINITY)?
        } else {
            link.count(db, window, Filter::None)?
        };
        pass.cursor = scanned.next_cursor;
        pass.met += scanned.names.len() as f64 + scanned.met.keys;
        pass.stale += scanned.met.keys;
        let weighed = scanned.met.at_once + scanned.met.lazily;
        if weighed.bytes > 0.0 {
            let Weighed { keys, bytes } = pass.weighed;
            pass.weighed = Weighed { keys: keys * MEMORY_OF_WEIGHINGS, bytes: bytes * MEMORY_OF_WEIGHINGS } + weighed;
        }
        Ok(scanned.met.keys)
    }

    /// Stale memory is in proportion to the time of a pass, so the pace is multiplied by how far that is from the aim.
    /// `awaited_at` is the keys that it meets each second, if someone waits for their events.
    fn set_pace(&mut self, databases: &[Database], memory: f64, awaited_at: Option<f64>) {
        let all: f64 = databases.iter().map(|database| database.keys).sum();
        let passes = || databases.iter().filter_map(|database| Some((database.keys, self.passes.get(&database.db)?)));
        let bytes = |(keys, pass): (f64, &Pass)| {
            let each = if pass.weighed.keys > 0.0 { pass.weighed.bytes / pass.weighed.keys } else { memory / all };
            // The cursor meets the keys that have waited longest, and so twice the mean.
            keys * pass.stale / pass.met.max(1.0) * each / 2.0
        };
        let stale_bytes: f64 = passes().map(bytes).sum();
        let by_lateness = awaited_at.map_or(0.0, |keys_a_second| all / keys_a_second.max(1.0) / AIMED_PASS_SECS);
        let excess = (stale_bytes / (AIMED_SHARE * memory).max(1.0)).max(by_lateness);
        let share = self.share * excess.sqrt().clamp(MOST_CHANGE.0, MOST_CHANGE.1);
        self.share = share.clamp(*RECLAIM_SHARES.start(), *RECLAIM_SHARES.end());
    }
}
