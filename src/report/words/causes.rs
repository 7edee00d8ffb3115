//! A cause in sentences: what happens, and what to do. A name between backticks is set as code.

mod facts;
mod remedies;

pub(super) use facts::stale_holder;

use super::labels::capitalized;
use crate::diagnosis::{Cause, CauseKind, Remedy, Scope, Severity};

/// More would be a list, and no advice.
const MOST_REMEDIES: usize = 3;

impl Cause {
    pub(crate) fn text(&self) -> String {
        let family = self.finding.family.as_deref();
        let facts: Vec<String> =
            self.finding.facts.iter().map(|fact| capitalized(&facts::words(fact, family))).collect();
        let text = facts.join(". ") + ".";
        match &self.scope {
            Scope::Whole => text,
            Scope::Model(model) => format!("On {model}: {text}"),
            Scope::Log => format!("By the log alone: {text}"),
            Scope::Primary { address, among, all } => {
                format!("{text} That is on {address}; {among} of {all} primaries have this cause.")
            }
        }
    }

    /// Most causes are worth fixing, so only the others say what they are.
    pub(crate) fn severity_label(&self) -> &'static str {
        match self.finding.severity {
            Severity::Minor => "Minor. ",
            Severity::WorthFixing => "",
            Severity::Urgent => "Urgent. ",
        }
    }

    pub(crate) fn remedy(&self) -> String {
        if let Some(doubt) = self.doubt() {
            return capitalized(doubt.words().remedy.trim_end_matches('.')) + ".";
        }
        let shown = self.finding.remedies.iter().take(MOST_REMEDIES);
        let steps: Vec<String> = shown.clone().map(|it| remedies::words(it, self.finding.family.as_deref())).collect();
        let is_tunable = shown.clone().any(|it| matches!(it, Remedy::RaiseHz { .. } | Remedy::PacedScan));
        let tune = if is_tunable { " `ttlsim tune` measures what each saves and costs." } else { "" };
        format!("{}.{tune}", capitalized(&steps.join("; or ")))
    }
}

/// Such as "a storm, big keys or overload".
pub(crate) fn troubles(kinds: &[CauseKind]) -> String {
    match &kinds.iter().map(|kind| kind.trouble()).collect::<Vec<_>>()[..] {
        [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
        few => few.concat(),
    }
}
