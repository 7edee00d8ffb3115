//! What `tune` may change.

use crate::analysis::{Group, largest_holder};
use crate::error::{Problem, Result, excerpt};
use crate::experiment::grid::{Dimension, combination, combinations};
use crate::metrics::Metric;
use crate::model::Settings;
use crate::units::{Db, Nanos};
use crate::workload::{Override, Workload};

const DEFAULTS: [(&str, &[&str]); 3] = [
    ("hz", &["10", "20", "50", "100", "200"]),
    ("active-expire-effort", &["1", "4", "7", "10"]),
    ("lazyfree-lazy-expire", &["no", "yes"]),
];
const MOST_CANDIDATES: usize = 5000;

const SCAN_EVENT: &str = "events.paced-scan";
const SCAN_COUNT: u64 = 100;

/// The keys to search, each without the value that the workload already has.
pub(super) struct Space {
    dimensions: Vec<Dimension>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Candidate {
    /// For each dimension, the index of a value; `None` leaves the key as it is.
    pub picks: Vec<Option<usize>>,
    pub scan: Option<Scan>,
}

/// A client that scans without end: a remedy that needs no setting.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Scan {
    db: Db,
    keys_per_second: u64,
}

impl Candidate {
    pub(super) fn changes(&self) -> usize {
        self.picks.iter().flatten().count() + usize::from(self.scan.is_some())
    }
}

impl Space {
    pub(super) fn new(base: &Workload, varied: &[Dimension], fixed: &[String]) -> Result<Self> {
        let fixed: Vec<String> = fixed.iter().map(|key| fixed_key(key, varied)).collect::<Result<_>>()?;
        let setup = &base.servers[0];
        let defaults =
            DEFAULTS.iter().filter(|(name, _)| Settings::exists_in(setup.model, name)).map(|(name, values)| {
                Dimension { key: format!("server.{name}"), values: values.iter().map(|&value| value.into()).collect() }
            });
        let is_free =
            |default: &Dimension| !varied.iter().map(|other| &other.key).chain(&fixed).any(|key| default.is(key));
        let asked: Vec<Dimension> = defaults.filter(is_free).chain(varied.iter().cloned()).collect();
        combinations(asked.iter().map(|dimension| dimension.values.len() + 1), MOST_CANDIDATES)?;
        let mut dimensions = Vec::new();
        for dimension in asked {
            let mut values = Vec::new();
            for value in &dimension.values {
                let changed = base.with_all(&[dimension.change(value)?])?;
                let is_compared = dimension.setting().is_some() || dimension.key.starts_with("keys.");
                if !is_compared || changed.servers[0].settings != setup.settings || changed.families != base.families {
                    values.push(value.clone());
                }
            }
            dimensions.push(Dimension { values, ..dimension });
        }
        Ok(Self { dimensions })
    }

    pub(super) fn as_is(&self) -> Candidate {
        Candidate { picks: vec![None; self.dimensions.len()], scan: None }
    }

    /// Every combination of values, the workload as it is first.
    pub(super) fn all(&self) -> Vec<Candidate> {
        let choices = |dimension: &Dimension| [None].into_iter().chain((0..dimension.values.len()).map(Some)).collect();
        let choices: Vec<Vec<Option<usize>>> = self.dimensions.iter().map(choices).collect();
        let picks = |index| combination(choices.iter().map(Vec::as_slice), index).into_iter().copied().collect();
        (0..choices.iter().map(Vec::len).product()).map(|index| Candidate { picks: picks(index), scan: None }).collect()
    }

    /// Scans of the database with the most stale bytes, paced to pass all keys in about five minutes, one, and a quarter.
    pub(super) fn scans(&self, base: &Workload, as_is: Group) -> Vec<Candidate> {
        const PASS_SECONDS: [f64; 3] = [300.0, 60.0, 15.0];
        const RATES: std::ops::RangeInclusive<u64> = 100..=100_000;
        let Some((holder, _)) = largest_holder(as_is) else { return Vec::new() };
        let db = base.families.iter().find(|family| family.name == holder).map_or(Db(0), |family| family.db);
        let rate = |seconds: f64| {
            let rate =
                ((as_is.mean(Metric::KeysMean).unwrap_or(0.0) / seconds) as u64).clamp(*RATES.start(), *RATES.end());
            rate.next_multiple_of(10u64.pow(rate.ilog10()))
        };
        let mut rates = PASS_SECONDS.map(rate).to_vec();
        rates.dedup();
        rates
            .into_iter()
            .map(|keys_per_second| Candidate { scan: Some(Scan { db, keys_per_second }), ..self.as_is() })
            .collect()
    }

    fn picked<'a>(&'a self, candidate: &'a Candidate) -> impl Iterator<Item = (&'a Dimension, &'a str)> {
        let pairs = self.dimensions.iter().zip(&candidate.picks);
        pairs.filter_map(|(dimension, pick)| Some((dimension, dimension.values[(*pick)?].as_str())))
    }

    /// Each key that the candidate changes, and its value.
    pub(super) fn assignments(&self, candidate: &Candidate) -> Vec<(String, String)> {
        let scan = candidate.scan.iter().flat_map(|scan| {
            let numbers = [("rate", scan.keys_per_second), ("count", SCAN_COUNT), ("db", scan.db.0.into())];
            let words = [("action", "scan"), ("for", "ever")].map(|(key, word)| (key, word.to_owned()));
            words.into_iter().chain(numbers.map(|(key, number)| (key, number.to_string())))
        });
        let picked = self.picked(candidate).map(|(dimension, value)| (dimension.key.clone(), value.to_owned()));
        picked.chain(scan.map(|(key, value)| (format!("{SCAN_EVENT}.{key}"), value))).collect()
    }

    pub(super) fn apply(&self, base: &Workload, candidate: &Candidate) -> Result<Workload> {
        let change =
            |(key, value): &(String, String)| Override::new(key, value, format_args!("--vary {}", excerpt(key)));
        base.with_all(&self.assignments(candidate).iter().map(change).collect::<Result<Vec<_>>>()?)
    }

    /// The names of the CSV columns that tell candidates apart.
    pub(super) fn columns(&self) -> Vec<String> {
        self.dimensions.iter().map(|dimension| dimension.key.clone()).chain([format!("{SCAN_EVENT}.rate")]).collect()
    }

    /// A cell for each of [`Self::columns`]; empty where the key is left as it is.
    pub(super) fn cells(&self, candidate: &Candidate) -> Vec<String> {
        let assignments = self.assignments(candidate);
        let cell = |column: String| assignments.iter().find(|(key, _)| *key == column).map(|(_, value)| value.clone());
        self.columns().into_iter().map(|column| cell(column).unwrap_or_default()).collect()
    }

    /// Such as `hz 100, active-expire-effort 4`.
    pub(super) fn name(&self, candidate: &Candidate) -> String {
        let picked = self.picked(candidate).map(|(dimension, value)| match dimension.setting() {
            Some(setting) => format!("{setting} {value}"),
            None => format!("{}={value}", dimension.key),
        });
        let parts: Vec<String> =
            picked.chain(candidate.scan.map(|scan| format!("SCAN {} keys/s", scan.keys_per_second))).collect();
        if parts.is_empty() { "no change".to_owned() } else { parts.join(", ") }
    }

    /// Lines for redis.conf. What no setting can do is a comment.
    pub(super) fn config_lines(&self, candidate: &Candidate) -> Vec<String> {
        let picked = self.picked(candidate).map(|(dimension, value)| match dimension.setting() {
            Some(setting) => format!("{setting} {value}"),
            None => format!("# Outside redis.conf: {} = {value}", dimension.key),
        });
        let scan = candidate.scan.map(|Scan { db, keys_per_second }| {
            let pause = Nanos::from_micros(SCAN_COUNT * 1_000_000 / keys_per_second).as_millis_f64();
            format!(
                "# From a client, without end: SCAN <cursor> COUNT {SCAN_COUNT} on db {}, every {pause:.1} ms",
                db.0
            )
        });
        picked.chain(scan).collect()
    }
}

impl Dimension {
    /// Its name in redis.conf, if it has one.
    fn setting(&self) -> Option<&'static str> {
        Settings::SERVER_KEYS.into_iter().find(|name| self.is(&format!("server.{name}")))
    }
}

/// The full path of a setting that `--fixed` names.
fn fixed_key(given: &str, varied: &[Dimension]) -> Result<String> {
    let place = format!("--fixed {}", excerpt(given));
    let key = if given.contains('.') { given.to_owned() } else { format!("server.{}", given.trim()) };
    if varied.iter().any(|dimension| dimension.is(&key)) {
        return Err(Problem::new("--vary names it too", "remove one of the two").at(place));
    }
    let fixed = Dimension { key, values: Vec::new() };
    match fixed.setting() {
        Some(_) => Ok(fixed.key),
        None => {
            Err(Problem::unknown("setting", &fixed.key, Settings::SERVER_KEYS.map(|name| format!("server.{name}")))
                .at(place))
        }
    }
}
