//! The observation, and which source wins where several show the same thing.

use super::disagreement::{self, Disagreement};
use super::dump::Dump;
use super::figure::{Basis, Range, Stale, StaleKeys};
use super::implied::{self, Implied};
use super::inventory::Inventory;
use super::record::Past;
use super::sample::{ProbeCost, Probed};
use super::sampled_key::SampledKey;
use super::settings;
use super::traffic::Traffic;
use super::watched::Watched;
use crate::error::Result;
use crate::import::{About, Observed, Reading, Window};
use crate::metrics::doubt::{Doubt, FitDoubt};
use crate::units::Bytes;
use crate::workload::{Override, Workload};

/// What a user has of one server.
pub(crate) struct Sources<'a> {
    /// It names any dump and log, and has the settings of any config file.
    pub files: Workload,
    /// What the user said, which wins over every source.
    pub set: &'a [Override],
    /// INFO from files.
    pub saved: Option<&'a Observed>,
    pub probed: Option<Probed>,
}

/// What no source shows is `None`.
pub(crate) struct Observation {
    /// The server's model, settings, clients and replicas, as a workload with no keys. It names any dump and log.
    pub server: Workload,
    /// INFO over time: the probe's, after any saved since the server started, or else the saved alone.
    pub readings: Option<Observed>,
    /// The reading that says what the server holds. Sampling deletes stale keys, so it is the last before that.
    pub level: Option<Reading>,
    pub inventory: Option<Inventory>,
    pub traffic: Option<Traffic>,
    /// What the readings alone imply of the keys.
    pub implied: Option<Implied>,
    /// Measured: by INFO, or else by the dump.
    pub used_memory: Option<Bytes>,
    /// Counted by a probe or in a dump, or else as saved INFO implies. A probe that failed to count gives no guess.
    pub stale: Option<StaleKeys>,
    /// Inferred: keys with a TTL that are created each second.
    pub birth_rate: Option<f64>,
    pub expiry_rate: Option<ExpiryRate>,
    /// What the dump says of itself.
    pub dump: Option<About>,
    pub visit: Option<Visit>,
    /// What came, went and grew while a probe watched.
    pub watched: Option<Watched>,
    /// The keys that it sampled, one by one.
    pub sampled: Vec<SampledKey>,
    pub has_saved_info: bool,
    /// The records of a history, and after them that of any visit. Empty with no history.
    pub past: Past,
    /// Settings that the user cannot change.
    pub fixed: Vec<String>,
    pub disagreements: Vec<Disagreement>,
    /// All that the sources cannot show.
    pub doubts: Vec<Doubt>,
}

/// Measured, with no probe at work.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ExpiryRate {
    pub keys_a_second: f64,
    /// How long before the inventory that was. A dump is taken to go with the last INFO.
    pub age_secs: f64,
}

/// A probe's visit to a live server.
#[derive(Debug, Clone)]
pub(crate) struct Visit {
    pub address: String,
    pub is_config_refused: bool,
    pub cost: ProbeCost,
}

impl Observation {
    /// Reads any dump and log.
    pub(crate) fn merge(Sources { files, set, saved, probed }: Sources) -> Result<Self> {
        let live = probed.as_ref().and_then(|probed| probed.observed.as_ref());
        let latest = live.or(saved);
        let (server, mut disagreements) = settings::merge(&files, latest, probed.as_ref(), set)?;
        let sample = probed.as_ref().and_then(|probed| probed.sample.as_ref());
        let sampled = sample.zip(probed.as_ref().and_then(Probed::before_sample));
        let sampled = sampled.map(|(sample, reading)| sample.inventory(reading, server.server().model));
        let dump = Dump::read(&server)?;
        disagreements.extend(disagreement::among(live, saved, sampled.as_ref(), dump.as_ref()));

        let mut doubts = probed.as_ref().map_or(Vec::new(), |probed| probed.doubts.clone());
        let about = dump.as_ref().map(|dump| dump.about.clone());
        // A probe that could not count stale keys gives way to a dump.
        let inventory = match (sampled, dump) {
            (Some(sampled), dump) if sampled.stale.is_some() || dump.is_none() => Some(sampled),
            (_, Some(dump)) => {
                doubts
                    .extend(dump.missing_keys.into_iter().chain(dump.unexplained_memory.filter(|_| latest.is_none())));
                Some(dump.inventory)
            }
            _ => None,
        };
        let traffic = Traffic::read(&server)?;
        doubts.extend(traffic.iter().flat_map(|traffic| traffic.doubts.clone()));

        let level = sample.and(probed.as_ref()).and_then(Probed::before_sample).or(latest.map(Observed::now)).cloned();
        let over_all_readings = |it: &Observed| {
            let age_secs = (it.now().at - it.recent()[0].at) / 2.0;
            Some(ExpiryRate { keys_a_second: it.rate(|reading| reading.expired)?, age_secs })
        };
        let before_sampling = |it: &Probed| {
            Some(ExpiryRate { keys_a_second: it.expiry_rate()?, age_secs: it.expiry_rate_age().unwrap_or(0.0) })
        };
        let mut observation = Self {
            readings: latest.map(|latest| with_history(latest, saved)),
            implied: latest.and_then(|latest| Implied::of(latest, &server)),
            used_memory: level
                .as_ref()
                .and_then(|it| Some(it.memory?.used))
                .or(about.as_ref().and_then(|it| it.used_memory)),
            stale: None,
            birth_rate: latest.and_then(implied::birth_rate),
            expiry_rate: probed.as_ref().and_then(before_sampling).or(latest.and_then(over_all_readings)),
            dump: about,
            visit: probed.as_ref().map(|probed| Visit {
                address: probed.address.clone(),
                is_config_refused: probed.settings.is_none(),
                cost: probed.cost,
            }),
            watched: probed.as_ref().map(|probed| probed.watched.clone()),
            sampled: sample.map_or(Vec::new(), |sample| sample.keys.clone()),
            has_saved_info: saved.is_some(),
            past: Vec::new(),
            fixed: Vec::new(),
            server,
            level,
            inventory,
            traffic,
            disagreements,
            doubts,
        };
        observation.stale = observation.stale_keys();
        observation.doubts.extend(observation.gaps_in_readings());
        Ok(observation)
    }

    /// Of the dump that a workload starts from, if it has one.
    pub(crate) fn of_dump(workload: &Workload) -> Result<Option<Self>> {
        let mut files = workload.clone();
        files.input.trace = None;
        workload
            .input
            .snapshot
            .as_ref()
            .map(|_| Self::merge(Sources { files, set: &[], saved: None, probed: None }))
            .transpose()
    }

    pub(super) fn stale_keys(&self) -> Option<StaleKeys> {
        let counted = match &self.inventory {
            Some(inventory) => inventory.stale,
            None => self.is_of_an_empty_server().then(Stale::default),
        };
        let Some(Stale { keys, bytes }) = counted else {
            return self.implied.as_ref()?.stale.filter(|_| self.visit.is_none());
        };
        Some(StaleKeys { keys: Range::exactly(keys), bytes: bytes.range(), basis: Basis::Measured })
    }

    /// What INFO cannot show, and no other source has.
    fn gaps_in_readings(&self) -> Vec<Doubt> {
        let Some(readings) = &self.readings else { return Vec::new() };
        let is_open = !self.are_stale_keys_counted() && (self.visit.is_none() || self.doubts.is_empty());
        let gap = implied::gap(readings).filter(|_| is_open || readings.other_product.is_some());
        let hashes = readings.now().hashes_with_deadlines().unwrap_or(0.0);
        let fields =
            (hashes > 0.0 && self.dump.is_none()).then_some(FitDoubt::StaleFieldsUnseen { hashes: hashes as u64 });
        // What is amiss with the dumps is also why they lack figures.
        let mut doubts = readings.doubts();
        doubts.extend(gap.filter(|_| doubts.is_empty()).into_iter().chain(fields).map(Doubt::from));
        doubts
    }

    /// Only a live server is known to be empty: saved INFO may just lack its Keyspace section.
    pub(crate) fn is_of_an_empty_server(&self) -> bool {
        self.visit.is_some()
            && self.doubts.is_empty()
            && self.readings.as_ref().is_some_and(|it| it.now().keys() == Some(0.0))
    }

    pub(crate) fn are_stale_keys_counted(&self) -> bool {
        self.stale.is_some_and(|stale| stale.basis == Basis::Measured)
    }

    /// Lately, or else since the server started. `None` with too few reads to say.
    pub(crate) fn hit_ratio(&self) -> Option<f64> {
        const FEWEST_READS: f64 = 30.0;
        let readings = self.readings.as_ref()?;
        let count = |of: fn(&Reading) -> Option<f64>| {
            if readings.readings.len() > 1 { readings.change(of) } else { of(readings.now()) }
        };
        let (hits, misses) = (count(|it| it.hits)?.max(0.0), count(|it| it.misses)?.max(0.0));
        (hits + misses >= FEWEST_READS).then(|| hits / (hits + misses))
    }

    /// How long so many stale keys have waited, in seconds: by Little's law, their number over the rate at which keys pass.
    pub(crate) fn lag(&self, stale_keys: f64) -> Option<f64> {
        let rate =
            self.birth_rate.into_iter().chain(self.expiry_rate.map(|rate| rate.keys_a_second)).reduce(f64::max)?;
        let uptime = self.readings.as_ref()?.now().uptime.unwrap_or(f64::INFINITY);
        Some((stale_keys / rate).min(uptime)).filter(|lag| lag.is_finite())
    }

    /// What shares of memory are taken of.
    pub(crate) fn memory(&self) -> f64 {
        let used = self.used_memory.map(|used| used.0 as f64);
        used.or(self.inventory.as_ref().map(Inventory::bytes)).unwrap_or(0.0).max(1.0)
    }

    /// Measured: by INFO, or else in the dump. Stale ones too.
    pub(crate) fn keys(&self) -> Option<f64> {
        self.level.as_ref().and_then(Reading::keys).or(self.inventory.as_ref().map(|it| it.total().keys()))
    }

    /// Measured: lookups of keys a second.
    pub(crate) fn read_rate(&self) -> Option<f64> {
        self.readings.as_ref()?.rate(|reading| Some(reading.hits? + reading.misses?))
    }

    pub(crate) fn is_of_a_log_alone(&self) -> bool {
        self.traffic.is_some() && self.readings.is_none() && self.inventory.is_none()
    }
}

/// Saved readings from since the server last started show slower trends than a watch can.
fn with_history(latest: &Observed, saved: Option<&Observed>) -> Observed {
    /// Uptime is in whole seconds, and two clocks are read.
    const SAME_START_SECS: f64 = 3.0;
    let started = |observed: &Observed| Some(observed.now().at - observed.now().uptime?);
    let is_earlier = |saved: &&Observed| {
        saved.now().at < latest.readings[0].at
            && started(saved).zip(started(latest)).is_some_and(|(a, b)| (a - b).abs() < SAME_START_SECS)
    };
    let mut joined = latest.clone();
    if let Some(saved) = saved.filter(is_earlier) {
        joined.readings.splice(..0, saved.readings.iter().cloned());
        joined.window = Window::Between(joined.intervals().map(|[from, to]| to.at - from.at).sum());
    }
    joined
}
