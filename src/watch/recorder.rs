//! Makes records of readings. A counter only ever counts by its rise between two readings of one run.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::thinning;
use crate::diagnosis::Cause;
use crate::observe::{Amount, Detail, Event, Expiries, Happening, NamedCause, Past, Pulse, Record, Sample, run_id_in};
use crate::units::Db;

/// The counters at one moment.
#[derive(Clone, Copy)]
struct Counts {
    at: f64,
    expired: f64,
    time_limit_hits: f64,
    /// By the watch.
    deleted: f64,
}

pub(super) struct Recorder {
    pub past: Past,
    node: Option<String>,
    run_id: Option<String>,
    counts: Option<Counts>,
    /// Since the last record.
    expired: Option<Expiries>,
    events: Vec<Event>,
    settings: Option<BTreeMap<String, String>>,
    causes: Vec<NamedCause>,
}

impl Recorder {
    /// It goes on from what an earlier watch recorded.
    pub(super) fn new(node: Option<String>, past: Past) -> Self {
        let last = past.last().and_then(|record| record.detail.clone()).unwrap_or_default();
        let run_id = run_id_in(&last.info).map(String::from);
        Self {
            past,
            node,
            run_id,
            counts: None,
            expired: None,
            events: Vec::new(),
            settings: last.settings,
            causes: last.causes,
        }
    }

    /// Says whether the server is another run than it was. `deleted` is all that the watch has deleted so far.
    pub(super) fn read(&mut self, at: f64, pulse: &Pulse, deleted: u64) -> bool {
        let run_id = pulse.run_id().map(String::from);
        let has_restarted =
            std::mem::replace(&mut self.run_id, run_id).is_some_and(|was| Some(&*was) != pulse.run_id());
        if has_restarted {
            self.counts = None;
            self.events.push(Event { at, what: Happening::Restart });
        }
        let reading = pulse.observed.now();
        let time_limit_hits = reading.time_limit_hits.unwrap_or(0.0);
        let counts = reading.expired.map(|expired| Counts { at, expired, time_limit_hits, deleted: deleted as f64 });
        if let Some((from, to)) = std::mem::replace(&mut self.counts, counts).zip(counts)
            && to.expired >= from.expired
            && to.time_limit_hits >= from.time_limit_hits
            && to.at > from.at
        {
            let keys = (to.expired - from.expired - (to.deleted - from.deleted)).max(0.0);
            let since = Expiries {
                until: at,
                seconds: at - from.at,
                keys,
                time_limit_hits: to.time_limit_hits - from.time_limit_hits,
            };
            self.expired = Some(self.expired.map_or(since, |earlier| earlier.then(since)));
        }
        has_restarted
    }

    /// The keys that the server itself has expired each second, over the last minute or so.
    pub(super) fn expiry_rate(&self) -> Option<f64> {
        let recorded = self.past.last().filter(|record| record.sample.is_none() && self.expired.is_some());
        recorded
            .and_then(|record| record.expired)
            .into_iter()
            .chain(self.expired)
            .reduce(Expiries::then)
            .map(Expiries::rate)
    }

    /// Notes what a look found to differ from the last.
    pub(super) fn note_settings(&mut self, at: f64, settings: BTreeMap<String, String>) {
        let Some(old) = self.settings.replace(settings.clone()) else { return };
        for name in old.keys().chain(settings.keys().filter(|name| !old.contains_key(*name))) {
            let (from, to) = (old.get(name).cloned(), settings.get(name).cloned());
            self.events
                .extend((from != to).then(|| Event { at, what: Happening::Setting { name: name.clone(), from, to } }));
        }
    }

    pub(super) fn note_causes(&mut self, at: f64, causes: &[Cause]) {
        let old = std::mem::replace(&mut self.causes, causes.iter().map(Cause::named).collect());
        let lacking = |all: &[NamedCause], other: &[NamedCause]| {
            Vec::from_iter(all.iter().filter(|it| other.iter().all(|other| other.cause != it.cause)).cloned())
        };
        let ended = lacking(&old, &self.causes).into_iter().map(Happening::Ended);
        let began = lacking(&self.causes, &old).into_iter().map(Happening::Began);
        self.events.extend(ended.chain(began).map(|what| Event { at, what }));
    }

    /// The next record as it stands, with the stale keys that looks have deleted `put_back`.
    pub(super) fn draft(&self, at: f64, pulse: &Pulse, put_back: Amount, sample: Option<Sample>) -> Option<Record> {
        let mut reading = pulse.observed.now().clone();
        reading.put_back(Db(0), put_back);
        // The machine's clock may be set back.
        let at = self.past.last().map_or(at, |last| at.max(last.at));
        let detail =
            Detail { info: pulse.figures(), put_back, settings: self.settings.clone(), causes: self.causes.clone() };
        let (node, events, expired) = (self.node.clone(), self.events.clone(), self.expired);
        Some(Record {
            node,
            expired,
            busiest: expired,
            sample,
            events,
            detail: Some(detail),
            ..Record::of(at, &reading)?
        })
    }

    pub(super) fn keep(&mut self, draft: Option<Record>) -> Option<Arc<Record>> {
        (self.expired, self.events) = (None, Vec::new());
        let record = Arc::new(draft?);
        thinning::push(&mut self.past, record.clone());
        Some(record)
    }
}
