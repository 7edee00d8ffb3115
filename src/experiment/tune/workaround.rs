//! What an application can do with no setting of the server changed.

use crate::analysis::Group;
use crate::diagnosis::largest_holder;
use crate::metrics::Metric;
use crate::units::{Db, Nanos};
use crate::workload::{Family, Lifetime, Preload, Workload, family_path};

const SCAN_EVENT: &str = "events.paced-scan";

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Workaround {
    /// Up to this much is added to each TTL of the families whose keys fall due together.
    Jitter { families: Vec<String>, span: Nanos },
    /// The cycle samples each database by itself, so long-lived keys no longer hide these.
    OwnDatabase { family: String, db: Db },
    /// A client that scans without end.
    Scan { db: Db, keys_per_second: u64 },
}

impl Workaround {
    /// The `COUNT` of each SCAN.
    pub(crate) const SCAN_COUNT: u64 = 100;

    /// Those that could help the workload, whose runs are `as_is`. Kinds that cost the server no work come first.
    pub(super) fn all(workload: &Workload, as_is: Group) -> Vec<Self> {
        let holder = largest_holder(as_is).map(|(name, _)| name);
        let family = holder.and_then(|name| workload.families.iter().find(|family| family.name == name));
        let mut workarounds = jitters(workload, as_is);
        workarounds.extend(family.and_then(|family| own_database(workload, family)));
        workarounds.extend(holder.iter().flat_map(|_| scans(family.map_or(Db(0), |family| family.db), as_is)));
        workarounds
    }

    pub(super) fn is_same_kind(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// Each key of the workload that it changes, and its value.
    pub(super) fn assignments(&self) -> Vec<(String, String)> {
        match self {
            Self::Jitter { families, span } => {
                families.iter().map(|family| (family_path(family, "ttl-jitter"), span.to_string())).collect()
            }
            Self::OwnDatabase { family, db } => vec![(family_path(family, "db"), db.0.to_string())],
            Self::Scan { db, keys_per_second } => {
                let words = [("action", "scan"), ("for", "ever")].map(|(key, word)| (key, word.to_owned()));
                let numbers = [("rate", *keys_per_second), ("count", Self::SCAN_COUNT), ("db", db.0.into())];
                let all = words.into_iter().chain(numbers.map(|(key, number)| (key, number.to_string())));
                all.map(|(key, value)| (format!("{SCAN_EVENT}.{key}"), value)).collect()
            }
        }
    }

    /// The column of the CSV files that tells scans apart.
    pub(super) fn scan_column() -> String {
        format!("{SCAN_EVENT}.rate")
    }

    /// The columns that tell it from others of its kind.
    pub(super) fn columns(&self) -> Vec<String> {
        match self {
            Self::Scan { .. } => vec![Self::scan_column()],
            _ => self.assignments().into_iter().map(|(key, _)| key).collect(),
        }
    }
}

pub(super) fn has_storm(workload: &Workload) -> bool {
    workload.families.iter().any(|family| falls_due_together(family, workload.duration.unwrap_or(Nanos::LONGEST)))
}

/// Whether many of its keys have one deadline: a shared one, or one TTL from one load or from a burst of writes.
pub(super) fn falls_due_together(family: &Family, duration: Nanos) -> bool {
    const BURST: f64 = 4.0;
    let is_loaded = matches!(family.preload, Preload::Fresh(1..));
    let bursts = family.writes.peak() * duration.as_secs_f64() > BURST * family.writes.total(duration);
    family.ttl.parts.iter().any(|&(_, lifetime)| match lifetime {
        Lifetime::Shared { at, every } => every.is_some() || Nanos::from(at) < duration,
        Lifetime::Uniform(shortest, _) => (is_loaded || bursts) && Nanos::from(shortest) < duration,
        Lifetime::Endless | Lifetime::Exponential(_) => false,
    })
}

/// Spans that bring the deadlines down to about 50,000, 10,000 and 2,000 a second, where they are now a storm.
fn jitters(workload: &Workload, as_is: Group) -> Vec<Workaround> {
    const KEYS_A_SECOND: [f64; 3] = [50_000.0, 10_000.0, 2000.0];
    const ROUND_SECONDS: [u64; 12] = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200];
    let duration = Nanos::from_secs_f64(as_is.mean(Metric::SimulatedSeconds).unwrap_or(0.0));
    let storms: Vec<&Family> = workload.families.iter().filter(|family| falls_due_together(family, duration)).collect();
    // A miniature leaves the count empty where it cannot resolve a storm.
    if storms.is_empty() || as_is.mean(Metric::TimeLimitHits) == Some(0.0) {
        return Vec::new();
    }
    let keys: f64 = storms.iter().map(|family| family.preloaded_keys().max(family.writes.total(duration))).sum();
    let jitter_now = |family: &&Family| family.ttl.parts.iter().map(|&(_, it)| family.ttl.jitter_of(it)).max();
    let now = storms.iter().filter_map(jitter_now).max().map_or(Nanos::ZERO, Nanos::from);
    let round = |rate: f64| ROUND_SECONDS.into_iter().find(|&seconds| seconds as f64 >= keys / rate);
    let mut spans = KEYS_A_SECOND.map(|rate| round(rate).unwrap_or(ROUND_SECONDS[ROUND_SECONDS.len() - 1])).to_vec();
    spans.dedup();
    let families: Vec<String> = storms.iter().map(|family| family.name.clone()).collect();
    let wider = spans.into_iter().map(Nanos::from_secs).filter(|&span| span > now);
    wider.map(|span| Workaround::Jitter { families: families.clone(), span }).collect()
}

/// The keys of a trace or a snapshot are in the databases that it names.
fn own_database(workload: &Workload, family: &Family) -> Option<Workaround> {
    let hides_it =
        |other: &Family| other.name != family.name && other.db == family.db && other.ttl.expiring_share() > 0.0;
    let is_free = |db: &Db| workload.families.iter().all(|other| other.db != *db);
    let db = (0..workload.server().settings.databases).map(Db).find(is_free)?;
    let is_cluster = workload.server().settings.cluster_enabled;
    (!is_cluster && !workload.input.is_given() && workload.families.iter().any(hides_it))
        .then(|| Workaround::OwnDatabase { family: family.name.clone(), db })
}

/// Paced to pass all keys in about five minutes, one, and a quarter.
fn scans(db: Db, as_is: Group) -> Vec<Workaround> {
    const PASS_SECONDS: [f64; 3] = [300.0, 60.0, 15.0];
    const RATES: std::ops::RangeInclusive<u64> = 100..=100_000;
    let rate = |seconds: f64| {
        let rate = ((as_is.mean(Metric::KeysMean).unwrap_or(0.0) / seconds) as u64).clamp(*RATES.start(), *RATES.end());
        rate.next_multiple_of(10u64.pow(rate.ilog10()))
    };
    let mut rates = PASS_SECONDS.map(rate).to_vec();
    rates.dedup();
    rates.into_iter().map(|keys_per_second| Workaround::Scan { db, keys_per_second }).collect()
}
