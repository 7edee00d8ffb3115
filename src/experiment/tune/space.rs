//! What `tune` may change.

use super::change::Change;
use super::workaround::Workaround;
use crate::error::{Problem, Result, excerpt};
use crate::experiment::grid::{Dimension, combination, combinations, server_setting};
use crate::model::{Settings, Value};
use crate::workload::{Family, Override, Workload};

/// Each setting's values, the strongest last.
const OF_EXPIRY: [(&str, &[&str]); 3] = [
    ("hz", &["10", "20", "50", "100", "200"]),
    ("active-expire-effort", &["1", "4", "7", "10"]),
    (LAZY_FREEING, &["no", "yes"]),
];
/// Searched only where resident memory is simulated. By default, holes of under 100 MiB start no pass.
const OF_RSS: [(&str, &[&str]); 2] = [("activedefrag", &["no", "yes"]), ("active-defrag-ignore-bytes", &["10mb"])];
const LAZY_FREEING: &str = "lazyfree-lazy-expire";
const MOST_CANDIDATES: usize = 5000;

/// Only a collection is ever freed in the background.
fn may_hold_collections(workload: &Workload) -> bool {
    let has_them = |family: &Family| family.shapes.iter().any(|(.., value)| matches!(value, Value::Collection(_)));
    workload.input.is_given() || workload.families.iter().any(has_them)
}

/// The keys to search, each without the value that the workload already has. The user's own come last.
pub(super) struct Space {
    dimensions: Vec<Dimension>,
    first_varied: usize,
    has_second_database: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Candidate {
    /// For each dimension, the index of a value; `None` leaves the key as it is.
    pub picks: Vec<Option<usize>>,
    pub workarounds: Vec<Workaround>,
}

impl Candidate {
    pub(super) fn changes(&self) -> usize {
        self.picks.iter().flatten().count() + self.workarounds.len()
    }

    pub(super) fn has_workaround(&self) -> bool {
        !self.workarounds.is_empty()
    }

    /// Its workaround, if it changes nothing else.
    pub(super) fn sole_workaround(&self) -> Option<&Workaround> {
        self.workarounds.first().filter(|_| self.changes() == 1)
    }

    pub(super) fn with_workaround(&self, workaround: &Workaround) -> Self {
        Self {
            picks: self.picks.clone(),
            workarounds: [&self.workarounds[..], std::slice::from_ref(workaround)].concat(),
        }
    }

    fn with_pick(&self, dimension: usize, pick: Option<usize>) -> Self {
        let mut changed = self.clone();
        changed.picks[dimension] = pick;
        changed
    }
}

impl Space {
    pub(super) fn new(base: &Workload, varied: &[Dimension], fixed: &[String]) -> Result<Self> {
        let fixed: Vec<String> = fixed.iter().map(|key| fixed_key(key, varied)).collect::<Result<_>>()?;
        let setup = base.server();
        let searched = OF_EXPIRY.iter().chain(OF_RSS.iter().filter(|_| base.rss && base.is_rss_given));
        let matters = |name: &str| name != LAZY_FREEING || may_hold_collections(base);
        let defaults =
            searched.filter(|(name, _)| Settings::exists_in(setup.model, name)).map(|(name, values)| Dimension {
                key: format!("server.{name}"),
                values: values.iter().filter(|_| matters(name)).map(|&value| value.into()).collect(),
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
                let is_compared = server_setting(&dimension.key).is_some() || dimension.key.starts_with("keys.");
                if !is_compared || changed.server().settings != setup.settings || changed.families != base.families {
                    values.push(value.clone());
                }
            }
            dimensions.push(Dimension { values, ..dimension });
        }
        let has_second_database = fixed.iter().all(|key| server_setting(key) != Some("databases"));
        Ok(Self { first_varied: dimensions.len() - varied.len(), dimensions, has_second_database })
    }

    pub(super) fn as_is(&self) -> Candidate {
        Candidate { picks: vec![None; self.dimensions.len()], workarounds: Vec::new() }
    }

    /// Every combination of values, the workload as it is first.
    pub(super) fn all(&self) -> Vec<Candidate> {
        let choices = |dimension: &Dimension| [None].into_iter().chain((0..dimension.values.len()).map(Some)).collect();
        let choices: Vec<Vec<Option<usize>>> = self.dimensions.iter().map(choices).collect();
        let picks = |index| combination(choices.iter().map(Vec::as_slice), index).into_iter().copied().collect();
        let count = choices.iter().map(Vec::len).product();
        (0..count).map(|index| Candidate { picks: picks(index), workarounds: Vec::new() }).collect()
    }

    /// The strongest values of the settings and all of the user's: alone, in pairs, and the last of every key at once.
    /// Pairs are run whatever their halves do, since some values help only together.
    pub(super) fn landmarks(&self) -> Vec<Candidate> {
        let last = |dimension: &Dimension| dimension.values.len().checked_sub(1);
        let is_strong = |(index, pick): (usize, &Option<usize>)| {
            pick.is_none() || index >= self.first_varied || *pick == last(&self.dimensions[index])
        };
        let is_landmark = |one: &Candidate| one.changes() <= 2 && one.picks.iter().enumerate().all(is_strong);
        let mut landmarks: Vec<Candidate> = self.all().into_iter().filter(is_landmark).collect();
        landmarks.sort_by_key(Candidate::changes);
        landmarks.push(Candidate { picks: self.dimensions.iter().map(last).collect(), workarounds: Vec::new() });
        landmarks
    }

    /// One key's next value up or down, or that key left as it is.
    pub(super) fn neighbours(&self, candidate: &Candidate) -> Vec<Candidate> {
        let of_key = |(index, &pick): (usize, &Option<usize>)| {
            let is_next = move |&other: &usize| pick.map_or(other == 0, |pick| pick.abs_diff(other) == 1);
            let values = (0..self.dimensions[index].values.len()).filter(is_next).map(Some);
            values.chain([None]).map(move |other| candidate.with_pick(index, other))
        };
        candidate.picks.iter().enumerate().flat_map(of_key).collect()
    }

    /// Unless `--fixed` rules it out, or `--vary` names a key that it would change.
    pub(super) fn allows(&self, workaround: &Workaround) -> bool {
        let is_varied = |(key, _): &(String, String)| self.dimensions.iter().any(|dimension| dimension.is(key));
        let moves_keys = matches!(workaround, Workaround::OwnDatabase { .. });
        (self.has_second_database || !moves_keys) && !workaround.assignments().iter().any(is_varied)
    }

    pub(super) fn change(&self, candidate: &Candidate) -> Change {
        let pairs = self.dimensions.iter().zip(&candidate.picks);
        let picked = pairs.filter_map(|(it, pick)| Some((it.key.clone(), it.values[(*pick)?].clone())));
        Change { settings: picked.collect(), workarounds: candidate.workarounds.clone() }
    }

    pub(super) fn apply(&self, base: &Workload, candidate: &Candidate) -> Result<Workload> {
        let change =
            |(key, value): &(String, String)| Override::new(key, value, format_args!("--vary {}", excerpt(key)));
        base.with_all(&self.change(candidate).assignments().iter().map(change).collect::<Result<Vec<_>>>()?)
    }

    /// The names of the CSV columns that tell candidates apart.
    pub(super) fn columns(&self, workarounds: &[Workaround]) -> Vec<String> {
        let keys = self.dimensions.iter().map(|dimension| dimension.key.clone());
        let mut columns: Vec<String> = keys.chain([Workaround::scan_column()]).collect();
        for column in workarounds.iter().flat_map(Workaround::columns) {
            columns.extend((!columns.contains(&column)).then_some(column));
        }
        columns
    }

    /// A cell for each of `columns`; empty where the key is left as it is.
    pub(super) fn cells(&self, columns: &[String], candidate: &Candidate) -> Vec<String> {
        let assignments = self.change(candidate).assignments();
        let cell = |column: &String| assignments.iter().find(|(key, _)| key == column).map(|(_, value)| value.clone());
        columns.iter().map(|column| cell(column).unwrap_or_default()).collect()
    }
}

/// The full path of a setting that `--fixed` names.
pub(super) fn fixed_key(given: &str, varied: &[Dimension]) -> Result<String> {
    let place = format!("--fixed {}", excerpt(given));
    let key = if given.contains('.') { given.to_owned() } else { format!("server.{}", given.trim()) };
    if varied.iter().any(|dimension| dimension.is(&key)) {
        return Err(Problem::new("--vary names it too", "remove one of the two").at(place));
    }
    let known = Settings::SERVER_KEYS.map(|name| format!("server.{name}"));
    if server_setting(&key).is_some() { Ok(key) } else { Err(Problem::unknown("setting", &key, known).at(place)) }
}
