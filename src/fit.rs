//! Describes a trace, a snapshot or INFO as a small workload file that holds no key's name and no value.

mod draft;
mod evidence;
mod group;
mod history;
mod info;
mod lifetimes;
mod popularity;
mod sample;
mod sizes;
mod snapshot;
mod timeline;
mod trace;

use std::fmt::Display;

pub(crate) use draft::{Draft, Naming};
pub(crate) use evidence::{Contents, Evidence, Holding, Source};
pub(crate) use info::{InfoFit, Range, StaleEstimate, fit_info};
pub(crate) use sample::{Estimate, KeySample, ProbeCost, Probed, SampledKey, Stale};
pub(crate) use snapshot::fit_snapshot;
pub(crate) use trace::fit_trace;

use crate::units::Nanos;
use draft::Block;

/// More would make the file hard to read, and say little more.
const MOST_FAMILIES: usize = 24;
const FIELDS_REMEDY: &str =
    "give their family `field-ttl` and `field-write-rate`, or replay a log or a dump with `run`";

fn quoted(value: impl Display) -> String {
    format!("\"{value}\"")
}

/// Three significant figures: no fit knows more.
fn rough(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}

/// A time of three significant figures, in quotes.
fn rough_time(secs: f64) -> String {
    quoted(Nanos::from_millis(rough(secs * 1e3).round().clamp(1.0, Nanos::LONGEST.as_millis_f64()) as u64))
}

/// One value as it is, or several as a weighted mix of `key`s.
fn mix(key: &str, parts: &[(String, f64)]) -> String {
    if let [(only, _)] = parts {
        return only.clone();
    }
    let total: f64 = parts.iter().map(|(_, weight)| weight).sum();
    let line = |(value, weight): &(String, f64)| {
        format!("    {{ {key} = {value}, weight = {} }},\n", rough(100.0 * weight / total))
    };
    format!("{{ mix = [\n{}] }}", parts.iter().map(line).collect::<String>())
}
