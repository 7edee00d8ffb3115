//! The verdict in a line, and what an all-clear stands on.

use super::holdings::kind_name;
use crate::diagnosis::{Books, CauseKind, Judgement, Part, Severity};
use crate::experiment::Diagnosis;
use crate::observe::Observation;
use crate::report::words::amounts::{bytes, seconds, share};
use crate::report::words::{capitalized, troubles};

pub(super) fn headline(Diagnosis { causes, books, .. }: &Diagnosis) -> String {
    let Some(first) = causes.iter().find(|cause| cause.finding.severity > Severity::Minor).or(causes.first()) else {
        return "All clear.".to_owned();
    };
    let trouble = first.kind.trouble().to_owned()
        + &first.finding.family.as_ref().map_or(String::new(), |it| format!(" in `{it}`"));
    let full = books.full_in.filter(|&time| time > 0.0).map(|time| format!(" Memory is full in {}.", seconds(time)));
    match first.finding.severity {
        _ if first.kind == CauseKind::CannotTell => "Cannot tell: something is missing for an all-clear.".to_owned(),
        Severity::Minor => format!("Nothing to fix: {trouble} is by design, or slight."),
        Severity::WorthFixing => format!("Worth fixing: {trouble}.{}", full.unwrap_or_default()),
        Severity::Urgent => format!("Urgent: {trouble}.{}", full.unwrap_or_default()),
    }
}

pub(crate) fn all_clear(judgement: &Judgement, books: &Books) -> String {
    let level = books
        .trend
        .map(|trend| format!("memory is level to within {} a second", bytes(trend.rate.high.max(-trend.rate.low))));
    let explained = books
        .part(Part::Unexplained)
        .filter(|_| books.origin.is_some())
        .map(|unexplained| format!("{} of it is unexplained", share(unexplained / books.memory())));
    let grounds: Vec<String> = level.into_iter().chain(explained).collect();
    let unseen: Vec<CauseKind> = judgement.unseen().collect();
    let sentences = [
        format!("All clear: no sign of {}.", troubles(&judgement.ruled_out)),
        if grounds.is_empty() { String::new() } else { capitalized(&grounds.join(", and ")) + "." },
        if unseen.is_empty() { String::new() } else { format!("This input cannot show {}.", troubles(&unseen)) },
    ];
    sentences.into_iter().filter(|sentence| !sentence.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A sentence to follow an all-clear, or nothing.
pub(super) fn not_searched(seen: &Observation) -> String {
    let kinds: Vec<&str> =
        seen.watched.iter().flat_map(|it| &it.kinds_left).map(|&kind| kind_name(Some(kind))).collect();
    match kinds.join(" or ") {
        kinds if kinds.is_empty() => kinds,
        kinds => format!(" Not every key was listed, so one {kinds} that grows more slowly than that could be missed."),
    }
}
