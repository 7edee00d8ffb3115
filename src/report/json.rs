//! The document that `--format json` prints.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::Findings;
use crate::analysis::Row;
use crate::diagnosis::Cause;
use crate::metrics::{FamilyFigures, Figures, Metric, exact};

#[derive(Serialize)]
struct Document<'a> {
    release: &'static str,
    title: &'a str,
    verdict: String,
    advice: &'a [String],
    warnings: &'a [String],
    notes: &'a [String],
    runs: Vec<RunJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    causes: Option<Vec<CauseJson<'a>>>,
    #[serde(flatten)]
    own: &'a Map<String, Value>,
}

#[derive(Serialize)]
struct CauseJson<'a> {
    cause: &'static str,
    severity: &'static str,
    family: Option<&'a str>,
    text: String,
    remedy: String,
}

#[derive(Serialize)]
struct RunJson<'a> {
    #[serde(flatten)]
    varied: Keyed<&'a String, &'a String>,
    model: &'a str,
    strategy: &'a str,
    seed: u64,
    #[serde(flatten)]
    figures: JsonFigures,
    families: Vec<FamilyJson<'a>>,
}

#[derive(Serialize)]
struct FamilyJson<'a> {
    family: &'a str,
    #[serde(flatten)]
    figures: JsonFigures,
}

/// An object whose keys are known only at run time.
pub(super) struct Keyed<K, V>(pub Vec<(K, V)>);

pub(super) type JsonFigures = Keyed<&'static str, Value>;

impl<K: Serialize, V: Serialize> Serialize for Keyed<K, V> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// With the precision of the CSV files.
pub(super) fn json_figures(figures: &Figures, metrics: &[Metric]) -> JsonFigures {
    let value = |metric: Metric| exact(metric.unit(), figures.get(metric)).parse().unwrap_or(Value::Null);
    Keyed(metrics.iter().map(|&metric| (metric.name(), value(metric))).collect())
}

impl Findings {
    /// Adds the fields of a struct to the document.
    pub(crate) fn add_json(&mut self, fields: &impl Serialize) {
        let Ok(Value::Object(fields)) = serde_json::to_value(fields) else {
            panic!("a struct is written as an object")
        };
        self.json.extend(fields);
    }

    pub(crate) fn to_json<'a>(&'a self) -> String {
        let family = |family: &'a FamilyFigures| FamilyJson {
            family: &family.name,
            figures: json_figures(&family.figures, Metric::OF_FAMILY),
        };
        let run = |row: &'a Row| RunJson {
            varied: Keyed(self.varied.iter().zip(&row.varied).collect()),
            model: &row.model,
            strategy: &row.strategy,
            seed: row.seed,
            figures: json_figures(&row.summary, Metric::ALL),
            families: row.families.iter().map(family).collect(),
        };
        let cause = |it: &'a Cause| CauseJson {
            cause: it.kind.name(),
            severity: it.finding.severity.name(),
            family: it.finding.family.as_deref(),
            text: it.text(),
            remedy: it.remedy(),
        };
        let document = Document {
            release: env!("CARGO_PKG_VERSION"),
            title: &self.title,
            verdict: self.whole_verdict(),
            advice: &self.advice,
            warnings: &self.warnings,
            notes: &self.notes,
            runs: self.rows.iter().map(run).collect(),
            causes: self.causes.as_ref().map(|causes| causes.iter().map(cause).collect()),
            own: &self.json,
        };
        serde_json::to_string_pretty(&document).expect("every key is text") + "\n"
    }
}
