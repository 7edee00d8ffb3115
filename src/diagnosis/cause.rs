//! A cause that was found.

use super::causes::CauseKind;
use super::fact::Fact;
use super::rule::Finding;
use crate::metrics::Doubt;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Cause {
    pub kind: CauseKind,
    pub finding: Finding,
    pub scope: Scope,
}

/// Where a cause was seen.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Scope {
    /// On the server or the runs that the verdict is about.
    Whole,
    /// Only on this one of the models that were compared.
    Model(String),
    /// Only in the replay of a log.
    Log,
    /// On `among` of a cluster's `all` primaries, with the figures of the worst.
    Primary { address: String, among: usize, all: usize },
}

impl Cause {
    /// What a `cannot-tell` was made from.
    pub(crate) fn doubt(&self) -> Option<&Doubt> {
        match &self.finding.facts[..] {
            [Fact::Doubt(doubt)] => Some(doubt),
            _ => None,
        }
    }

    /// Puts the most harmful first, and each cause just ahead of the effects that it has.
    pub(super) fn rank(causes: &mut [Self]) {
        let effects: Vec<_> = causes.iter().map(|cause| (cause.kind.rule().comes_of, cause.finding.harm)).collect();
        for Self { finding, .. } in causes.iter_mut() {
            let Some(strain) = finding.brings.take() else { continue };
            for &(_, effect) in effects.iter().filter(|(comes_of, _)| *comes_of == Some(strain)) {
                finding.harm = finding.harm.leading_to(effect);
            }
        }
        causes.sort_by(|a, b| {
            let doubts_last = a.doubt().is_some().cmp(&b.doubt().is_some());
            doubts_last.then(b.finding.harm.total_cmp(a.finding.harm))
        });
    }
}

impl From<&Doubt> for Cause {
    fn from(doubt: &Doubt) -> Self {
        let facts = vec![Fact::Doubt(doubt.clone())];
        let finding = Finding { family: doubt.family.clone(), facts, ..Finding::default() };
        Self { kind: CauseKind::CannotTell, finding, scope: Scope::Whole }
    }
}
