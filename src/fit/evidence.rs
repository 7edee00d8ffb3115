//! Joins what several sources show of one server. Each gives what it knows best:
//!
//! | Source | Gives |
//! |---|---|
//! | A probe, or else a dump | What memory holds by prefix, and the deadlines to come |
//! | INFO | Totals, rates, buffers and settings |
//! | A log | The traffic of each prefix: reads, renewals and the TTLs as written |

mod contents;
mod disagreements;
mod traffic;

pub(crate) use contents::{Contents, Holding, Source};

use super::sample::{Bunch, Probed, fit_sample};
use super::{Block, Draft, InfoFit, StaleEstimate, fit_info, fit_snapshot, fit_trace, rough};
use crate::error::Result;
use crate::import::{Observed, Survey};
use crate::metrics::Doubt;
use crate::model::Cost;
use crate::units::{Bytes, Db, Nanos};
use crate::workload::Workload;

/// A storm that holds clients up for less than this at a time is no trouble.
const LEAST_STALL: Nanos = Nanos::from_millis(5);
const SHORTEST_RUN: Nanos = Nanos::from_secs(120);

pub(crate) struct Evidence {
    /// The fit's own draft has been taken out of it.
    pub info: Option<(Observed, InfoFit)>,
    pub contents: Option<Contents>,
    /// `None` where the sources show no keys.
    pub draft: Option<Draft>,
    pub is_probed: bool,
    /// Whether a log gave the draft its traffic.
    pub has_log: bool,
    /// Keys expired each second, with no probe at work.
    pub expiry_rate: Option<f64>,
    /// How long before the contents were seen that was, in seconds. A dump is taken to go with the last INFO.
    pub expiry_rate_age: f64,
    /// What `used_memory` was, by INFO or else by the dump.
    pub used_memory: Option<Bytes>,
    /// What the probe, the dump or the log could not show.
    pub doubts: Vec<Doubt>,
    /// Sentences.
    pub disagreements: Vec<String>,
}

impl Evidence {
    /// `base` names any dump and log, and has the server's model and settings. `saved` is INFO from files.
    pub(crate) fn merge(base: &Workload, saved: Option<&Observed>, probed: Option<&Probed>) -> Result<Self> {
        let (model, live) = (base.server().model, probed.and_then(|probed| probed.observed.as_ref()));
        let observed = live.or(saved);
        let mut info = observed.map(|observed| (with_history(observed, saved), fit_info(base, observed)));
        let survey = Survey::of(base)?;
        let dumped = survey.as_ref().map(|survey| Contents::of_dump(survey, base));
        let sample = probed.and_then(|probed| probed.sample.as_ref()).zip(live);
        let sampled = sample.map(|(sample, live)| Contents::of_sample(sample, live.now(), model, usual_bytes(live)));
        let mut disagreements = disagreements::among(live, saved, sampled.as_ref(), dumped.as_ref(), survey.as_ref());
        // A probe that could not count stale keys gives way to a dump.
        let contents = sampled.filter(|sampled| sampled.stale.is_some() || dumped.is_none()).or(dumped);
        let is_sampled = contents.as_ref().is_some_and(|contents| contents.source == Source::Probe);

        let from_info = info.as_mut().and_then(|(_, fit)| fit.draft.take());
        let birth_rate = info.as_ref().and_then(|(_, fit)| fit.birth_rate);
        let mut draft = match (sample.filter(|_| is_sampled), &base.input.snapshot) {
            (Some((sample, live)), _) if live.other_product.is_none() => {
                let mut draft = Draft::new(base, format!("a sample of {} live keys", sample.keys.len()), SHORTEST_RUN);
                let storm = contents.as_ref().and_then(|contents| storm_to_play(contents, base));
                fit_sample(&mut draft, sample, model, (birth_rate, usual_bytes(live)), storm);
                Some(draft).filter(|draft| !draft.blocks.is_empty())
            }
            (_, Some(path)) if contents.as_ref().is_some_and(|it| !it.prefixes.is_empty()) => {
                Some(fit_snapshot(base, path)?)
            }
            _ => None,
        };
        let mut doubts = probed.map_or(Vec::new(), |probed| probed.doubts.clone());
        doubts.extend(draft.iter().flat_map(|draft| draft.doubts.iter().cloned()));
        if base.input.trace.is_some() {
            let log = fit_trace(base)?;
            doubts.extend(log.doubts.iter().filter(|_| draft.is_none()).cloned());
            draft = Some(match (draft, &contents, observed) {
                (Some(draft), Some(contents), _) => traffic::onto_contents(draft, log, contents, &mut disagreements)?,
                (_, _, Some(observed)) => traffic::onto_info(log, observed, model, &mut disagreements)?,
                _ => log,
            });
        }
        if let (Some(draft), Some(observed)) = (&mut draft, observed) {
            add_info(draft, observed, from_info.as_ref(), contents.as_ref())?;
        }
        if let Some(draft) = draft.as_mut().filter(|_| observed.is_some() || contents.is_some()) {
            lengthen_to_settle(draft, base, observed, contents.as_ref())?;
        }
        if let Some(draft) = &mut draft {
            draft
                .doubts
                .extend(doubts.iter().filter(|doubt| !draft.doubts.contains(doubt)).cloned().collect::<Vec<_>>());
        }
        let used_memory = observed.and_then(|it| it.now().memory).map(|memory| memory.used);
        Ok(Self {
            expiry_rate: probed
                .and_then(Probed::expiry_rate)
                .or(observed.and_then(|it| it.rate(|reading| reading.expired))),
            expiry_rate_age: probed
                .and_then(Probed::expiry_rate_age)
                .unwrap_or_else(|| observed.map_or(0.0, |it| (it.now().at - it.recent()[0].at) / 2.0)),
            used_memory: used_memory.or(survey.and_then(|survey| survey.about.used_memory)),
            is_probed: probed.is_some(),
            has_log: base.input.trace.is_some(),
            draft: draft.or(from_info),
            info,
            contents,
            doubts,
            disagreements,
        })
    }

    pub(crate) fn observed(&self) -> Option<&Observed> {
        self.info.as_ref().map(|(observed, _)| observed)
    }

    /// Only a live server is known to be empty: saved INFO may just lack its Keyspace section.
    pub(crate) fn is_of_an_empty_server(&self) -> bool {
        self.is_probed && self.doubts.is_empty() && self.observed().is_some_and(|observed| observed.now().keys() == 0.0)
    }
}

fn usual_bytes(observed: &Observed) -> f64 {
    observed.now().memory.map_or(0.0, |memory| memory.keys.0 as f64) / observed.now().keys().max(1.0)
}

/// Saved readings from since the server last started show slower trends than a watch can.
fn with_history(observed: &Observed, saved: Option<&Observed>) -> Observed {
    let started = |observed: &Observed| Some(observed.now().at - observed.now().uptime?);
    let is_earlier = |saved: &&Observed| {
        saved.now().at < observed.readings[0].at
            && started(saved).zip(started(observed)).is_some_and(|(a, b)| (a - b).abs() < 3.0)
    };
    let mut joined = observed.clone();
    if let Some(saved) = saved.filter(is_earlier) {
        joined.readings.splice(..0, saved.readings.iter().cloned());
        joined.window = crate::import::Window::Between(joined.intervals().map(|[from, to]| to.at - from.at).sum());
    }
    joined
}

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
fn storm_to_play<'a>(contents: &'a Contents, base: &Workload) -> Option<&'a Bunch> {
    let is_clean = contents.total().stale.bytes.value < StaleEstimate::WORTH_TUNING * contents.bytes();
    contents.bunches.first().filter(|bunch| is_clean && bunch.stall(base).is_some())
}

/// Adds what only INFO shows to a draft of other sources: the limit as keys meet it, a leak, and other requests.
fn add_info(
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
fn lengthen_to_settle(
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
        block.lines.iter_mut().filter(|(key, _)| *key == "ttl").for_each(|(_, ttl)| *ttl = super::quoted("365d"));
        block.comment = "Keys that are due together, here taken to outlast the run.".to_owned();
    }
    let (model, settings, fitted) = (base.server().model, &base.server().settings, traffic::parsed(draft)?);
    let hz = settings.effective_hz(base.clients.connections);
    let sampled = (settings.cycle_limits(model, hz).keys_per_loop * hz) as f64;
    let expiring = fitted.families.iter().filter(|family| family.ttl.expiring_share() > 0.0);
    let mut databases = std::collections::BTreeMap::<Db, (f64, f64)>::new();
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
