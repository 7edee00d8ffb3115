//! Joins what several sources show of one server. Each gives what it knows best:
//!
//! | Source | Gives |
//! |---|---|
//! | A probe, or else a dump | What memory holds by prefix, and the deadlines to come |
//! | INFO | Totals, rates, buffers and settings |
//! | A log | The traffic of each prefix: reads, renewals and the TTLs as written |

mod contents;
mod disagreements;
mod run;
mod traffic;

pub(crate) use contents::{Contents, Holding, Source};

use super::sample::{Probed, fit_sample};
use super::{Draft, InfoFit, fit_info, fit_snapshot, fit_trace};
use crate::error::Result;
use crate::import::{Observed, Reading, Survey, Window};
use crate::metrics::Doubt;
use crate::units::Bytes;
use crate::workload::Workload;
use run::{SHORTEST_RUN, add_info, lengthen_to_settle, storm_to_play};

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
    pub survey: Option<Survey>,
    /// The INFO that says what the server holds.
    pub level: Option<Reading>,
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
        let mut contents = sampled.filter(|sampled| sampled.stale.is_some() || dumped.is_none()).or(dumped);
        let is_sampled = contents.as_ref().is_some_and(|contents| contents.source == Source::Probe);

        let from_info = info.as_mut().and_then(|(_, fit)| fit.draft.take());
        let birth_rate = info.as_ref().and_then(|(_, fit)| fit.birth_rate);
        let mut draft = match (sample.filter(|_| is_sampled), contents.as_mut(), &base.input.snapshot) {
            (Some((sample, live)), Some(contents), _) if live.other_product.is_none() => {
                let mut draft = Draft::new(base, format!("a sample of {} live keys", sample.keys.len()), SHORTEST_RUN);
                let storm = storm_to_play(contents, base);
                fit_sample(&mut draft, sample, model, (birth_rate, usual_bytes(live)), storm);
                Some(draft).filter(|draft| !draft.blocks.is_empty())
            }
            (_, Some(contents), Some(path)) if !contents.prefixes.is_empty() => {
                let draft = fit_snapshot(base, path)?;
                name_storm(contents, &draft)?;
                Some(draft)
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
        if let Some(draft) = draft.as_mut().filter(|_| observed.is_some() || contents.is_some()) {
            observed.iter().try_for_each(|it| add_info(draft, it, from_info.as_ref(), contents.as_ref()))?;
            lengthen_to_settle(draft, base, observed, contents.as_ref())?;
            draft.doubts.retain(|doubt| !doubts.contains(doubt));
            draft.doubts.extend(doubts.iter().cloned());
        }
        // Sampling deletes stale keys and slows the cycle, so the reading before it shows the server as it was.
        let level = probed.filter(|it| it.sample.is_some()).and_then(Probed::before_sample);
        let level = level.or(observed.map(Observed::now)).cloned();
        let used_memory = level.as_ref().and_then(|it| it.memory).map(|memory| memory.used);
        Ok(Self {
            expiry_rate: probed
                .and_then(Probed::expiry_rate)
                .or(observed.and_then(|it| it.rate(|reading| reading.expired))),
            expiry_rate_age: probed
                .and_then(Probed::expiry_rate_age)
                .unwrap_or_else(|| observed.map_or(0.0, |it| (it.now().at - it.recent()[0].at) / 2.0)),
            used_memory: used_memory.or(survey.as_ref().and_then(|survey| survey.about.used_memory)),
            survey,
            level,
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
        joined.window = Window::Between(joined.intervals().map(|[from, to]| to.at - from.at).sum());
    }
    joined
}

/// A dump's survey finds storms among all keys, and its fit then tells them by prefix.
fn name_storm(contents: &mut Contents, draft: &Draft) -> Result<()> {
    let [bunch] = &mut contents.bunches[..] else { return Ok(()) };
    let fitted = traffic::parsed(draft)?;
    let batches = draft.blocks.iter().zip(&fitted.families).filter(|(block, _)| block.stem == "batch");
    let largest = batches.max_by(|one, other| one.1.preloaded_keys().total_cmp(&other.1.preloaded_keys()));
    bunch.prefix = largest.and_then(|(block, _)| block.prefix.clone());
    Ok(())
}
