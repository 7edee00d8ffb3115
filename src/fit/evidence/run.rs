//! Makes a run of the merged families: what it looks at, its background, and its length.

use std::collections::BTreeMap;

use super::contents::Contents;
use super::traffic;
use crate::error::Result;
use crate::fit::sample::Bunch;
use crate::fit::{Block, Draft, StaleEstimate, quoted, rough};
use crate::import::Observed;
use crate::model::Cost;
use crate::units::{Db, Nanos};
use crate::workload::Workload;

/// A storm that holds clients up for less than this at a time is no trouble.
const LEAST_STALL: Nanos = Nanos::from_millis(5);
pub(super) const SHORTEST_RUN: Nanos = Nanos::from_secs(120);

impl Bunch {
    /// How long one cycle would hold clients up, if that matters.
    pub(crate) fn stall(&self, base: &Workload) -> Option<Nanos> {
        let (model, settings) = (base.server().model, &base.server().settings);
        let work = Nanos::from_secs_f64(self.keys_a_tick * model.costs[Cost::FreeKey].as_secs_f64());
        let limit = settings.cycle_limits(model, settings.effective_hz(base.clients.connections)).slow_budget;
        Some(work.min(limit)).filter(|_| work >= LEAST_STALL)
    }
}

/// A run looks at one thing: at stale keys where they hold much now, and else at the worst storm.
pub(super) fn storm_to_play<'a>(contents: &'a Contents, base: &Workload) -> Option<&'a Bunch> {
    let is_clean = contents.total().stale.bytes.value < StaleEstimate::WORTH_TUNING * contents.bytes();
    contents.bunches.first().filter(|bunch| is_clean && bunch.stall(base).is_some())
}

/// Adds what only INFO shows to a draft of other sources: the limit as keys meet it, a leak, and other requests.
pub(super) fn add_info(
    draft: &mut Draft,
    observed: &Observed,
    from_info: Option<&Draft>,
    contents: Option<&Contents>,
) -> Result<()> {
    draft.origin += " and INFO";
    for (key, value) in from_info.iter().flat_map(|from_info| &from_info.server) {
        draft.set_server(key, value);
    }
    let leak = observed.endless_growth().and(observed.trend(|reading| Some(reading.endless())));
    let leaking = contents.and_then(Contents::leaking_prefix);
    let is_written = |block: &Block| block.lines.iter().any(|(key, _)| key.ends_with("-rate"));
    let is_leaking =
        |block: &&mut Block| block.stem == "no-ttl" && block.prefix.as_deref() == leaking && !is_written(block);
    if let Some((rate, block)) = leak.zip(draft.blocks.iter_mut().find(is_leaking)) {
        block.lines.push(("write-rate", rough(rate).to_string()));
    }
    draft.blocks.retain(|block| block.stem != "other-traffic");
    let sent: f64 =
        traffic::parsed(draft)?.families.iter().flat_map(|family| family.rates()).map(|rate| rate.settled()).sum();
    if let Some(others) =
        observed.rate(|reading| reading.commands).map(|all| all - sent).filter(|&others| others >= 1.0)
    {
        draft.blocks.push(Block::other_traffic(rough(others)));
    }
    Ok(())
}

/// Stale keys take a few passes of the cycle's cursor to reach their level. A storm's run has its own length.
pub(super) fn lengthen_to_settle(
    draft: &mut Draft,
    base: &Workload,
    observed: Option<&Observed>,
    contents: Option<&Contents>,
) -> Result<()> {
    const PASSES: f64 = 4.0;
    /// The cycle speeds up before its samples are more stale than this.
    const MOST_STALE_UNDER_CURSOR: f64 = 0.3;
    let has_storm = draft.blocks.iter().any(|block| block.stem == "batch");
    if has_storm && contents.is_some_and(|contents| storm_to_play(contents, base).is_some()) {
        return Ok(());
    }
    for block in draft.blocks.iter_mut().filter(|block| block.stem == "batch") {
        block.lines.iter_mut().filter(|(key, _)| *key == "ttl").for_each(|(_, ttl)| *ttl = quoted("365d"));
        block.comment = "Keys that are due together, here taken to outlast the run.".to_owned();
    }
    let (model, settings, fitted) = (base.server().model, &base.server().settings, traffic::parsed(draft)?);
    let hz = settings.effective_hz(base.clients.connections);
    let sampled = (settings.cycle_limits(model, hz).keys_per_loop * hz) as f64;
    let expiring = fitted.families.iter().filter(|family| family.ttl.expiring_share() > 0.0);
    let mut databases = BTreeMap::<Db, (f64, f64)>::new();
    for family in expiring {
        let (keys, rate) = databases.entry(family.db).or_default();
        *keys += family.preloaded_keys();
        *rate += family.writes.settled();
    }
    let slowest_rate = observed.and_then(|it| it.rate(|reading| reading.expired)).unwrap_or(f64::INFINITY);
    let pass = |&(keys, rate): &(f64, f64)| keys / sampled.max(rate.min(slowest_rate) / MOST_STALE_UNDER_CURSOR);
    let pass = databases.values().map(pass).fold(0.0, f64::max);
    draft.duration =
        Nanos::from_secs_f64((2.0 * PASSES * pass).clamp(SHORTEST_RUN.as_secs_f64(), 30.0 * 86_400.0)).rounded_up();
    draft.warm_up = draft.duration / 2;
    Ok(())
}
