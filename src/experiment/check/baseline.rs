//! The baseline file: TOML, sorted, with one figure a line.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use serde::Deserialize;
use toml::{Spanned, Value};
use toml_edit::{DocumentMut, Item, Table};

use crate::error::{Problem, Result, excerpt};
use crate::experiment::requirement::Measure;
use crate::metrics::{Metric, Worse};
use crate::text_file;
use crate::units::Scale;

/// Format 1 had bare figures only. Those mean the same in format 2, so an update leaves other runs as they were.
const FORMAT: u64 = 2;
const REWRITE: &str = "correct it, or remove the file and write it again with --update";
/// Models that release 0.1.0 lacked, and the ones that it ran and recorded in their place.
const FORMER_MODELS: [(&str, &str); 1] = [("valkey-8.0", "redis-7.4")];
const RELEASE_KEY: &str = "release";
const DOUBT_KEY: &str = "in_doubt";

#[derive(Default)]
pub(crate) struct Baseline {
    /// By name.
    runs: BTreeMap<String, BaselineRun>,
    /// The file as it was read, for its comments.
    written: DocumentMut,
}

/// What a baseline holds of one run.
#[derive(Default)]
pub(super) struct BaselineRun {
    /// `None` for release 0.1.0, which gated every measure.
    pub release: Option<String>,
    pub scale: Scale,
    /// Kept to notice a run that cannot be compared.
    pub seconds: Option<f64>,
    /// Whether the run was too short, or otherwise could not support an all-clear, if that was recorded.
    pub in_doubt: Option<bool>,
    pub lines: Vec<GatedFigure>,
}

/// One gated figure.
pub(super) struct GatedFigure {
    pub measure: Measure,
    pub value: f64,
    /// A change of no more than this is noise. `None` for a bare figure.
    pub floor: Option<f64>,
}

type Section = BTreeMap<String, Spanned<Value>>;

#[derive(Deserialize)]
struct Versioned {
    format: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "format")]
    _format: u64,
    #[serde(default)]
    runs: BTreeMap<String, Section>,
    #[serde(default)]
    families: BTreeMap<String, BTreeMap<String, Section>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WithFloor {
    value: f64,
    floor: f64,
}

impl Baseline {
    pub(super) fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Err(Problem::new("there is no such baseline", "write it with --update").at(path.display()));
        }
        let text = text_file::read(path)?;
        let line_at = |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let place = |offset: usize| format!("{}:{}", path.display(), line_at(offset) + 1);
        let damaged = |error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = excerpt(text.lines().nth(line_at(offset)).unwrap_or_default());
            Problem::new(format!("this is not a baseline: {}, at `{line}`", error.message()), REWRITE).at(place(offset))
        };
        let Versioned { format } = toml::from_str(&text).map_err(damaged)?;
        if format > FORMAT {
            return Err(Problem::later_format(format).at(path.display()));
        }
        let File { runs, families, .. } = toml::from_str(&text).map_err(damaged)?;
        let of_families = families.into_iter().flat_map(|(run, families)| {
            families.into_iter().map(move |(family, section)| (run.clone(), Some(family), section))
        });
        let mut baseline = Self { runs: BTreeMap::new(), written: text.parse().unwrap_or_default() };
        for (run, family, section) in runs.into_iter().map(|(run, section)| (run, None, section)).chain(of_families) {
            let record = baseline.runs.entry(run).or_default();
            for (name, value) in section {
                let start = value.span().start;
                record.add(family.as_deref(), &name, value.into_inner()).map_err(|problem| problem.at(place(start)))?;
            }
        }
        baseline.runs.values_mut().for_each(BaselineRun::sort);
        Ok(baseline)
    }

    pub(super) fn get(&self, run: &str) -> Option<&BaselineRun> {
        let under_former_model = || {
            let (model, former) = FORMER_MODELS.iter().find(|(model, _)| run.rsplit('/').nth(1) == Some(model))?;
            let record = self.runs.get(&run.replace(&format!("/{model}/"), &format!("/{former}/")))?;
            record.release.is_none().then_some(record)
        };
        self.runs.get(run).or_else(under_former_model)
    }

    /// Replaces one run's figures and leaves the others.
    pub(super) fn insert(&mut self, run: &str, mut record: BaselineRun) {
        record.sort();
        self.runs.insert(run.to_owned(), record);
    }

    pub(crate) fn to_toml(&self) -> String {
        let mut text = format!(
            "# Written by `ttlsim check --update`. Remove a line to stop gating on it.\n\
             # A measure fails when it is worse by more than both the tolerance and its floor.\nformat = {FORMAT}\n"
        );
        self.runs.iter().try_for_each(|(run, record)| record.write(run, &mut text)).expect("a string grows");
        let mut document: DocumentMut = text.parse().expect("names are quoted, and figures are numbers");
        keep_comments(&self.written, &mut document);
        document.set_trailing(self.written.trailing().clone());
        document.to_string()
    }
}

/// People note why they changed a floor, above its line or beside it.
fn keep_comments(old: &Table, new: &mut Table) {
    *new.decor_mut() = old.decor().clone();
    for (mut key, item) in new.iter_mut() {
        match (old.get_key_value(key.get()), item) {
            (Some((_, Item::Table(old))), Item::Table(new)) => keep_comments(old, new),
            (Some((old_key, Item::Value(old))), Item::Value(new)) => {
                *key.leaf_decor_mut() = old_key.leaf_decor().clone();
                *new.decor_mut() = old.decor().clone();
            }
            _ => {}
        }
    }
}

impl BaselineRun {
    fn add(&mut self, family: Option<&str>, name: &str, given: Value) -> Result<(), Problem> {
        let wrong = |value: &dyn std::fmt::Display| {
            Problem::new(format!("{} cannot be {}", excerpt(name), excerpt(&value.to_string())), REWRITE)
        };
        let checked =
            |number: f64| if (0.0..f64::INFINITY).contains(&number) { Ok(number) } else { Err(wrong(&number)) };
        if name.eq_ignore_ascii_case(RELEASE_KEY) {
            self.release = Some(given.as_str().ok_or_else(|| wrong(&given))?.to_owned());
            return Ok(());
        }
        if name.eq_ignore_ascii_case(DOUBT_KEY) {
            self.in_doubt = Some(given.as_bool().ok_or_else(|| wrong(&given))?);
            return Ok(());
        }
        let metric = Metric::named(name)?;
        let (value, floor) = match (given.clone().try_into(), given.clone().try_into()) {
            (Ok(bare), _) => (checked(bare)?, None),
            (_, Ok(WithFloor { value, floor })) => (checked(value)?, Some(checked(floor)?)),
            _ => return Err(wrong(&given)),
        };
        match metric {
            Metric::Scale if value.fract() != 0.0 || !(1.0..=Scale::COARSEST.as_f64()).contains(&value) => {
                return Err(wrong(&value));
            }
            Metric::Scale => self.scale = Scale::new(value as u64),
            Metric::SimulatedSeconds => self.seconds = Some(value),
            _ if metric.worse() == Worse::Neither => {}
            _ => self.lines.push(GatedFigure {
                measure: Measure { family: family.map(String::from), metric },
                value,
                floor,
            }),
        }
        Ok(())
    }

    fn sort(&mut self) {
        self.lines.sort_by_key(|line| (line.measure.family.clone(), line.measure.metric));
    }

    fn write(&self, run: &str, text: &mut String) -> std::fmt::Result {
        let quoted = |name: &str| serde_json::Value::from(name).to_string().replace('\u{7f}', "\\u007f");
        writeln!(text, "\n[runs.{}]", quoted(run))?;
        self.release.iter().try_for_each(|release| writeln!(text, "{RELEASE_KEY} = {}", quoted(release)))?;
        writeln!(text, "{} = {}", Metric::Scale.name(), self.scale)?;
        self.seconds
            .iter()
            .try_for_each(|seconds| writeln!(text, "{} = {seconds}", Metric::SimulatedSeconds.name()))?;
        self.in_doubt.iter().try_for_each(|in_doubt| writeln!(text, "{DOUBT_KEY} = {in_doubt}"))?;
        for section in self.lines.chunk_by(|a, b| a.measure.family == b.measure.family) {
            if let Some(family) = &section[0].measure.family {
                writeln!(text, "\n[families.{}.{}]", quoted(run), quoted(family))?;
            }
            for GatedFigure { measure, value, floor } in section {
                match floor {
                    Some(floor) => {
                        writeln!(text, "{} = {{ value = {value}, floor = {floor} }}", measure.metric.name())?
                    }
                    None => writeln!(text, "{} = {value}", measure.metric.name())?,
                }
            }
        }
        Ok(())
    }
}
