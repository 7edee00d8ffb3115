//! The baseline file: TOML, sorted, with one figure a line.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use crate::analysis::Group;
use crate::error::{Problem, Result, excerpt};
use crate::metrics::{Figures, Metric, Worse};
use crate::report::write_whole;
use crate::text_file;

const FORMAT: u64 = 1;
const REWRITE: &str = "correct it, or remove the file and write it again with --update";

/// By the run's name, then by family; `None` is the whole server.
#[derive(Default)]
pub(super) struct Baseline(BTreeMap<String, BTreeMap<Option<String>, Figures>>);

type Lines = BTreeMap<String, Spanned<f64>>;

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
    runs: BTreeMap<String, Lines>,
    #[serde(default)]
    families: BTreeMap<String, BTreeMap<String, Lines>>,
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
            families.into_iter().map(move |(family, lines)| (run.clone(), Some(family), lines))
        });
        let mut baseline = Self::default();
        // An emptied section would pass anything, so it counts as missing.
        let sections = runs.into_iter().map(|(run, lines)| (run, None, lines)).chain(of_families);
        for (run, family, lines) in sections.filter(|(.., lines)| !lines.is_empty()) {
            let figures = baseline.0.entry(run).or_default().entry(family).or_default();
            for (name, value) in lines {
                let metric = Metric::named(&name).map_err(|problem| problem.at(place(value.span().start)))?;
                if !(0.0..f64::INFINITY).contains(value.get_ref()) {
                    let problem = Problem::new(format!("{name} cannot be {}", value.get_ref()), REWRITE);
                    return Err(problem.at(place(value.span().start)));
                }
                figures.set(metric, value.into_inner());
            }
        }
        Ok(baseline)
    }

    pub(super) fn get(&self, run: &str, family: Option<&str>) -> Option<&Figures> {
        self.0.get(run)?.get(&family.map(String::from))
    }

    /// Replaces one run's figures and leaves the others.
    pub(super) fn record(&mut self, run: &str, group: Group) {
        let families = group.first().families.iter().map(|family| Some(family.name.clone()));
        let sections =
            [None].into_iter().chain(families).map(|family| (family.clone(), group.means(family.as_deref())));
        self.0.insert(run.to_owned(), sections.collect());
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        let mut text =
            format!("# Written by `ttlsim check --update`. Remove a line to stop gating on it.\nformat = {FORMAT}\n");
        let quoted = |name: &str| serde_json::Value::from(name).to_string().replace('\u{7f}', "\\u007f");
        for (run, sections) in &self.0 {
            for (family, figures) in sections {
                let _ = match family {
                    None => writeln!(text, "\n[runs.{}]", quoted(run)),
                    Some(family) => writeln!(text, "\n[families.{}.{}]", quoted(run), quoted(family)),
                };
                // The length is kept to notice a run that cannot be compared.
                let is_kept =
                    |metric: &&Metric| metric.worse() != Worse::Neither || **metric == Metric::SimulatedSeconds;
                for &metric in Metric::ALL.iter().filter(is_kept) {
                    if let Some(value) = figures.get(metric) {
                        let _ = writeln!(text, "{} = {}", metric.name(), super::figure(metric, value));
                    }
                }
            }
        }
        write_whole(path, text.as_bytes())
    }
}
