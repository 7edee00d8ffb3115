//! A cause that was found.

use super::causes::CauseKind;
use super::fact::Fact;
use super::remedy::Remedy;
use super::rule::Finding;
use super::severity::Severity;
use crate::metrics::Doubt;
use crate::observe::NamedCause;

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

    /// As a history keeps it.
    pub(crate) fn named(&self) -> NamedCause {
        let (cause, severity) = (self.kind.name().to_owned(), self.finding.severity.name().to_owned());
        NamedCause { cause, prefix: self.finding.family.clone(), severity }
    }

    pub(super) fn recalled(named: &NamedCause) -> Option<Self> {
        let kind = *CauseKind::ALL.iter().find(|kind| kind.name() == named.cause)?;
        let (_, severity) = Severity::NAMED.into_iter().find(|(name, _)| *name == named.severity)?;
        let finding = Finding { family: named.prefix.clone(), severity, ..Finding::default() };
        Some(Self {
            kind,
            finding: finding.stating(Fact::InLastLook).or_try(Remedy::LookAtServer),
            scope: Scope::Whole,
        })
    }

    /// Puts the most severe first and then the most harmful, and each cause just ahead of the effects that it has.
    pub(crate) fn rank(causes: &mut [Self]) {
        let effect = |it: &Self| (it.kind.rule().comes_of, it.finding.harm, it.finding.severity);
        let effects: Vec<_> = causes.iter().map(effect).collect();
        for Self { finding, .. } in causes.iter_mut() {
            let Some(strain) = finding.brings.take() else { continue };
            for &(_, harm, severity) in effects.iter().filter(|(comes_of, ..)| *comes_of == Some(strain)) {
                (finding.harm, finding.severity) = (finding.harm.leading_to(harm), finding.severity.max(severity));
            }
        }
        let class = |it: &Self| (it.doubt().is_some(), std::cmp::Reverse(it.finding.severity));
        causes.sort_by(|a, b| class(a).cmp(&class(b)).then(b.finding.harm.total_cmp(a.finding.harm)));
    }
}

impl From<&Doubt> for Cause {
    fn from(doubt: &Doubt) -> Self {
        let facts = vec![Fact::Doubt(doubt.clone())];
        let finding = Finding { family: doubt.family.clone(), facts, ..Finding::default() };
        Self { kind: CauseKind::CannotTell, finding, scope: Scope::Whole }
    }
}
